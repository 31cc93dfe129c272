"""Holding a suite's outputs to thresholds, by a judge that has cleared its floor."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rejudge.api.records import Case, JudgeScore, as_case
from rejudge.errors import InputError, name_some
from rejudge.gate.calibration import Calibration
from rejudge.inputs.thresholds import Threshold
from rejudge.stats.intervals import estimate_means


class JudgeMetric:
    """Raises unless the calibration covers these scores and clears the rubric's floor."""

    def __init__(self, calibration: Calibration, scores: Iterable[JudgeScore], name: str | None = None) -> None:
        self.calibration, self.scores = calibration, tuple(scores)
        calibration.require(*(score.stamp for score in self.scores))
        assert calibration.rubric
        self.name = name or calibration.rubric.name


@dataclass(frozen=True)
class Measurement:
    mean: float
    ci: tuple[float, float] | None
    n: int


@dataclass(frozen=True)
class Report:
    metrics: dict[str, Measurement]
    missed: tuple[Threshold, ...]

    @property
    def passed(self) -> bool:
        return not self.missed


def measure(
    suite: Iterable[Case | Mapping[str, Any]],
    result: Mapping[str, str] | None,
    metrics: Iterable[JudgeMetric],
    *,
    thresholds: Iterable[Threshold] = (),
) -> Report:
    """`result` holds the outputs being measured, by case id; with None they are the cases' own.

    Every case needs a score of that very output: a missing or stale one is refused, never left out.
    """
    cases = sorted(map(as_case, suite), key=lambda case: case.case_id)
    if not cases or len({case.case_id for case in cases}) < len(cases):
        raise InputError("The suite is empty, or has a case id twice. Give each case its own.")
    if result is not None:
        outputs = {str(case_id): output for case_id, output in result.items()}
        if absent := [case.case_id for case in cases if case.case_id not in outputs]:
            raise InputError(f"The result has no output for the cases {name_some(absent)}. Add them.")
        cases = [replace(case, output=outputs[case.case_id]) for case in cases]
    measured = {}
    for metric in metrics:
        if metric.name in measured:  # or a threshold would be held to one of the two, and the other never seen
            raise InputError(f"Two metrics are called {metric.name!r}. Give each JudgeMetric its own `name`.")
        measured[metric.name] = _measure_one(metric, cases)
    missed = []
    for threshold in thresholds:
        if (name := threshold.metric or next(iter(measured), "")) not in measured:
            raise InputError(f"A threshold names the metric {name!r}. The metrics are: {name_some(measured)}.")
        if not threshold.is_met(measured[name].mean):
            missed.append(threshold)
    return Report(measured, tuple(missed))


def _measure_one(metric: JudgeMetric, cases: list[Case]) -> Measurement:
    scores = {(score.case_id, score.case_digest): score.score for score in metric.scores}
    if unscored := [case.case_id for case in cases if (case.case_id, case.digest) not in scores]:
        raise InputError(f"`{metric.name}` has no score of the current output of {name_some(unscored)}. Score them.")
    values = np.array([[scores[case.case_id, case.digest]] for case in cases], dtype=float)
    levels = metric.scores[0].rubric.levels
    means, ends = estimate_means(values, np.arange(len(cases)), (min(levels), max(levels)))
    low, high = ends[0].tolist()
    return Measurement(float(means[0]), None if np.isnan(low) else (low, high), len(cases))
