"""Each pair of arms, head to head."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rejudge.results.ranking import Ranking
from rejudge.results.records import Interval
from rejudge.score.table import Scores
from rejudge.stats.resampling import Floats
from rejudge.stats.wins import count_meetings

_MOST_ARMS = 100  # pairs grow with the square of the arms, so only the best are listed


@dataclass(frozen=True)
class Pair:
    arm: str  # the one with the higher mean
    against: str
    difference: float
    ci: Interval  # of this pair alone
    n: int
    wins: int  # items, of those on which the two met
    ties: int
    losses: int
    separated: bool  # by the test behind the rank ranges
    depends_on_missing: bool


def list_pairs(scores: Scores, ranking: Ranking) -> Iterator[Pair]:
    order: Sequence[int] = [scores.find_arm(arm) for arm in ranking.arms][:_MOST_ARMS]
    ahead, level = count_meetings(scores.wins) if scores.wins else _count_items(scores.values)
    sample, beats, withheld = scores.sample, ranking.ranks.beats, ranking.ranks.withheld
    for place, one in enumerate(order[:-1]):
        others = np.array(order[place + 1 :])
        pairs = sample.pair(np.full(len(others), one), others)
        shared = (~np.isnan(pairs.one - pairs.other)).sum(0).tolist()
        for other, mean, ends, n in zip(others, *pairs.estimate(), shared, strict=True):
            counts = int(ahead[one, other]), int(level[one, other]), int(ahead[other, one])
            findings = bool(beats[one, other]), bool(withheld[one, other])
            yield Pair(scores.arms[one], scores.arms[other], mean, tuple(ends), n, *counts, *findings)


def _count_items(values: Floats) -> tuple[Floats, Floats]:
    """Arm x arm: the items on which the first scored higher, and those on which the two scored alike."""
    leads = (column[:, None] - values for column in values.T)
    ahead, level = zip(*(((lead > 1e-9).sum(0), (np.abs(lead) <= 1e-9).sum(0)) for lead in leads), strict=True)
    return np.array(ahead), np.array(level)
