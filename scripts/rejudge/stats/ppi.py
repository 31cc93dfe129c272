"""Prediction-powered inference: people's labels on a random sample correct a judge's scores on all items."""

import numpy as np

from rejudge.stats.resampling import Floats, Ints, find_standard_error, t_quantile


def correct_scores(judged: Floats, labelled: Floats) -> Floats:
    """Per-item values whose mean is the PPI++ estimate (Angelopoulos, Duchi and Zrnic 2023).

    `labelled` is NaN outside the sample. The judge's weight is tuned for the least variance, within 0 to 1;
    at 0 this is the people's own mean. Each value is the estimate plus the item's influence on it, so methods
    that flip or resample items apply to them.
    """
    inside = ~np.isnan(labelled)
    people, seen, unseen = labelled[inside], judged[inside], judged[~inside]
    weight = 0.0
    if len(unseen) and (variance := judged.var(ddof=1)) > 1e-12:
        covariance = np.mean((people - people.mean()) * (seen - seen.mean()))
        weight = float(np.clip(covariance / ((1 + len(seen) / len(unseen)) * variance), 0, 1))
    values = np.zeros(len(judged))
    estimate = 0.0
    for part, terms in ((inside, people - weight * seen), (~inside, weight * unseen)):
        if len(terms):
            estimate += terms.mean()
            values[part] = (terms - terms.mean()) * len(judged) / len(terms)
    return values + estimate


def estimate_corrected(judged: Floats, labelled: Floats, groups: Ints) -> tuple[float, list[float]]:
    """The estimate and its 95% interval: the method's normal one, widened by Student's t for a small sample."""
    values = correct_scores(judged, labelled)
    error, _ = find_standard_error(values, groups)
    rated = len(np.unique(groups[~np.isnan(labelled)]))
    margin = error * np.sqrt(rated / (rated - 1)) * t_quantile(0.975, rated) if rated > 1 else np.nan
    mean = float(values.mean())
    return mean, [mean - margin, mean + margin]
