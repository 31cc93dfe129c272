"""When a decision looks at the items judged so far, and how much of its error each look may spend."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate

import numpy as np

_FIRST_ITEMS = 20
_FIRST_GROUPS = 5  # fewer could decide nothing
_GROWTH = 1.5
_LAST_SHARE = 0.85  # a look later than this would save too little for the error that it spends
_GRID = 201


def plan_looks(group_sizes: Sequence[int]) -> tuple[int, ...]:
    """How many items each look sees, given the groups in the order of judging. The last look sees all."""
    total, due = sum(group_sizes), float(_FIRST_ITEMS)
    looks = []
    for groups, seen in enumerate(accumulate(group_sizes), 1):
        if seen >= due and groups >= _FIRST_GROUPS and seen <= _LAST_SHARE * total:
            looks.append(seen)
            due = seen * _GROWTH
    return (*looks, total)


@cache
def spend_error(looks: tuple[int, ...], alpha: float) -> tuple[float, ...]:
    """The two-sided level of each look, such that any of them errs with chance `alpha`.

    By a share t of the items, alpha t^2 is spent (Lan and DeMets 1983). Looks share most of their items, so each
    level is found from the distribution of the running sum among the trials that have not stopped.
    """
    from scipy.special import ndtr

    sums, chances = np.zeros(1), np.ones(1)
    levels, before = [], 0.0
    for share in np.array(looks) / looks[-1]:
        step, (low, high) = np.sqrt(share - before), (0.0, 12 * np.sqrt(share))
        for _ in range(40):
            bound = (low + high) / 2
            stopped = chances @ (ndtr((-bound - sums) / step) + ndtr((sums - bound) / step))
            low, high = (bound, high) if stopped > alpha * (share**2 - before**2) else (low, bound)
        levels.append(float(2 * ndtr(-bound / np.sqrt(share))))
        edges = np.linspace(-bound, bound, _GRID)
        chances = np.diff(ndtr((edges[:, None] - sums) / step), axis=0) @ chances
        sums, before = (edges[1:] + edges[:-1]) / 2, share
    return tuple(levels)
