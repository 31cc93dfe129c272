"""The judging set: every item with every chosen arm's output."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from rejudge.errors import InputError, name_some
from rejudge.hashing import hash_bytes
from rejudge.inputs.config import Config
from rejudge.inputs.dataset import Item, load_items
from rejudge.inputs.documents import Document
from rejudge.inputs.project import Project
from rejudge.inputs.runs import Run, choose_runs, load_outputs
from rejudge.inputs.scorer import JudgeScorer, Scorer
from rejudge.inputs.tables import require_table

FORMAT = 1


@dataclass(frozen=True)
class JudgingSet:
    dataset_id: str
    items: Sequence[Item]  # in order of id
    runs: Sequence[Run]  # in order of arm
    outputs: Sequence[Sequence[str]]  # items x arms
    skipped: Sequence[str] = ()  # items left out under `missing: skip_item`

    @property
    def arms(self) -> list[str]:
        return [run.arm for run in self.runs]

    def hash_texts(self) -> Document:
        columns = [sha256() for _ in self.runs]
        for outputs in self.outputs:
            for column, output in zip(columns, outputs, strict=True):
                column.update(b"%d:" % len(encoded := output.encode()))
                column.update(encoded)
        return {
            "dataset_id": self.dataset_id,
            "items": {item.item_id: hash_bytes(item.source.encode()) for item in self.items},
            "arms": {arm: column.hexdigest()[:16] for arm, column in zip(self.arms, columns, strict=True)},
        }

    def describe(self, scorer: JudgeScorer) -> Document:
        """The manifest under data/judging-sets. Its hash is the set's id."""
        return {
            "format": FORMAT,
            **self.hash_texts(),
            "order_seed": scorer.protocol.order_seed,
            "outputs_per_call": scorer.protocol.outputs_per_call,
            "task": scorer.task.describe(),
        }


def load_judging_set(project: Project, scorer: Scorer, config: Config, reference_id: str | None = None) -> JudgingSet:
    items = load_items(project, scorer.dataset_id, reference_id)
    patterns = [pattern for pattern in (scorer.arms_match, config.match) if pattern]
    runs = choose_runs(project, scorer.dataset_id, patterns, config.arms)
    outputs = [load_outputs(run) for run in runs]
    gaps = [[item.item_id for item in items if item.item_id not in given] for given in outputs]
    skipped = {item_id for gap in gaps for item_id in gap}
    if skipped and (not scorer.skips_missing or len(skipped) == len(items)):
        remedy = "No item is left." if scorer.skips_missing else f"Or set `missing: skip_item` in {scorer.path}."
        raise InputError(
            "\n".join([*(describe_gap(run, gap) for run, gap in zip(runs, gaps, strict=True) if gap), remedy])
        )
    kept = [item for item in items if item.item_id not in skipped]
    texts = [[given[item.item_id] for given in outputs] for item in kept]
    return JudgingSet(scorer.dataset_id, kept, runs, texts, sorted(skipped))


def describe_gap(run: Run, item_ids: Sequence[str]) -> str:
    path = require_table(run.folder, "outputs")
    return f"{path}: the arm {run.arm!r} is missing an output for item_id {name_some(item_ids, 20)}. Add the rows."
