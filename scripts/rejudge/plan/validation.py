"""The pass of a validation run: a scorer's own question, put to a labelled dataset."""

from dataclasses import dataclass

from rejudge.errors import InputError
from rejudge.hashing import hash_value
from rejudge.inputs.dataset import load_items
from rejudge.inputs.labels import Labels, load_labels
from rejudge.inputs.project import Project
from rejudge.inputs.runs import find_latest, load_outputs, load_runs
from rejudge.inputs.scorer import JudgeScorer, Scorer, Validation
from rejudge.modes.base import Mode
from rejudge.modes.seating import Arms, Seating
from rejudge.plan.judging_set import JudgingSet, describe_gap
from rejudge.plan.passes import MAIN, POSITION, Pass, ask, check_calls


@dataclass(frozen=True)
class LabelledSet:
    judging_set: JudgingSet  # an output without a label is left empty, and never shown
    labels: Labels
    present: list[list[int]]  # the labelled arms of each item

    def digest(self) -> str:
        groups = [item.group for item in self.judging_set.items]
        return hash_value([self.judging_set.hash_texts(), groups, self.labels.digest()])


def require_validation(scorer: Scorer) -> Validation:
    if scorer.validation is None:
        raise InputError(
            f"{scorer.path}: add `validation: {{dataset_id: ...}}`, naming a dataset with labels by people."
        )
    return scorer.validation


def find_wrong_measure(validation: Validation, mode: Mode) -> str | None:
    for key, stated, own in (("mode", validation.mode, mode.name), ("metric", validation.metric, mode.metric)):
        if stated not in (None, own):
            return f"`validation.{key}` is {stated}, but this scorer's {key} is {own}. Change it to {own}"
    return None


def load_labelled_set(project: Project, dataset_id: str, fewest: int, reference_id: str | None = None) -> LabelledSet:
    """The items with at least `fewest` labelled outputs."""
    items, runs = load_items(project, dataset_id, reference_id), load_runs(project, dataset_id)
    labels = load_labels(project, dataset_id, {item.item_id for item in items}, runs.keys())
    rated = labels.arms_by_item()
    items = [item for item in items if len(rated.get(item.item_id, ())) >= fewest]
    if not items:
        raise InputError(f"{project.dataset(dataset_id)}: no item has labels for {fewest} outputs. Add labels.")
    latest = [find_latest(runs[arm]) for arm in sorted({arm for item in items for arm in rated[item.item_id]})]
    columns = []
    for run in latest:
        outputs = load_outputs(run)
        labelled = {item.item_id for item in items if run.arm in rated[item.item_id]}
        if gap := sorted(labelled - outputs.keys()):
            raise InputError(describe_gap(run, gap))
        columns.append([outputs[item.item_id] if item.item_id in labelled else "" for item in items])
    present = [[arm for arm, run in enumerate(latest) if run.arm in rated[item.item_id]] for item in items]
    return LabelledSet(JudgingSet(dataset_id, items, latest, list(zip(*columns, strict=True))), labels, present)


def plan_validation(project: Project, scorer: JudgeScorer) -> tuple[Pass, LabelledSet]:
    question, validation = ask(scorer), require_validation(scorer)
    if problem := find_wrong_measure(validation, question.mode):
        raise InputError(f"{scorer.path}: {problem}.")
    labelled = load_labelled_set(project, validation.dataset_id, question.mode.fewest_outputs)
    where = f"{project.dataset(validation.dataset_id)} cannot validate {scorer.path}"
    if problem := question.mode.check_labels(labelled.labels):
        raise InputError(f"{where}: {problem}")
    judging_set, arms = labelled.judging_set, labelled.judging_set.arms
    layouts: list[dict[str, list[Arms]]] = []
    for item, texts, present in zip(judging_set.items, judging_set.outputs, labelled.present, strict=True):
        seating = Seating(item.item_id, arms, texts, present, scorer.protocol)
        main, again = question.mode.arrange_labelled(seating, labelled.labels, validation.pairs_per_item)
        layouts.append({MAIN: main, POSITION: again})
    if not (blocks := sum(len(blocks) for layout in layouts for blocks in layout.values())):
        raise InputError(f"{where}: its labels rank no two outputs apart. Add labels.")
    check_calls(scorer, blocks)
    return Pass(scorer, judging_set, question, layouts.__getitem__), labelled
