"""All that `rejudge calibrate` finds about a scorer's judges and candidates."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rejudge.errors import InputError
from rejudge.files import round_floats
from rejudge.gate.changes import Change, find_earlier_run, measure_change
from rejudge.gate.conditions import find_floor
from rejudge.gate.measuring import compare_judge, measure_judge
from rejudge.gate.panels import recommend, resample_together
from rejudge.gate.runs import ValidationRun, count_attempts, list_stored_runs, plan_attempts
from rejudge.gate.shortfalls import count_labels_needed, explain_refusal
from rejudge.inputs.documents import Document
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import Judge, JudgeScorer
from rejudge.modes.base import Mode
from rejudge.modes.cases import Cases, Compared, Confusion
from rejudge.plan.validation import LabelLoader, plan_validation
from rejudge.stats.resampling import mean_present

if TYPE_CHECKING:
    from rejudge.score.judgements import Judgements


@dataclass(frozen=True)
class CriterionResult:
    value: float
    harshness: float


@dataclass(frozen=True)
class JudgeResult:
    judge: Judge
    is_candidate: bool
    run: ValidationRun
    floor: float
    attempts: int
    refusals: Sequence[str]
    items_needed: int | None  # more labelled items, where too few are all that stands in the way
    cost_per_1000: float  # outputs shown
    harshness: float
    confusion: Confusion
    criteria: Mapping[str, CriterionResult]
    change: Change | None

    def describe(self) -> Document:
        run, own = self.run, {key: value for key, value in vars(self).items() if key not in ("judge", "run")}
        return {
            "passes": not self.refusals,
            "model": self.judge.model,
            "family": self.judge.family,
            **{key: getattr(run, key) for key in ("run_id", "calls", "unparsed", "cost_usd")},
            **run.agreement.describe(),
            "position": asdict(run.position),
            **own,
            "confusion": asdict(self.confusion),
            "criteria": {name: asdict(found) for name, found in self.criteria.items()},
            "change": self.change and asdict(self.change) | {"finding": self.change.finding},
        }


@dataclass(frozen=True)
class Calibrated:
    scorer_id: str
    dataset_id: str
    labelled_by: str
    part: str  # `all`, or with a holdout `gate` or `tune`
    outdated_labels: int
    judges: Mapping[str, JudgeResult]
    recommended: Sequence[str]

    def describe(self) -> Document:
        judges = {name: result.describe() for name, result in self.judges.items()}
        described: Document = round_floats(vars(self) | {"judges": judges})
        return described


class Calibrator:
    """`others` are the scorers that are calibrated at the same time.

    Their runs and this scorer's appear while the build is going on. So they are counted as planned, never as stored:
    a count that changed halfway would stop the build.
    """

    def __init__(self, project: Project, scorer: JudgeScorer, tune: bool, others: Sequence[JudgeScorer] = ()) -> None:
        self.project, self.scorer, self._labels = project, scorer, LabelLoader(project)
        self.plan, self.labelled = plan_validation(self._labels, scorer, tune)
        self.part = "tune" if tune else "gate" if scorer.validation and scorer.validation.holdout else "all"
        own = plan_attempts(scorer, tune, self.labelled.hash_outputs())
        planned = [*own.values(), *(one for other in others for one in plan_attempts(other, tune).values())]
        asked = {attempt.asked for attempt in planned}
        stored = [run for run in list_stored_runs(project) if run.attempt.asked not in asked]
        tried = [*planned, *(run.attempt for run in stored)]
        self.attempts = {name: count_attempts(scorer, name, attempt, tried) for name, attempt in own.items()}
        self.earlier = {name: find_earlier_run(project, scorer, name, attempt, stored) for name, attempt in own.items()}

    def calibrate(self, judgements: "Judgements") -> Calibrated:
        plan, labelled = self.plan, self.labelled
        compared = {judge.name: compare_judge(plan, labelled, judge, judgements) for judge in plan.judges}
        if not all(compared.values()):
            raise InputError(
                f"{self.project.dataset(plan.judging_set.dataset_id)}: no item has enough labels on the criteria of "
                f"{self.scorer.path} to compare a judge with. Add labels."
            )
        results = {judge.name: self._measure(judge, judgements, compared[judge.name]) for judge in plan.judges}
        recommended = []
        if passing := [judge for judge in plan.judges if not results[judge.name].refusals]:
            values, groups = resample_together(plan.mode, plan.judging_set, [compared[judge.name] for judge in passing])
            costs = {name: result.run.cost_usd for name, result in results.items()}
            recommended = recommend(passing, costs, values, groups)
        names = self.scorer.scorer_id, plan.judging_set.dataset_id, labelled.labels.labelled_by
        return Calibrated(*names, self.part, labelled.outdated, results, recommended)

    def _measure(self, judge: Judge, judgements: "Judgements", compared: Sequence[Compared]) -> JudgeResult:
        scorer, mode, attempts = self.scorer, self.plan.mode, self.attempts[judge.name]
        run = measure_judge(self.plan, self.labelled, judge, judgements, compared)
        cases = mode.list_cases(compared)
        earlier = self.earlier[judge.name]
        change = measure_change(self._labels, self.plan, run, compared, earlier) if earlier else None
        if change and self.part == "gate":  # whoever sees these cases can word the prompt to fit them
            change = replace(change, mended_cases=(), broken_cases=())
        shown = judgements.rows.filter(judge=judge.name).drop_nulls("request").n_unique(["request", "seat"])
        return JudgeResult(
            judge=judge,
            is_candidate=judge in scorer.candidates,
            run=run,
            floor=find_floor(scorer, run.agreement),
            attempts=attempts,
            refusals=explain_refusal(scorer, run, attempts),
            items_needed=count_labels_needed(scorer, run, attempts),
            cost_per_1000=1000 * run.cost_usd / shown,
            harshness=float(mean_present(cases.harshness.ravel())),
            confusion=cases.find_cells()[0],
            criteria=_measure_criteria(mode, compared, cases),
            change=change,
        )


def _measure_criteria(mode: Mode, compared: Sequence[Compared], cases: Cases) -> dict[str, CriterionResult]:
    """The mode's metric on each dimension or criterion alone, where there are several."""
    parts = {name: slice(place, place + 1) for place, name in enumerate(mode.columns)}
    if cases.judged.shape[1] > len(parts):
        parts["the items' own"] = slice(len(parts), None)
    results = {}
    for name, part in parts.items() if len(parts) > 1 else ():
        counts = [mode.count_agreement(found.values[:, part], found.people[:, :, part]) for found in compared]
        value = mode.measure(np.sum(counts, axis=0, keepdims=True))[0][0]
        results[name] = CriterionResult(float(value), float(mean_present(cases.harshness[:, part].ravel())))
    return results
