"""The scores of several arms, with all that a finding about them must allow for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rejudge.stats.intervals import ALPHA, Scale, estimate_differences, estimate_means
from rejudge.stats.resampling import Bools, Floats, Ints, mean_present


@dataclass(frozen=True)
class Sample:
    """Arrays are items x arms, over all the items that were planned. NaN marks a missing value."""

    values: Floats
    groups: Ints
    scale: Scale | None = None
    low: Floats | None = None  # the scores if every value that no verdict gave were the least favourable
    high: Floats | None = None  # and the most
    # Under a pair fraction, where `values` come from `adjust_wins`:
    played: Bools | None = None  # where an arm met any opponent; elsewhere it has its mean
    offsets: Floats | None = None  # `find_offsets`, which a sign-flip test adds

    def take(self, items: Sequence[int] | Ints | None = None, arms: Sequence[int] | Ints | None = None) -> Self:
        rows = np.arange(len(self.values)) if items is None else np.asarray(items, dtype=np.intp)
        cells = np.ix_(rows, np.arange(self.values.shape[1]) if arms is None else np.asarray(arms, dtype=np.intp))
        tables = {name: getattr(self, name) for name in ("values", "low", "high", "played", "offsets")}
        return replace(self, groups=self.groups[rows], **{k: v[cells] for k, v in tables.items() if v is not None})

    @property
    def is_complete(self) -> bool:
        ends = [end for end in (self.low, self.high) if end is not None]
        return all(np.allclose(end, self.values, atol=1e-9, rtol=0, equal_nan=True) for end in ends)

    def estimate_means(self, *, worst: bool = False) -> tuple[Floats, Floats]:
        """With `worst`, every missing score counts against its arm."""
        values = self.low if worst and self.low is not None else self.values
        return estimate_means(_keep_played(values, self.played), self.groups, self.scale)

    def pair(self, one: Ints, other: Ints, *, worst: bool = False) -> "Pairs":
        """With `worst`, every missing score counts against `one`."""
        ours, theirs = self.values, self.values
        if worst and self.low is not None and self.high is not None:
            ours, theirs = self.low, self.high
        played = None if self.played is None else self.played[:, one] | self.played[:, other]
        offsets = 0.0 if self.offsets is None else self.offsets[:, one] - self.offsets[:, other]
        return Pairs(ours[:, one], theirs[:, other], self.groups, self.scale, played, offsets)


@dataclass(frozen=True)
class Pairs:
    """Items x pairs of arms."""

    one: Floats
    other: Floats
    groups: Ints
    scale: Scale | None
    played: Bools | None
    offsets: Floats | float

    @property
    def differences(self) -> Floats:
        """What a test flips. It is 0 where either score is missing."""
        return np.nan_to_num(self.one - self.other + self.offsets)

    def estimate(self, alpha: float = ALPHA) -> tuple[Floats, Floats]:
        one, other = (_keep_played(values, self.played) for values in (self.one, self.other))
        return estimate_differences(one, other, self.groups, self.scale, alpha)


def _keep_played(values: Floats, played: Bools | None) -> Floats:
    """Gather a mean and its variance on the items that they come from."""
    if played is None:
        return values
    kept = np.where(played, values, np.nan)
    return np.asarray(mean_present(values) + (kept - mean_present(kept)) * played.mean(0))
