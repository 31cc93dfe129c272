"""Prediction-powered inference: people's labels on a random sample correct a judge's scores on all items.

This is PPI++ (Angelopoulos, Duchi and Zrnic 2023). `labelled` is NaN outside the sample. The judge's weight is
tuned for the least variance, within 0 to 1; at 0 the estimate is the people's own mean.
"""

import numpy as np

from rejudge.stats.ranks import find_rank_ranges
from rejudge.stats.resampling import Floats, Ints, bound_unvaried, find_standard_error, t_quantile


def _estimate(judged: Floats, labelled: Floats) -> tuple[float, Floats]:
    """The estimate, and each item's influence on it."""
    inside = ~np.isnan(labelled)
    people, seen, unseen = labelled[inside], judged[inside], judged[~inside]
    weight = 0.0
    if len(unseen) and (variance := judged.var(ddof=1)) > 1e-12:
        covariance = np.mean((people - people.mean()) * (seen - seen.mean()))
        weight = float(np.clip(covariance / ((1 + len(seen) / len(unseen)) * variance), 0, 1))
    estimate, influence = 0.0, np.zeros(len(judged))
    for part, terms in ((inside, people - weight * seen), (~inside, weight * unseen)):
        if len(terms):
            estimate += float(terms.mean())
            influence[part] = (terms - terms.mean()) * len(judged) / len(terms)
    return estimate, influence


def correct_mean(judged: Floats, labelled: Floats, groups: Ints, scale: tuple[float, float]) -> tuple[float, Floats]:
    """The estimate and its 95% interval: the method's normal one, widened by Student's t for a small sample."""
    mean, influence = _estimate(judged, labelled)
    rated = len(np.unique(groups[~np.isnan(labelled)]))
    if np.nanmax(labelled) - np.nanmin(labelled) < 1e-9:
        return mean, bound_unvaried(mean, rated, scale)
    error = find_standard_error(influence, groups)[0] * np.sqrt(rated / (rated - 1))
    return mean, mean + np.array([-1, 1]) * error * t_quantile(0.975, rated)


def rank_corrected(judged: Floats, labelled: Floats, groups: Ints) -> Ints:
    """Rank ranges of the corrected means of items x arms.

    An arm's lead is put on its labelled items, where its uncertainty comes from, so that flipping signs
    reflects how few they are.
    """
    means, influences = zip(*map(_estimate, judged.T, labelled.T), strict=True)
    inside = ~np.isnan(labelled)
    return find_rank_ranges(np.array(influences).T + (means - np.mean(means)) * inside / inside.mean(0), groups)
