"""Whether a judge answers the same requests differently from before, by more than its own noise."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from rejudge.stats.resampling import Floats

LOOKS = (20, 40, 60)  # requests asked again; a later look is taken only if the one before it is unclear
FEWEST = 5

# Two tests at each of three looks. Their levels add up to less than 1 in 100.
_SHIFT_LEVEL = 0.0022
_SCATTER_LEVEL = 0.001
_UNCLEAR_BELOW = 0.05
_SHIFT_TO_CATCH = 0.45  # half a point, less what the ends of a scale take from it


class Finding(Enum):
    SAME = auto()
    UNCLEAR = auto()
    CHANGED = auto()


class Repeat(NamedTuple):
    """One request's values, as outputs x criteria."""

    old: Floats
    twin: Floats | None  # from the noise check, which asked it twice
    new: Floats


class Drift(NamedTuple):
    finding: Finding
    shift: float  # the mean of new less old
    change: float  # the mean distance between new and old
    noise: float | None  # the mean distance between two old replies


def measure_drift(repeats: Sequence[Repeat], look: int) -> Drift:
    """A paired t-test finds a kinder or harsher judge. A two-sample one finds a judge that just differs more often.

    The second is all that there is to go by where outputs win against each other, since wins cannot all rise.
    """
    from scipy.special import stdtr

    shifts = np.array([np.mean(new - (old if twin is None else (old + twin) / 2)) for old, twin, new in repeats]).round(
        9
    )
    changes = np.array([np.mean(abs(new - old)) for old, _, new in repeats])
    noises = np.array([np.mean(abs(twin - old)) for old, twin, _ in repeats if twin is not None])
    count, twins = len(shifts), len(noises)
    shift, shift_error = abs(shifts.mean()), shifts.std(ddof=1) / count**0.5
    p_shift = 2 * stdtr(count - 1, -_divide(shift, shift_error))
    p_scatter = 1.0
    if twins:
        pooled = (changes.var() * count + noises.var() * twins) / (count + twins - 2)
        error = (pooled * (1 / count + 1 / twins)) ** 0.5
        p_scatter = float(stdtr(count + twins - 2, -_divide(changes.mean() - noises.mean(), error)))
    is_unclear = min(p_shift, p_scatter) < _UNCLEAR_BELOW or shift + 2 * shift_error > _SHIFT_TO_CATCH
    if p_shift < _SHIFT_LEVEL or p_scatter < _SCATTER_LEVEL:
        finding = Finding.CHANGED
    elif is_unclear and look < len(LOOKS) - 1:
        finding = Finding.UNCLEAR
    else:
        finding = Finding.SAME
    return Drift(finding, float(shifts.mean()), float(changes.mean()), float(noises.mean()) if twins else None)


def _divide(difference: float, error: float) -> float:
    return float(difference / max(error, 1e-12))
