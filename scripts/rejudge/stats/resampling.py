"""Seeded resampling of items. Items are the unit: the verdicts on one item are not independent."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

RESAMPLES = 2000
CHUNK = 5_000_000  # array cells at a time; it bounds memory and changes no result
_SEED = 0
_FEW_GROUPS = 8


def index_groups(groups: Sequence[str | None]) -> Ints:
    """Number groups in order of appearance. An item without a group is one of its own."""
    numbers: dict[object, int] = {}
    keys = (index if group is None else group for index, group in enumerate(groups))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)


def sum_by_group(values: Floats, groups: Ints) -> Floats:
    """Sum the rows of each group that has any."""
    present, inverse = np.unique(groups, return_inverse=True)
    if len(present) == len(groups):
        return values
    sums = np.zeros((len(present), *values.shape[1:]))
    np.add.at(sums, inverse, values)
    return sums


def divide(above: Floats, below: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(below != 0, np.divide(above, below), np.nan)


def mean_present(values: Floats, axis: int = 0) -> Floats:
    """The mean of what is not NaN; NaN where that is nothing."""
    return divide(np.nansum(values, axis), (~np.isnan(values)).sum(axis))


def draw_weights(count: int, resamples: int, *, flip: bool = False, step: int | None = None) -> Iterator[Floats]:
    """Resamples x rows, `step` resamples at a time: how often each row was drawn or, with `flip`, its random sign.

    Every call draws the same rows, so equal columns get equal results. RandomState is used because
    numpy promises that its stream never changes.
    """
    random = np.random.RandomState(_SEED)
    step = max(1, min(step or resamples, CHUNK // count))
    for start in range(0, resamples, step):
        size = min(step, resamples - start)
        if flip:
            yield random.randint(0, 2, (size, count), dtype=np.int32) * 2.0 - 1
        else:
            drawn = random.randint(0, count, (size, count), dtype=np.int32) + np.arange(size)[:, None] * count
            yield np.bincount(drawn.ravel(), minlength=size * count).reshape(size, count).astype(float)


def resample_sums(rows: Floats, resamples: int = RESAMPLES, *, flip: bool = False) -> Floats:
    """Column sums over rows drawn with replacement or, with `flip`, given random signs."""
    draw = _remember_weights if len(rows) * resamples <= CHUNK // 5 else draw_weights
    return np.concatenate([weights @ rows for weights in draw(len(rows), resamples, flip=flip)])


@lru_cache(maxsize=2)
def _remember_weights(count: int, resamples: int, *, flip: bool) -> list[Floats]:
    """Drawing them costs more than using them, and a ranking uses the same ones at every step."""
    return list(draw_weights(count, resamples, flip=flip))


def t_quantile(level: float, groups: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(groups - 1, level))


def find_interval(samples: Floats, groups: int) -> Floats:
    """The 95% expanded percentile interval of each column (Hesterberg 2015), as columns x 2.

    Plain percentiles are too narrow on few items; this widens them as Student's t would. Undefined
    resamples are left out. With fewer than two groups there is no interval, and both ends are NaN.
    A handful of groups need ends beyond every resample, so there they are Student's t times the resamples' spread.
    """
    from scipy.special import ndtr

    ends = np.full((samples.shape[1], 2), np.nan)
    defined = ~np.isnan(samples).all(0)
    if groups > 1 and defined.any():
        tail = ndtr(-np.sqrt(groups / (groups - 1)) * t_quantile(0.975, groups))
        ends[defined] = np.nanquantile(samples[:, defined], [tail, 1 - tail], axis=0).T
        if groups < _FEW_GROUPS:
            drawn = samples[:, defined]
            width = np.nanstd(drawn, axis=0) * np.sqrt(groups / (groups - 1)) * t_quantile(0.975, groups)
            ends[defined, 0] = np.minimum(ends[defined, 0], np.nanmean(drawn, axis=0) - width)
            ends[defined, 1] = np.maximum(ends[defined, 1], np.nanmean(drawn, axis=0) + width)
    return ends


def bound_unvaried(value: float, groups: int, scale: tuple[float, float]) -> Floats:
    """The interval of a mean whose items all had one value, which resampling would call exact.

    It allows for the share of items that could lie anywhere on the scale without one being drawn (Clopper-Pearson).
    """
    return np.asarray(value + (np.array(scale) - value) * (1 - 0.025 ** (1 / groups)))


def find_standard_error(values: Floats, groups: Ints) -> tuple[float, int]:
    """The cluster-robust standard error of a mean, and the number of groups behind it."""
    residuals = sum_by_group(values - values.mean(), groups)
    count = len(residuals)
    return (float(np.sqrt((residuals**2).sum() * count / (count - 1)) / len(values)) if count > 1 else np.nan), count
