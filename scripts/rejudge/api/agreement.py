"""A rubric judge's scores against people's labels."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from rejudge.api.records import JudgeScore
from rejudge.errors import InputError, name_some
from rejudge.gate.agreement import PassRates
from rejudge.gate.calibration import Calibration, CalibrationError
from rejudge.gate.length import Estimate, check_length, pair_across
from rejudge.inputs.task import Rubric
from rejudge.stats.agreement import count_confusion, find_p_of_confusion, kappa, resample_kappa, spearman


def agreement(scores: Iterable[JudgeScore], labels: Mapping[str, int] | Sequence[int]) -> Calibration:
    """`labels` are people's scores, by case id or in the order of `scores`."""
    given = list(scores)
    if isinstance(labels, Mapping):
        by_id = {str(case_id): label for case_id, label in labels.items()}
        if absent := [score.case_id for score in given if score.case_id not in by_id]:
            raise InputError(f"The cases {name_some(absent)} have no label. Label them, or leave their scores out.")
        labels = [by_id[score.case_id] for score in given]
    if len(labels) != len(given):
        raise InputError(f"There are {len(given)} scores and {len(labels)} labels. Give one label for each score.")
    if len(stamps := sorted({score.stamp for score in given})) > 1:
        raise CalibrationError("drift", f"drift: the scores have several stamps ({name_some(stamps)}). Calibrate each.")
    if not given:
        return Calibration(rubric=None, stamp="", n=0, kappa=None, ties=None)
    if foreign := [label for label in labels if label not in given[0].rubric.levels]:
        raise InputError(f"The labels {name_some(foreign)} are not levels of the rubric. Correct them.")
    return measure_scores(given[0].rubric, stamps[0], given, labels)


def measure_scores(
    rubric: Rubric, stamp: str, scores: Sequence[JudgeScore | None], labels: Sequence[int | None]
) -> Calibration:
    """None stands for an unparsed reply, which is as far from every level as the scale allows."""
    parsed = [score for score in scores if score]
    if not parsed:
        return Calibration(rubric=rubric, stamp=stamp, n=len(scores), kappa=None, ties=None, unparsed=len(scores))
    judged = np.array([score and score.score for score in scores], dtype=float)
    lengths = np.array([score and score.candidate_chars for score in scores], dtype=float)
    people, levels = np.array(labels, dtype=float), np.array(list(rubric.levels), dtype=float)
    table = count_confusion(judged, people, levels)
    costs = np.pad((levels[:, None] - levels) ** 2, (0, 1), constant_values=np.ptp(levels) ** 2)
    distinct = list({score.case_digest if score else n: n for n, score in enumerate(scores)}.values())
    evidence = count_confusion(judged[distinct], people[distinct], levels)
    read = [n for n in distinct if scores[n]]  # an unparsed reply has no score that could give its output's length
    return Calibration(
        rubric=rubric,
        stamp=stamp,
        n=len(scores),
        distinct=len(distinct),
        ci=Estimate.of(float(kappa(table)), resample_kappa(evidence), len(distinct), (-1, 1)).ci,
        p_chance=find_p_of_confusion(evidence),
        label_ties=max(Counter(labels).values()) / len(labels),
        pass_rates=PassRates.count(people == levels[1], judged == levels[1]) if len(levels) == 2 else None,
        length_check=check_length(
            lengths[read], judged[read, None], people[read, None], np.arange(len(read)), pair_across(len(read))
        ),
        kappa=_defined(float(kappa(table))),
        weighted_kappa=_defined(float(kappa(table, costs))),
        spearman=_defined(spearman(judged, people)),
        exact=float((judged == people).mean()),
        ties=max(Counter(score.score for score in parsed).values()) / len(parsed),
        length_bias=_defined(spearman(lengths, judged)),
        self_scored=sum(score.self_scored for score in parsed) / len(parsed),
        unparsed=len(scores) - len(parsed),
    )


def _defined(value: float) -> float | None:
    return None if np.isnan(value) else value
