"""Does the order in which outputs are shown move a judge's verdicts by more than its own noise?"""

from dataclasses import dataclass
from functools import cached_property
from math import erfc
from typing import Self

import numpy as np

from rejudge.stats.paired import flip_signs
from rejudge.stats.resampling import Floats, Ints

_SHUFFLES = 1999
_FLIPPED_UP_TO = 100  # beyond it the normal curve does as well, at a thousandth of the cost


@dataclass(frozen=True)
class Repeats:
    """One judge under one check. A verdict is a whole choice, or one score of one output on one criterion."""

    held: float | None
    mean_change: float | None
    items: int
    n: int


@dataclass(frozen=True)
class Seats:
    """An entry for each output of each call, in order of call and then of seat."""

    call: Ints  # numbered from 0
    arm: Ints
    unit: Ints  # the same for the calls that show one pair in its two orders
    value: Floats

    @classmethod
    def gather(cls, call: Ints, seat: Ints, arm: Ints, unit: Ints, value: Floats) -> Self:
        """From values in any order, averaging those of one seat. Calls that show one output are left out."""
        width = seat.max(initial=0) + 1
        keys, rows, inverse = np.unique(call * width + seat, return_index=True, return_inverse=True)
        means = np.bincount(inverse, value) / np.bincount(inverse)
        sizes = np.unique(keys // width, return_counts=True)[1]
        kept, sizes = np.repeat(sizes > 1, sizes), sizes[sizes > 1]
        return cls(np.repeat(np.arange(len(sizes)), sizes), arm[rows[kept]], unit[rows[kept]], means[kept])

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.call)

    def find_seat(self, *, last: bool) -> Ints:
        return np.asarray(self.sizes.cumsum() - (1 if last else self.sizes))

    def find_leads(self, values: Floats) -> Floats:
        """Each entry less the mean of its call."""
        return np.asarray(values - (np.bincount(self.call, values) / self.sizes)[self.call])


def weigh_seat(seats: Seats, *, last: bool) -> tuple[float, float]:
    """The two-sided p-value of the first or last seat's lead on the others, and that lead.

    Seats are dealt at random, so without a bias any output of a call could as well have had this one.
    """
    levels = np.bincount(seats.arm, seats.value) / np.bincount(seats.arm).clip(1)
    leads = seats.find_leads(seats.value - levels[seats.arm])  # the arms' own levels would only be noise here
    chosen, is_pair = seats.find_seat(last=last), seats.sizes == 2
    # A pair that is asked in both orders is one draw, in which the outputs' own quality cancels.
    pairs = np.bincount(np.unique(seats.unit[chosen][is_pair], return_inverse=True)[1], leads[chosen][is_pair])
    variance = (pairs**2).sum() + (np.bincount(seats.call, leads**2) / seats.sizes)[~is_pair].sum()
    return _find_p(leads[chosen].sum(), variance), float((leads[chosen] * seats.sizes / (seats.sizes - 1)).mean())


def weigh_gains(gains: Floats) -> float:
    """The two-sided p-value of what the same outputs gained by a seat. Noise alone gains as often as it loses."""
    if np.count_nonzero(gains) <= _FLIPPED_UP_TO:
        return flip_signs(gains, np.arange(len(gains)))
    return _find_p(gains.sum(), (gains**2).sum())


def weigh_excess(reordered: Floats, repeated: Floats) -> float:
    """The one-sided p-value that items change more when reordered than when repeated, by shuffling the two."""
    pooled = np.concatenate([reordered, repeated])
    random = np.random.RandomState(0)
    sums = np.array([random.permutation(pooled)[: len(reordered)].sum() for _ in range(_SHUFFLES)])
    return float(1 + (sums >= reordered.sum() - 1e-9).sum()) / (_SHUFFLES + 1)


def _find_p(total: float, variance: float) -> float:
    return erfc(abs(total) / np.sqrt(2 * variance)) if variance > 1e-12 else 1.0
