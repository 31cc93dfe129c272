"""The judging set: every item with every chosen arm's outputs, in one column for each arm and try."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

from rejudge.errors import InputError, name_some
from rejudge.hashing import hash_bytes, hash_value
from rejudge.inputs.config import Config
from rejudge.inputs.dataset import Item, load_items
from rejudge.inputs.documents import Document
from rejudge.inputs.project import Project
from rejudge.inputs.runs import Output, Run, choose_runs, load_samples, name_try, order_sample
from rejudge.inputs.scorer import JudgeScorer, Protocol, Scorer
from rejudge.inputs.tables import fold, require_table
from rejudge.inputs.task import Task
from rejudge.modes.ordering import Ordering
from rejudge.plan.parts import Part, gather_fields, render_shown

FORMAT = 1
_CELLS = 20_000_000  # items x columns


@dataclass(frozen=True)
class JudgingSet:
    dataset_id: str
    items: Sequence[Item]  # in order of id
    runs: Sequence[Run]  # of each column: in order of arm, then of try
    outputs: Sequence[Sequence[str | None]]  # items x columns; None where the arm has no such try of the item
    skipped: Sequence[str] = ()  # items left out under `missing: skip_item`
    samples: Sequence[str | None] = ()  # of each column
    absent: Mapping[str, int] = field(default_factory=dict)  # by arm: the skipped items that it had no output for
    task: Task | None = None  # None for a code scorer
    shown: Sequence[Sequence[tuple[str, ...]]] = ()  # with `task.shows`: items x columns x fields
    fields: Sequence[Sequence[Mapping[str, Any]]] = ()  # for a code scorer: items x columns, the outputs' own

    def __post_init__(self) -> None:
        if not self.samples:
            object.__setattr__(self, "samples", [None] * len(self.runs))

    @cached_property
    def arms(self) -> list[str]:
        """The arm of each column."""
        return [run.arm for run in self.runs]

    @cached_property
    def names(self) -> list[str]:
        """The name of each column, under which its outputs are labelled."""
        return [name_try(arm, sample) for arm, sample in zip(self.arms, self.samples, strict=True)]

    @cached_property
    def places(self) -> dict[str, int]:
        """Each item's number, by its id."""
        return {item.item_id: place for place, item in enumerate(self.items)}

    @cached_property
    def columns(self) -> dict[tuple[str, str | None], int]:
        """Each column's number, by its arm and sample."""
        return {output: column for column, output in enumerate(zip(self.arms, self.samples, strict=True))}

    def present(self, item: int) -> list[int]:
        return [column for column, text in enumerate(self.outputs[item]) if text is not None]

    def contents(self, item: int) -> Sequence[str | None]:
        """A text for each column that covers all that the judge sees of it. Without `shows`, it is the output."""
        if not self.shown:
            return self.outputs[item]
        pairs = zip(self.outputs[item], self.shown[item], strict=True)
        return [None if text is None else f"{text}\0{hash_value(shown, 32)}" for text, shown in pairs]

    def order(self, item: int, protocol: Protocol, present: Sequence[int] | None = None) -> Ordering:
        present = self.present(item) if present is None else present
        return Ordering(self.items[item].item_id, self.names, self.contents(item), present, protocol, arms=self.arms)

    def list_parts(self, item: int, columns: Sequence[int]) -> tuple[list[Part], list[list[Part]]]:
        """What a judge sees with these outputs: the parts that they share, and each one's own, ending in its text."""
        assert self.task
        shared = [Part(self.task.source_label, self.items[item].source)]
        own: list[list[Part]] = [[] for _ in columns]
        for place, label in enumerate(self.task.shows.values()):
            parts = [Part(label, self.shown[item][column][place]) for column in columns]
            if len(set(parts)) == 1:
                shared.append(parts[0])
            else:
                own = [[*earlier, part] for earlier, part in zip(own, parts, strict=True)]
        texts = [Part(self.task.output_label, self.outputs[item][column] or "") for column in columns]
        return shared, [[*parts, text] for parts, text in zip(own, texts, strict=True)]

    def item_for(self, item: int, column: int) -> Item:
        """The item as a code scorer gets it for one output: that output's own fields stand in for the item's."""
        own = self.fields[item][column] if self.fields else None
        if not own:
            return self.items[item]
        replaced = {fold(name) for name in own}
        kept = {name: cell for name, cell in self.items[item].fields.items() if fold(name) not in replaced}
        return replace(self.items[item], fields=kept | dict(own))

    def hash_fields(self) -> str:
        """All that a code scorer can read beside the texts."""
        fields = [[gather_fields(item) for item in self.items], self.fields]
        return hash_bytes(json.dumps(fields, sort_keys=True, default=str).encode())

    def hash_texts(self) -> Document:
        columns = [sha256() for _ in self.runs]
        for item in range(len(self.items)):
            for column, content in zip(columns, self.contents(item), strict=True):
                encoded = (content or "").encode()
                column.update(b"-" if content is None else b"%d:" % len(encoded))
                column.update(encoded)
        return {
            "dataset_id": self.dataset_id,
            "items": {item.item_id: self.hash_item(item) for item in self.items},
            "arms": {name: column.hexdigest()[:16] for name, column in zip(self.names, columns, strict=True)},
        }

    def hash_item(self, item: Item) -> str:
        """Of its source and, where they are asked, of its criteria."""
        if self.task and self.task.has_criteria and item.criteria:
            return hash_value([item.source, [[one.text, one.name] for one in item.criteria]])
        return hash_bytes(item.source.encode())

    def describe(self, scorer: JudgeScorer) -> Document:
        """The manifest under data/judging-sets. Its hash is the set's id."""
        task = scorer.task.describe_for_judges()
        if scorer.task.has_criteria:
            lists = [scorer.task.criteria, *(item.criteria for item in self.items)]
            task["weights"] = hash_value([[float(one.weight) for one in criteria] for criteria in lists])
        return {
            "format": FORMAT,
            **self.hash_texts(),
            "order_seed": scorer.protocol.order_seed,
            "outputs_per_call": scorer.protocol.outputs_per_call,
            "task": task,
        }


