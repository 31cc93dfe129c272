"""Scores with the effect of length taken out."""

from dataclasses import dataclass

import numpy as np

from rejudge.stats.intervals import Scale, estimate_means
from rejudge.stats.resampling import Floats, Ints, mean_present


@dataclass(frozen=True)
class LengthControl:
    slope: float  # score gained per doubling of length; NaN if lengths never vary within an arm
    means: Floats  # NaN for an arm that is not identifiable
    ends: Floats


def control_for_length(values: Floats, lengths: Floats, groups: Ints, scale: Scale | None = None) -> LengthControl:
    """Each arm's mean if its outputs had the typical length of their item.

    Least squares of score on item, arm and log length, over the items that every arm has. An arm is not
    identifiable if the typical length lies outside the middle 90% of its own: its figure would be an
    extrapolation. Intervals include the slope's uncertainty.
    """
    complete = ~np.isnan(values + lengths).any(1)
    values, logs, groups = values[complete], np.log2(1 + lengths[complete]), groups[complete]
    arms = values.shape[1]
    if len(values) < 3 or (spread := ((varying := _remove_effects(logs)) ** 2).sum()) < 1e-9:
        return LengthControl(np.nan, np.full(arms, np.nan), np.full((arms, 2), np.nan))
    slope = (varying * values).sum() / spread
    influence = len(values) * (varying * (_remove_effects(values) - slope * varying)).sum(1) / spread
    relative = logs - logs.mean(1, keepdims=True)
    relative -= np.median(relative)
    controlled = values - slope * relative - np.outer(influence, mean_present(relative))
    means, ends = estimate_means(controlled, groups, scale)
    low, high = np.quantile(relative, [0.05, 0.95], axis=0)
    apart = (low > 1e-9) | (high < -1e-9)
    means[apart], ends[apart] = np.nan, np.nan
    return LengthControl(float(slope), means, ends)


def _remove_effects(table: Floats) -> Floats:
    return np.asarray(table - table.mean(0) - table.mean(1, keepdims=True) + table.mean())
