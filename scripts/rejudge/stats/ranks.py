"""Simultaneous rank ranges."""

import numpy as np

from rejudge.stats.resampling import CHUNK, RESAMPLES, Floats, Ints, resample_sums, sum_by_group

# 5%, less two standard errors of a critical value that is estimated from 2,000 flips.
_LEVEL = 0.04


def find_rank_ranges(values: Floats, groups: Ints) -> Ints:
    """The best and worst rank of each column of items x arms, holding for all arms at once with 95% confidence.

    Every pair is tested on the items that it shares (NaN marks a missing value) by the step-down
    max-statistic method of Romano and Wolf (2005), with signs flipped by group. An arm's range counts the
    arms found better and worse. Equal arms get equal ranges.
    """
    arms = values.shape[1]
    pairs = np.array(np.triu_indices(arms, 1))
    beats = np.zeros((arms, arms), dtype=bool)
    while count := pairs.shape[1]:
        observed, largest = [], np.zeros(RESAMPLES)
        for one, other in np.array_split(pairs, min(count, 1 + count * max(len(values), RESAMPLES) // CHUNK), axis=1):
            differences = sum_by_group(np.nan_to_num(values[:, one] - values[:, other]), groups).round(9)
            differences /= np.sqrt((differences**2).sum(0)).clip(1e-12)
            observed.append(differences.sum(0))
            largest = np.maximum(largest, np.abs(resample_sums(differences, flip=True)).max(1))
        statistic = np.concatenate(observed)
        apart = np.abs(statistic) > np.quantile(largest, 1 - _LEVEL, method="higher") + 1e-9
        if not apart.any():
            break
        winners, losers = np.where(statistic > 0, pairs, pairs[::-1])[:, apart]
        beats[winners, losers] = True
        pairs = pairs[:, ~apart]
    return np.stack([1 + beats.sum(0), arms - beats.sum(1)], axis=1)