def build_judging_set(
    dataset_id: str,
    items: Sequence[Item],
    runs: Sequence[Run],
    outputs: Sequence[Mapping[str, Sequence[Output]]],
    task: Task | None,
) -> JudgingSet:
    """From each run's tries by item id, as `load_samples` gives them. An output that is not among them is None."""
    columns = [
        (number, sample)
        for number, given in enumerate(outputs)
        for sample in sorted({o.sample for item in items for o in given.get(item.item_id, ())}, key=order_sample)
    ]
    _check_cells(dataset_id, len(items), len(columns))
    table = []
    for item in items:
        tries = {(number, o.sample): o for number, given in enumerate(outputs) for o in given.get(item.item_id, ())}
        table.append([tries.get(column) for column in columns])
    shows = task.shows if task else None
    return JudgingSet(
        dataset_id,
        items,
        [runs[number] for number, _ in columns],
        [[output.text if output else None for output in row] for row in table],
        samples=[sample for _, sample in columns],
        task=task,
        shown=[render_shown(shows, item, row) for item, row in zip(items, table, strict=True)] if shows else (),
        fields=() if task else [[output.fields if output else {} for output in row] for row in table],
    )


def _check_cells(dataset_id: str, items: int, columns: int) -> None:
    if items * columns > _CELLS:
        raise InputError(
            f"{dataset_id}: {items:,} items by {columns:,} arms and tries are over the limit of {_CELLS:,}. "
            "If `sample` differs from item to item, number each item's tries 0, 1, 2 and so on instead."
        )


def load_judging_set(
    project: Project,
    scorer: Scorer,
    config: Config,
    reference_id: str | None = None,
    runs: Sequence[Run] | None = None,
) -> JudgingSet:
    """Of `runs`, each of which needs an arm name of its own; by default, of the latest run of each chosen arm."""
    items = load_items(project, scorer.dataset_id, reference_id)
    if runs is None:
        patterns = [pattern for pattern in (scorer.arms_match, config.match) if pattern]
        runs = choose_runs(project, scorer.dataset_id, patterns, config.arms)
    runs = sorted(runs, key=lambda run: run.arm)  # a pair's seeded order depends on which of the two is first
    outputs = [load_samples(run) for run in runs]
    gaps = [[item.item_id for item in items if item.item_id not in given] for given in outputs]
    skipped = {item_id for gap in gaps for item_id in gap}
    if skipped and (not scorer.skips_missing or len(skipped) == len(items)):
        remedy = "No item is left." if scorer.skips_missing else f"Or set `missing: skip_item` in {scorer.path}."
        raise InputError(
            "\n".join([*(describe_gap(run, gap) for run, gap in zip(runs, gaps, strict=True) if gap), remedy])
        )
    kept = [item for item in items if item.item_id not in skipped]
    task = scorer.task if isinstance(scorer, JudgeScorer) else None
    return replace(
        build_judging_set(scorer.dataset_id, kept, runs, outputs, task),
        skipped=sorted(skipped),
        absent={run.arm: len(gap) for run, gap in zip(runs, gaps, strict=True) if gap},
    )


def describe_gap(run: Run, item_ids: Sequence[str]) -> str:
    path = require_table(run.folder, "outputs")
    return f"{path}: the arm {run.arm!r} is missing an output for item_id {name_some(item_ids, 20)}. Add the rows."
