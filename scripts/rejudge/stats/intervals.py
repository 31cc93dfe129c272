"""Intervals for means and for mean differences. The unit is the item, or its group.

Each end is the further of two. One is Student's t. The other allows for what a sample can miss: it adds one
imagined group beyond that end and takes a quantile of the Bayesian bootstrap (Gaffke 2005), which for pass/fail
scores is Clopper and Pearson's exact bound. The imagined group lies next to the mean where scores vary freely, and
moves to the end of the scale as they pile up on one value, crowd an end of the scale, or come in very few groups.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rejudge.stats.resampling import Floats, Ints, divide, mean_present, sum_by_group

Scale = tuple[float, float]
ALPHA = 0.05
_FEW = 4  # this few groups say nothing about the groups that were not drawn
_TAIL = 1.2  # by simulation: more widens ordinary skewed scores by over a tenth
_NEAR = 0.125  # of the scale: a mean this close to one end can hide rare scores at the other
_MOST_CROWDING = 0.6  # for a difference: enough to cover, and a steady 5 still beats a steady 4 on ten items


@dataclass(frozen=True)
class _Columns:
    """Items x columns, reduced to groups."""

    group_means: Floats  # NaN where a group has no value
    mean: Floats
    error: Floats
    count: Floats  # the number of equal groups that would tell as much (Kish)

    @cached_property
    def median(self) -> Floats:
        """The lower one, which is a value that occurs."""
        counts = (~np.isnan(self.group_means)).sum(0)
        return np.asarray(np.sort(self.group_means, axis=0)[(counts - 1) // 2, np.arange(len(counts))])

    @property
    def tail(self) -> Floats:
        """The third moment over the second: how far, and which way, the longer tail reaches."""
        gaps = np.nan_to_num(self.group_means - self.mean)
        return np.asarray((gaps * gaps * gaps).sum(0) / (gaps * gaps).sum(0).clip(1e-18))

    def share_at(self, value: Floats) -> Floats:
        return divide((np.abs(self.group_means - value) < 1e-6).sum(0), (~np.isnan(self.group_means)).sum(0))


def estimate_means(
    values: Floats, groups: Ints, scale: Scale | None = None, alpha: float = ALPHA
) -> tuple[Floats, Floats]:
    """The mean of each column of items x columns, and its interval as columns x 2.

    NaN marks a missing value. A column with fewer than two groups has no interval: both ends are NaN.
    """
    if not len(values):
        return np.full(values.shape[1], np.nan), np.full((values.shape[1], 2), np.nan)
    columns = _reduce(values, groups)
    crowding = _measure_crowding(columns.mean, scale)
    return columns.mean, _find_ends(columns, columns.median, scale or guess_scale(values), crowding, alpha)


def estimate_differences(
    one: Floats, other: Floats, groups: Ints, scale: Scale | None = None, alpha: float = ALPHA
) -> tuple[Floats, Floats]:
    """As `estimate_means`, for `one - other` on the items that both have. `scale` is that of the scores."""
    if not len(one):
        return estimate_means(one, groups)
    columns = _reduce(one - other, groups)
    low, high = scale or guess_scale(np.hstack([one, other]))
    ours, theirs = (_measure_crowding(mean_present(values), scale) for values in (one, other))
    crowding = np.maximum(ours, theirs[::-1]).clip(max=_MOST_CROWDING)
    return columns.mean, _find_ends(columns, np.zeros(one.shape[1]), (low - high, high - low), crowding, alpha)


def guess_scale(values: Floats) -> Scale:
    """For a metric that states none: 0 to 1 if its values fit, or else room for them to double."""
    least, most = float(np.nanmin(values, initial=0)), float(np.nanmax(values, initial=0))
    if least >= 0:
        return 0, 1 if most <= 1 else 2 * most
    return -2 * max(-least, most), 2 * max(-least, most)


def count_effective(sizes: Floats) -> Floats:
    """How many equal groups would tell as much as groups of these sizes, along the first axis."""
    return divide(sizes.sum(0) ** 2, (sizes**2).sum(0))


def _reduce(values: Floats, groups: Ints) -> _Columns:
    sums = sum_by_group(np.nan_to_num(values), groups)
    sizes = sum_by_group((~np.isnan(values)).astype(float), groups)
    total, present = sizes.sum(0), np.count_nonzero(sizes, axis=0)
    mean = divide(sums.sum(0), total)
    # The jackknife, since a large group pulls the mean towards itself and so hides its own residual.
    moves = divide(sums - sizes * mean, total - sizes)
    error = np.sqrt((moves**2).sum(0) * divide(present - 1.0, present))
    return _Columns(divide(sums, sizes), mean, error, count_effective(sizes))


def _measure_crowding(means: Floats, scale: Scale | None) -> Floats:
    """2 x columns, from 0 to 1: how close the means are to the top of the scale, and to its bottom."""
    if scale is None:
        return np.zeros((2, len(means)))
    gaps = np.array([scale[1] - means, means - scale[0]]) / (scale[1] - scale[0])
    return np.asarray((1 - gaps / _NEAR).clip(0, 1))


def _find_ends(columns: _Columns, usual: Floats, scale: Scale, crowding: Floats, alpha: float) -> Floats:
    """`usual` is the value on which scores may pile up: their median, or no difference."""
    from scipy.special import stdtrit

    mean, ways, limits = columns.mean, np.array([[-1], [1]]), np.array(scale, dtype=float)[:, None]
    radius = np.fmax.reduce(np.abs(columns.group_means - usual))
    piled = columns.share_at(usual)
    doubt = np.maximum(crowding, np.maximum(piled**4, (_FEW / columns.count).clip(max=1) ** 5))
    reaches = [
        np.maximum(piled, columns.share_at(columns.median)) * (radius + (ways * (usual - mean)).clip(0)),
        doubt * ways * (limits - mean),
        _TAIL * ways * columns.tail,
    ]
    imagined = (mean + ways * np.max(reaches, axis=0)).clip(*scale)
    bound = ways * (_find_quantile(columns, imagined, (1 + ways * (1 - alpha)) / 2) - mean)
    # With the imagined group at the end of the scale, its bound holds for any scores and needs no help.
    student = columns.error * stdtrit((columns.count - 1).clip(1), 1 - alpha / 2) * (np.abs(imagined - limits) > 1e-9)
    widths = np.minimum(np.maximum(bound, student), ways * (limits - mean)).clip(0)
    return np.asarray((mean + ways * widths).T)


def _find_quantile(columns: _Columns, imagined: Floats, level: Floats) -> Floats:
    """Of the Bayesian bootstrap's mean with one more group, by the beta distribution of that mean and variance."""
    from scipy.special import betaincinv

    count = columns.count
    least = np.minimum(np.fmin.reduce(columns.group_means), imagined)
    span = (np.maximum(np.fmax.reduce(columns.group_means), imagined) - least).clip(1e-12)
    squares = columns.error**2 * count * (count - 1) + (imagined - columns.mean) ** 2 * count / (count + 1)
    variance = (squares / ((count + 1) * (count + 2)) / span**2).clip(1e-12)
    place = (((count * columns.mean + imagined) / (count + 1) - least) / span).clip(1e-12, 1 - 1e-12)
    size = (place * (1 - place) / variance - 1).clip(1e-3)
    return np.asarray(least + span * betaincinv(place * size, (1 - place) * size, level))
