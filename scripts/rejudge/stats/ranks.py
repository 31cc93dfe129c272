"""Simultaneous rank ranges."""

from dataclasses import dataclass

import numpy as np

from rejudge.stats.resampling import CHUNK, RESAMPLES, Bools, Ints, resample_sums, sum_by_group
from rejudge.stats.sample import Sample

# 5%, less two standard errors of a critical value that is estimated from 2,000 flips.
_LEVEL = 0.04


@dataclass(frozen=True)
class Ranks:
    beats: Bools  # winner x loser
    withheld: Bools  # winner x loser: shown by the scores at hand, but not if the missing ones went the other way

    @property
    def ranges(self) -> Ints:
        """Each arm's best and worst rank. Equal arms get equal ranges."""
        return np.stack([1 + self.beats.sum(0), len(self.beats) - self.beats.sum(1)], axis=1)

    @property
    def depends_on_missing(self) -> Bools:
        return np.asarray(self.withheld.any(0) | self.withheld.any(1))


def find_ranks(sample: Sample, rankings: int = 1) -> Ranks:
    """Which arms beat which, for all arms at once with 95% confidence, whatever the missing scores are.

    Where this is one of several `rankings` that are shown together, they share the error.
    """
    arms = sample.values.shape[1]
    pairs = np.array(np.triu_indices(arms, 1))
    leads = np.concatenate([sample.pair(*part).differences.sum(0) for part in _split(sample, pairs)])
    pairs = np.where(leads > 0, pairs, pairs[::-1])
    seen, sure = np.zeros((2, arms, arms), dtype=bool)
    seen[*pairs] = sure[*pairs] = _find_separated(sample, pairs, rankings, worst=False)
    if seen.any() and not sample.is_complete:
        sure[*pairs] &= _find_separated(sample, pairs, rankings, worst=True)
    return Ranks(sure, seen & ~sure)


def _split(sample: Sample, pairs: Ints) -> list[Ints]:
    cells = pairs.shape[1] * max(10 * len(sample.values), RESAMPLES)
    return np.array_split(pairs, max(1, min(pairs.shape[1], 1 + cells // CHUNK)), axis=1)


def _find_separated(sample: Sample, pairs: Ints, rankings: int, *, worst: bool) -> Bools:
    """Whether the first arm of each pair is ahead, on the items that the two share.

    This is the step-down max-statistic method of Romano and Wolf (2005), with signs flipped by group. Flips take
    the differences to be symmetric, which is wrong for an arm that is nearly always a little better and rarely far
    worse. So the pair's own interval must lie above zero as well.
    """
    apart, flips = np.zeros(pairs.shape[1], dtype=bool), RESAMPLES * min(rankings, 5)
    while (left := np.flatnonzero(~apart)).size:
        observed, largest = [], np.zeros(flips)
        for part in _split(sample, pairs[:, left]):
            sums = sum_by_group(sample.pair(*part, worst=worst).differences, sample.groups).round(9)
            sums /= np.sqrt((sums**2).sum(0)).clip(1e-12)
            observed.append(sums.sum(0))
            largest = np.maximum(largest, np.abs(resample_sums(sums, flips, flip=True)).max(1))
        found = np.concatenate(observed) > np.quantile(largest, 1 - _LEVEL / rankings, method="higher") + 1e-9
        if not found.any():
            break
        apart[left[found]] = True
    if apart.any():
        ends = [sample.pair(*part, worst=worst).estimate()[1] for part in _split(sample, pairs[:, apart])]
        apart[apart] = np.concatenate(ends)[:, 0] > 0
    return apart
