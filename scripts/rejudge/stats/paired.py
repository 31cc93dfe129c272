"""Paired tests between two arms."""

from dataclasses import dataclass

import numpy as np

from rejudge.stats.resampling import Floats, Ints, find_standard_error, resample_sums, sum_by_group, t_quantile
from rejudge.stats.sample import Sample

_FLIPS = 19_999
_EXACT_UP_TO = 16


@dataclass(frozen=True)
class PairedTest:
    n: int
    groups: int
    difference: float
    ci: list[float]
    p: float
    detectable: float  # the smallest true gap that this many items would show 80% of the time


def compare_pair(sample: Sample, one: int, other: int, *, worst: bool = False) -> PairedTest:
    """`one` less `other`, on the items that both have. With `worst`, every missing score counts against `one`."""
    pair = sample.pair(np.array([one]), np.array([other]), worst=worst)
    differences = (pair.one - pair.other)[:, 0]
    shared = ~np.isnan(differences)
    mean, ends = pair.estimate()
    p = flip_signs(pair.differences[shared, 0], sample.groups[shared])
    error, count = find_standard_error(differences[shared], sample.groups[shared])
    detectable = error * (t_quantile(0.975, count) + t_quantile(0.8, count)) if error > 1e-12 else np.nan
    return PairedTest(int(shared.sum()), count, float(mean[0]), ends[0].tolist(), p, detectable)


def flip_signs(differences: Floats, groups: Ints) -> float:
    """The two-sided p-value of a sign-flip permutation test, a group's signs flipping together.

    It is exact up to 16 groups that differ. Flips as extreme as the data count against it.
    """
    sums = sum_by_group(differences, groups)
    sums = sums[np.abs(sums) > 1e-9]
    bar = abs(sums.sum()) - 1e-6 * len(differences)  # stored scores are rounded to six decimals
    if len(sums) <= _EXACT_UP_TO:
        signs = (np.arange(2 ** len(sums))[:, None] >> np.arange(len(sums)) & 1) * 2 - 1
        return float((np.abs(signs @ sums) >= bar).mean())
    return float(1 + (np.abs(resample_sums(sums[:, None], _FLIPS, flip=True)) >= bar).sum()) / (_FLIPS + 1)


def adjust_holm(p_values: Floats) -> Floats:
    """Holm's (1979) step-down correction."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
