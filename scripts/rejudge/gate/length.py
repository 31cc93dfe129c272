"""Does a judge agree with people for any other reason than that both like long outputs, or short ones?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rejudge.stats.resampling import Bools, Floats, Ints, bound_unvaried, divide, find_interval, resample_sums

_FEWEST_A_SIDE = 5  # groups; with fewer, an interval says nothing
_BANDS, _PAIRS_A_BAND = 10, 4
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

    `balanced` counts the judge's ties as half. That flatters a judge of length where people overrule length mostly
    in close pairs, since there such a judge ties or is as good as a coin. So `matched` leaves its ties out, and
    compares pairs that differ in length by about as much.
    """

    balanced: Estimate
    matched: Estimate
    longer: int  # groups in which people preferred a longer output
    shorter: int

    @property
    def is_thin(self) -> bool:
        return min(self.longer, self.shorter) < _FEWEST_A_SIDE

    def describe_gap(self) -> str | None:
        """Why the labels cannot tell a judge of quality from a judge of length, if they cannot."""
        if not self.is_thin:
            return None
        rare, count = min(("longer", self.longer), ("shorter", self.shorter), key=lambda side: side[1])
        why = (
            f"the {rare} output is the better one in {f'only {count}' if count else 'none'} of their items"
            if self.longer or self.shorter
            else "the outputs that they rank apart are equally long"
        )
        return f"Length: the labels cannot tell a judge of quality from a judge of length, since {why}."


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
    """`judged` and `rated` are outputs x criteria. A pair with an unparsed reply earns nothing."""
    pairs = pairs[:, lengths[pairs[0]] != lengths[pairs[1]]]
    pairs = np.where(lengths[pairs[0]] > lengths[pairs[1]], pairs, pairs[::-1])
    # 1 where the longer output is preferred, and -1 where the shorter.
    people, judge = (np.sign((side[pairs[0]] - side[pairs[1]]).round(9)) for side in (rated, judged))
    size, sides = int(groups.max()) + 1, (people == 1, people == -1)
    is_across = bool((groups[pairs[0]] != groups[pairs[1]]).any())

    def estimate(earned: Floats, counted: Sequence[Bools], bands: Ints) -> Estimate:
        width = int(bands.max(initial=0)) + 1
        parts = [part.sum(1) for side in counted for part in (earned * side, side)]
        rows = [sum(np.bincount(groups[end] * width + bands, part, size * width) for end in pairs) for part in parts]
        table = np.hstack([np.reshape(row, (size, width)) for row in rows])
        value, samples = _balance(table.sum(0, keepdims=True))[0], _balance(resample_sums(table))
        # A pair across groups moves with both, and these rows move only half of it with each (Hoeffding 1948).
        return Estimate.of(value, value + (1 + is_across) * (samples - value), size, (0, 1))

    earned, decided = (judge == people) + (judge == 0) / 2, [side & (np.abs(judge) == 1) for side in sides]
    bands, is_near = _band_gaps(-np.diff(np.log1p(lengths)[pairs], axis=0)[0], [side.any(1) for side in decided])
    # One odd output makes many pairs, so a side has only as many groups as the rarer of its two ends.
    longer, shorter = (min(len(np.unique(end[side.any(1)])) for end in groups[pairs]) for side in sides)
    matched = estimate(earned, [side & is_near[:, None] for side in decided], bands)
    return LengthCheck(estimate(earned, sides, np.zeros_like(bands)), matched, longer, shorter)


def _band_gaps(gaps: Floats, sides: Sequence[Bools]) -> tuple[Ints, Bools]:
    """Each pair's band, by its difference in length, and whether any pair of the rarer side differs by as much.

    Where the two sides hardly meet in any band, there is one band for all.
    """
    rare = min(sides, key=np.sum)
    if (count := min(int(rare.sum()) // _PAIRS_A_BAND, _BANDS)) > 1:
        *edges, widest = np.quantile(gaps[rare], np.arange(1, count + 1) / count)
        bands, is_near = np.searchsorted(edges, gaps), gaps <= widest
        if np.minimum(*(np.bincount(bands[side & is_near], minlength=count) for side in sides)).sum() >= rare.sum() / 4:
            return bands, is_near
    return np.zeros(len(gaps), np.intp), np.ones(len(gaps), bool)


def _balance(sums: Floats) -> Floats:
    """The mean of the two sides' shares, over bands that are weighted as by Mantel and Haenszel."""
    earned_longer, longer, earned_shorter, shorter = np.hsplit(sums, 4)
    total = np.maximum(longer + shorter, 1)
    earned = ((earned_longer * shorter + earned_shorter * longer) / total).sum(1)
    return divide(earned, 2 * (longer * shorter / total).sum(1))
