"""Measuring a judge from its stored verdicts, or a code metric from its scores.

The gate imports this while the graph is built, so what needs polars is imported where it is used.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rejudge.errors import InputError, RejudgeError
from rejudge.files import round_floats
from rejudge.gate.agreement import compare_units, measure_agreement, measure_compared
from rejudge.gate.runs import FORMAT, ValidationRun, describe_question, describe_sampling, load_validation_run
from rejudge.hashing import hash_value
from rejudge.inputs.dataset import load_items
from rejudge.inputs.documents import Document
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import CodeScorer, Judge, JudgeScorer, Protocol, Validation
from rejudge.inputs.task import Task
from rejudge.modes import MODES
from rejudge.modes.cases import Compared
from rejudge.modes.grade import Grade
from rejudge.plan.passes import MAIN, POSITION, Pass
from rejudge.plan.validation import LabelledSet, LabelLoader, load_labelled_set, plan_validation
from rejudge.score.code import score_with_code
from rejudge.store.verdicts import Store

if TYPE_CHECKING:
    from rejudge.score.judgements import Judgements

_IN_EVERY_FORMAT = ("items", "calls", "cost_usd", "models", "verdicts")  # the keys that are measured alike


def compare_judge(plan: Pass, labelled: LabelledSet, judge: Judge, judgements: "Judgements") -> list[Compared]:
    from rejudge.score.units import list_units

    units = list_units(judgements, plan.judging_set, judge.name, (MAIN, POSITION))
    return compare_units(plan.mode, plan.judging_set, labelled.labels, units)


def measure_judge(
    plan: Pass, labelled: LabelledSet, judge: Judge, judgements: "Judgements", compared: Sequence[Compared]
) -> ValidationRun:
    from rejudge.score.accounts import count_calls
    from rejudge.score.checks import measure_repeats, pair_repeats

    account = count_calls(judgements, judge.name)
    run = ValidationRun(
        judge=judge.settings(),
        **describe_question(plan.scorer),
        protocol=describe_sampling(plan.scorer, labelled.tune),
        dataset_id=plan.judging_set.dataset_id,
        ratings_of=labelled.ratings_of,
        labelled_by=labelled.labels.labelled_by,
        inputs=labelled.digest,
        largest_block=judgements.largest_block,
        agreement=measure_compared(plan.mode, plan.judging_set, compared),
        position=measure_repeats(pair_repeats(judgements, judge.name, POSITION)),
        **round_floats(asdict(account)),
        models=sorted(account.answered_by),
        outputs=labelled.hash_outputs(),
        verdicts=sorted(judgements.calls.filter(judge=judge.name).select("verdicts").collect()["verdicts"].explode()),
    )
    return replace(run, run_id=hash_value(run.describe()))


def rebuild_scorer(project: Project, run: ValidationRun) -> JudgeScorer:
    """A scorer that asks what the run asked."""
    protocol = dict(run.protocol)
    protocol.pop("tune", None)
    sampling = {key: protocol.pop(key) for key in ("pairs_per_item", "holdout") if key in protocol}
    return JudgeScorer(
        path=project.validation(run.run_id),
        scorer_id=run.ratings_of or "",
        dataset_id=run.dataset_id if run.ratings_of else "",
        validation=Validation(run.dataset_id, **sampling),
        mode=run.mode,
        judges=(Judge(name="judge", family="", **run.judge),),
        prompt=run.prompt,
        task=MODES[run.mode].read_task(run.task, "task"),
        protocol=Protocol(**protocol),
    )


def recompute(labels: LabelLoader, run: ValidationRun) -> ValidationRun | None:
    """The run as its own description and the verdicts that it names give it today; None if its labels have changed."""
    from rejudge.score.reading import read_judgements

    project = labels.project
    scorer, tune = rebuild_scorer(project, run), run.protocol.get("tune", False)
    try:
        plan, labelled = plan_validation(labels, scorer, tune)
    except InputError:
        return None
    if labelled.digest != run.inputs:
        return None
    judge, judgements = scorer.judges[0], read_judgements(plan, Store(project.verdicts, only=run.verdicts))
    return measure_judge(plan, labelled, judge, judgements, compare_judge(plan, labelled, judge, judgements))


def check_validation_run(labels: LabelLoader, path: Path) -> None:
    """A run on labels that have changed since is no fault: it opens no gate, and still counts as an attempt."""
    run = load_validation_run(path)
    try:
        again = recompute(labels, run)
    except RejudgeError as error:
        raise RejudgeError(f"{path}: it cannot be recomputed: {error}") from None
    stored, found = run.describe(), (again or run).describe()
    found.pop("pass_rates")  # they follow the signs of the criteria's weights, which a run does not hold
    # A reply that an earlier release could not parse may parse now, and move the value.
    older = (*_IN_EVERY_FORMAT, *(() if run.unparsed else ("value", "chance")))
    if differing := [key for key in (found if run.format == FORMAT else older) if stored[key] != found[key]]:
        raise RejudgeError(
            f"{path}: its verdicts give another {', '.join(differing)}. Run `rejudge calibrate --write`."
        )


def load_labels_for_code(project: Project, scorer: CodeScorer, reference_id: str | None) -> LabelledSet:
    """Those of its `validation`, or else of its own dataset, which is the one that alternative references belong to."""
    dataset_id = scorer.validation.dataset_id if scorer.validation else scorer.dataset_id
    labelled = load_labelled_set(project, dataset_id, Grade.fewest_outputs)
    if reference_id is None or dataset_id != scorer.dataset_id:
        return labelled
    others = {item.item_id: item for item in load_items(project, dataset_id, reference_id)}
    items = [others[item.item_id] for item in labelled.judging_set.items]
    return replace(labelled, judging_set=replace(labelled.judging_set, items=items))


def measure_code(scorer: CodeScorer, labelled: LabelledSet) -> Document:
    """A code metric's Kendall tau with each rated dimension, as a grading judge's is measured."""
    dataset_id = labelled.judging_set.dataset_id
    if not (dimensions := labelled.labels.dimensions):
        raise InputError(f"{scorer.path}: a code scorer is measured against ratings. Add some to `{dataset_id}`.")
    values = score_with_code(scorer, labelled.judging_set, labelled.present)
    units = (
        (item, tuple(arms), np.tile(values[item, arms, None], len(dimensions)))
        for item, arms in enumerate(labelled.present)
    )
    mode = Grade(Task("", "", dict.fromkeys(dimensions, ""), (0, 1)))
    agreement = measure_agreement(mode, labelled.judging_set, labelled.labels, units)
    return {"dataset_id": dataset_id, "labelled_by": labelled.labels.labelled_by, **agreement.describe()}
