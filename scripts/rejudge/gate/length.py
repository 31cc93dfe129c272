"""Does a judge agree with people for any other reason than that both like long outputs, or short ones?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rejudge.stats.resampling import Floats, Ints, bound_unvaried, divide, find_interval, resample_sums

FEWEST_A_SIDE = 5  # groups; with fewer, an interval says nothing
_PARTNERS = 50  # that an output is paired with across items, so that time grows with the labels and not their square


@dataclass(frozen=True)
class Estimate:
    value: float | None
    ci: tuple[float, float] | None

    @classmethod
    def of(cls, value: float, resampled: Floats, groups: int, scale: tuple[float, float] | None = None) -> "Estimate":
        """With a `scale`, the interval stays inside it, and has a width even if every resample came out the same."""
        if np.isnan(value):
            return cls(None, None)
        ends = find_interval(resampled[:, None], groups)[0]
        if scale:
            ends = bound_unvaried(value, groups, scale) if ends[1] - ends[0] < 1e-9 else ends.clip(*scale)
        return cls(float(value), None if np.isnan(ends).any() else (float(ends[0]), float(ends[1])))


@dataclass(frozen=True)
class LengthCheck:
    """The mean of the agreement on pairs where people preferred the longer output, and where the shorter.

    `balanced` counts the judge's ties as half. That flatters a judge of length on a coarse scale, which ties the
    close pairs and wins the distant ones. `decided` leaves ties out, and is exactly 0.5 for any such judge.
    """

    balanced: Estimate
    decided: Estimate
    longer: int  # groups in which people preferred a longer output
    shorter: int

    @property
    def is_thin(self) -> bool:
        return min(self.longer, self.shorter) < FEWEST_A_SIDE


def pair_within(sizes: Sequence[int]) -> Ints:
    """Every pair of rows inside each run of `sizes` rows, as 2 x pairs."""
    inside = {size: np.array(np.triu_indices(size, 1)) for size in set(sizes)}
    return np.hstack([inside[size] + start for size, start in zip(sizes, np.cumsum([0, *sizes[:-1]]), strict=True)])


def pair_across(count: int) -> Ints:
    """Each row with some others in a seeded order, as 2 x pairs."""
    order = np.random.RandomState(0).permutation(count)
    steps = range(1, min(_PARTNERS, (count - 1) // 2) + 1)
    return np.hstack([np.empty((2, 0), np.intp), *([order, np.roll(order, step)] for step in steps)])


def check_length(lengths: Floats, judged: Floats, rated: Floats, groups: Ints, pairs: Ints) -> LengthCheck:
    """`judged` and `rated` are outputs x columns. A pair with an unparsed reply earns nothing."""
    one, other = pairs
    longer = np.sign(lengths[one] - lengths[other])[:, None]
    people, judge = (np.sign((side[one] - side[other]).round(9)) for side in (rated, judged))
    agrees, ties, differs = judge == people, judge == 0, judge == -people
    counts = [
        (kind & (people * longer == side)).sum(1)
        for side in (1, -1)
        for kind in (agrees, ties, differs, np.isnan(judge))
    ]
    size = groups.max() + 1
    rows = np.column_stack([sum(np.bincount(groups[end], count, size) for end in pairs) for count in counts])
    values, samples = _balance(rows.sum(0, keepdims=True))[0], _balance(resample_sums(rows))
    if (groups[one] != groups[other]).any():
        # A pair moves with both of its groups, and resampling these rows moves half of it with each (Hoeffding 1948).
        samples = np.clip(values + 2 * (samples - values), 0, 1)
    balanced, decided = (
        Estimate.of(value, own, len(rows), (0, 1)) for value, own in zip(values, samples.T, strict=True)
    )
    # One odd output makes many pairs, so a side has only as many groups as the rarer of its winners and losers.
    ends = groups[np.where(longer[:, 0] > 0, pairs, pairs[::-1])]
    sides = [min(len(np.unique(end[(people * longer == side).any(1)])) for end in ends) for side in (1, -1)]
    return LengthCheck(balanced, decided, sides[0], sides[1])


def _balance(sums: Floats) -> Floats:
    agrees, ties, differs, unparsed = np.moveaxis(sums.reshape(-1, 2, 4), 2, 0)
    shares = divide(agrees + ties / 2, agrees + ties + differs + unparsed), divide(agrees, agrees + differs)
    return np.column_stack([share.mean(1) for share in shares])
