"""Paired tests between two arms."""

from dataclasses import dataclass

import numpy as np

from rejudge.stats.resampling import (
    Floats,
    Ints,
    estimate_means,
    find_standard_error,
    resample_sums,
    sum_by_group,
    t_quantile,
)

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


def compare_paired(one: Floats, other: Floats, groups: Ints) -> PairedTest:
    """A two-sided sign-flip permutation test on the items that both have, a group's signs flipping together.

    It is exact up to 16 groups that differ. Flips as extreme as the data count against it.
    """
    shared = ~np.isnan(one - other)
    differences, groups = (one - other)[shared], groups[shared]
    mean, ends = estimate_means(differences[:, None], groups)
    sums = sum_by_group(differences, groups)
    sums = sums[np.abs(sums) > 1e-9]
    bar = abs(sums.sum()) - 1e-6 * len(differences)  # stored scores are rounded to six decimals
    if len(sums) <= _EXACT_UP_TO:
        signs = (np.arange(2 ** len(sums))[:, None] >> np.arange(len(sums)) & 1) * 2 - 1
        p = (np.abs(signs @ sums) >= bar).mean()
    else:
        p = (1 + (np.abs(resample_sums(sums[:, None], _FLIPS, flip=True)) >= bar).sum()) / (_FLIPS + 1)
    error, count = find_standard_error(differences, groups)
    detectable = error * (t_quantile(0.975, count) + t_quantile(0.8, count)) if error > 1e-12 else np.nan
    return PairedTest(len(differences), count, float(mean[0]), ends[0].tolist(), float(p), detectable)


def adjust_holm(p_values: Floats) -> Floats:
    """Holm's (1979) step-down correction."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
