"""The pass of a validation run: a scorer's own question, put to a labelled dataset."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rejudge.errors import InputError
from rejudge.hashing import draw, hash_value
from rejudge.inputs.dataset import Item
from rejudge.inputs.labels import Labels
from rejudge.inputs.project import Project
from rejudge.inputs.rated_texts import load_rated_texts
from rejudge.inputs.runs import Output, Run
from rejudge.inputs.scorer import JudgeScorer, Scorer, Validation
from rejudge.inputs.task import Task
from rejudge.modes.base import Mode
from rejudge.modes.ordering import Arms
from rejudge.plan.judging_set import JudgingSet, build_judging_set
from rejudge.plan.passes import MAIN, POSITION, Pass, ask, check_calls, check_items
from rejudge.plan.sheets.validation import FIRST_SHEET, Sheets, validates_on_sheets


@dataclass(frozen=True)
class LabelledSet:
    judging_set: JudgingSet  # holds labelled outputs only
    labels: Labels
    outdated: int = 0  # outputs whose labels were given for another text
    ratings_of: str | None = None  # the scorer whose rating sheets the labels are from
    tune: bool = False  # whether this is the part that the gate does not read

    @cached_property
    def present(self) -> list[list[int]]:
        return [self.judging_set.present(item) for item in range(len(self.judging_set.items))]

    @cached_property
    def digest(self) -> str:
        """Stored validation runs hold this, so a change here closes their gates."""
        given = self.judging_set
        texts = replace(given, outputs=[[text or "" for text in row] for row in given.outputs]).hash_texts()
        return hash_value([texts, [item.group for item in given.items], self.labels.digest()])

    def hash_outputs(self) -> list[str]:
        """By text alone, so that the same labelled outputs are known under another dataset id or in a larger set."""
        rows = zip(self.judging_set.items, self.judging_set.outputs, strict=True)
        return sorted({draw(0, item.source, text).hex()[:12] for item, row in rows for text in row if text is not None})


def require_validation(scorer: Scorer) -> Validation:
    """A scorer that names no labels is measured on those of its own dataset, or on its own rating sheets."""
    return scorer.validation or Validation(scorer.dataset_id)


def choose_calibrated(scorers: Sequence[Scorer], *, are_named: bool) -> Sequence[Scorer]:
    """Unless the user named the scorers: those that name labels or, if none does, every judge scorer."""
    if are_named:
        return scorers
    return [scorer for scorer in scorers if scorer.validation] or [s for s in scorers if isinstance(s, JudgeScorer)]


def find_wrong_measure(validation: Validation, mode: Mode) -> str | None:
    for key, stated, own in (("mode", validation.mode, mode.name), ("metric", validation.metric, mode.metric)):
        if stated not in (None, own):
            return f"`validation.{key}` is {stated}, but this scorer's {key} is {own}. Change it to {own}"
    return None


def is_held_out(item: Item, holdout: float) -> bool:
    """By a hash of the item or its group alone, so that neither new labels nor a new seed moves an item across."""
    return int.from_bytes(draw(0, "holdout", item.group or item.item_id)[:8]) < holdout * 2**64


def load_labelled_set(
    project: Project,
    dataset_id: str,
    fewest: int,
    task: Task | None = None,
    keeps: Callable[[Item], bool] | None = None,
) -> LabelledSet:
    """The items with at least `fewest` labelled outputs, each with the text that its labels were given for."""
    rated = load_rated_texts(project, dataset_id, [*task.shows, *["criteria"] * task.has_criteria] if task else ())
    remedy = describe_outdated(len(rated.outdated)) if rated.outdated else "Add labels."
    labels, named = _choose_items(rated.labels, rated.items, fewest, keeps, project.dataset(dataset_id), remedy)
    runs: dict[str, Run] = {}
    outputs: defaultdict[str, defaultdict[str, list[Output]]] = defaultdict(lambda: defaultdict(list))
    for item_id, names in named.items():
        for name in sorted(names):
            run, output = rated.outputs[item_id, name]
            runs.setdefault(run.arm, run)
            outputs[run.arm][item_id].append(replace(output, sample=labels.tries.get(name, (name, None))[1]))
    items, arms = [rated.items[item_id] for item_id in named], sorted(runs)
    judging_set = build_judging_set(dataset_id, items, [runs[a] for a in arms], [outputs[a] for a in arms], task)
    return LabelledSet(judging_set, labels, len(rated.outdated))


def _choose_items(
    labels: Labels,
    items: Mapping[str, Item],
    fewest: int,
    keeps: Callable[[Item], bool] | None,
    where: Path,
    remedy: str,
) -> tuple[Labels, dict[str, set[str]]]:
    """The labels of the items that are kept, and the labelled outputs of each item that has enough of them."""
    labels = labels.select(lambda item_id, _: keeps(items[item_id])) if keeps else labels
    named = {item_id: names for item_id, names in sorted(labels.arms_by_item().items()) if len(names) >= fewest}
    if not named:
        part = " in this part of `validation.holdout`" if keeps else ""
        raise InputError(f"{where}: no item{part} has labels for {fewest} output{'s' * (fewest > 1)}. {remedy}")
    return labels, named


def describe_outdated(count: int) -> str:
    return (
        f"The labels of {count:,} outputs are not used, since the texts that they were given for have been edited. "
        "Restore the texts or, if the labels hold for the new ones, run `rejudge calibrate --rated RUN_ID`."
    )


def load_labels_for_judges(project: Project, scorer: JudgeScorer, tune: bool = False) -> LabelledSet:
    """The labels that the gate reads or, with `tune`, the rest."""
    validation = require_validation(scorer)
    holdout = validation.holdout
    if tune and holdout is None:
        raise InputError(
            f"{scorer.path}: tuning needs labels that the gate does not read. Add `validation.holdout: 0.5`."
        )
    keeps = None if holdout is None else lambda item: is_held_out(item, holdout) != tune
    fewest, name = ask(scorer).mode.fewest_outputs, scorer.scorer_id
    if not validates_on_sheets(project, scorer):
        return replace(load_labelled_set(project, validation.dataset_id, fewest, scorer.task, keeps), tune=tune)
    rated, folder = Sheets.load(project, scorer).attach_validation(), project.audit(name) / "ratings"
    draw_sheet = f"rejudge audit --scorer {name} --items {FIRST_SHEET}"
    if not rated.entries:
        raise InputError(
            f"{folder}: it has no ratings to validate {scorer.path} on, and the dataset has no labels. "
            f"Draw a sheet with `{draw_sheet} --for validation` "
            "and put the filled files there, or name a labelled dataset in `validation.dataset_id`."
        )
    given = rated.rows.judging_set
    items = {item.item_id: item for item in given.items}
    labels, named = _choose_items(rated.labels, items, fewest, keeps, folder, f"Rate more: `{draw_sheet}`.")
    rows = {row: named[item_id] for row, item_id in enumerate(items) if item_id in named}
    judging_set = replace(
        given,
        items=[given.items[row] for row in rows],
        outputs=[
            [text if column in names else None for column, text in zip(given.names, given.outputs[row], strict=True)]
            for row, names in rows.items()
        ],
        shown=[given.shown[row] for row in rows] if given.shown else (),
    )
    return LabelledSet(judging_set, labels, ratings_of=name, tune=tune)


class LabelLoader:
    """It keeps the last set that it read, since a panel's validation runs share one. Make a new one after an edit."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._last: tuple[object, LabelledSet] | None = None

    def load(self, scorer: JudgeScorer, tune: bool) -> LabelledSet:
        if validates_on_sheets(self.project, scorer):  # these depend on more of the scorer than the key holds
            return load_labels_for_judges(self.project, scorer, tune)
        validation = require_validation(scorer)
        key = validation.dataset_id, validation.holdout, tune, scorer.mode, scorer.task
        if not self._last or self._last[0] != key:
            self._last = key, load_labels_for_judges(self.project, scorer, tune)
        return self._last[1]


