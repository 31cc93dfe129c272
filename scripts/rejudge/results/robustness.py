"""Other views of the same scores. They stand beside the ranking, never in its place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rejudge.results.ranking import rank_scores
from rejudge.results.records import Interval
from rejudge.score.table import Scores
from rejudge.stats.length import control_for_length
from rejudge.stats.resampling import mean_present


@dataclass(frozen=True)
class AtTypicalLength:
    identifiable: bool
    mean: float
    ci: Interval
    characters: float


@dataclass(frozen=True)
class LengthEffect:
    per_doubling: float
    arms: Mapping[str, AtTypicalLength]


@dataclass(frozen=True)
class WithoutJudge:
    mean: float
    ci: Interval
    rank: Sequence[int]


@dataclass(frozen=True)
class Robustness:
    length: LengthEffect
    without_judge: Mapping[str, Mapping[str, WithoutJudge]]  # by judge and arm


def measure_robustness(scores: Scores) -> Robustness:
    control = control_for_length(scores.values, scores.lengths, scores.groups, scores.scale)
    lengths = mean_present(scores.lengths)
    controlled = {
        arm: AtTypicalLength(not np.isnan(mean), mean, tuple(ends), length)
        for arm, mean, ends, length in zip(scores.arms, control.means, control.ends, lengths, strict=True)
    }
    without = {}
    for name in scores.by_judge if len(scores.by_judge) > 1 else ():
        arms = rank_scores(scores.keep_judges([other for other in scores.by_judge if other != name])).arms
        without[name] = {a: WithoutJudge(own.estimate.mean, own.estimate.ci, own.rank) for a, own in arms.items()}
    return Robustness(LengthEffect(control.slope, controlled), without)