def plan_validation(labels: LabelLoader, scorer: JudgeScorer, tune: bool = False) -> tuple[Pass, LabelledSet]:
    """Every judge and every candidate answers every item."""
    project, question, validation = labels.project, ask(scorer), require_validation(scorer)
    if problem := find_wrong_measure(validation, question.mode):
        raise InputError(f"{scorer.path}: {problem}.")
    labelled = labels.load(scorer, tune)
    judges = tuple(sorted(scorer.judges + scorer.candidates, key=lambda judge: judge.name))
    scorer = replace(scorer, judges=judges, candidates=(), protocol=replace(scorer.protocol, judges_per_item=None))
    where = f"{project.dataset(validation.dataset_id)} cannot validate {scorer.path}"
    if problem := question.mode.check_labels(labelled.labels, labelled.judging_set.items):
        raise InputError(f"{where}: {problem}")
    judging_set = labelled.judging_set
    check_items(question.mode, judging_set.items)
    layouts: list[dict[str, list[Arms]]] = []
    for item in range(len(judging_set.items)):
        ordering = judging_set.order(item, scorer.protocol)
        main, again = question.mode.arrange_labelled(ordering, labelled.labels, validation.pairs_per_item)
        layouts.append({MAIN: main, POSITION: again})
    if not (blocks := sum(len(blocks) for layout in layouts for blocks in layout.values())):
        raise InputError(f"{where}: its labels rank no two outputs apart. Add labels.")
    check_calls(scorer, blocks)
    return Pass(scorer, judging_set, question, layouts.__getitem__), labelled
