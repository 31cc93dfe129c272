"""Prediction-powered inference: people's labels on a random sample correct a judge's scores on all items.

This is PPI++ (Angelopoulos, Duchi and Zrnic 2023). `labelled` is NaN outside the sample. The judge's weight is
tuned for the least variance, within 0 to 1; at 0 the estimate is the people's own mean. `errors` is what each item
adds to an estimate's error in another way, as through the raters' fitted levels.
"""

from dataclasses import dataclass

import numpy as np

from rejudge.stats.ranks import find_ranks
from rejudge.stats.resampling import Floats, Ints, bound_unvaried, find_standard_error, t_quantile
from rejudge.stats.sample import Sample


@dataclass(frozen=True)
class CorrectedMeans:
    means: Floats
    ends: Floats  # arms x 2
    ranks: Ints  # arms x 2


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


def correct_mean(
    judged: Floats, labelled: Floats, groups: Ints, scale: tuple[float, float], errors: Floats | float = 0
) -> tuple[float, Floats]:
    """The estimate and its 95% interval, both within the scale.

    The interval is the method's normal one, widened by Student's t for a small sample. That is too short on the
    side away from a near end of the scale, and where the few rated items happen to agree with the judge. So it also
    takes in Wilson's interval for a share of the same precision, and the items that a sample this small could miss.
    """
    mean, influence = _estimate(judged, labelled)
    mean, (low, high) = float(np.clip(mean, *scale)), scale
    rated = len(np.unique(groups[~np.isnan(labelled)]))
    error = find_standard_error(influence + errors * len(judged), groups)[0] * np.sqrt(rated / (rated - 1))
    margin, room = error * t_quantile(0.975, rated), (mean - low) * (high - mean)
    varies = np.nanmax(labelled) - np.nanmin(labelled) > 1e-9
    ends = [mean - margin, mean + margin, *bound_unvaried(mean, rated * (2 if varies else 1), scale)]
    if room > 1e-12:
        ratio = margin**2 / room
        ends += list(np.roots([1 + ratio, -2 * mean - ratio * (low + high), mean**2 + ratio * low * high]).real)
    return mean, np.clip([min(ends), max(ends)], low, high)


def rank_corrected(
    judged: Floats, labelled: Floats, groups: Ints, errors: Floats | float = 0, slack: Floats | None = None
) -> Ints:
    """Rank ranges of the corrected means of items x arms. They hold with each mean moved by its `slack`, down or up.

    An arm's lead is put on its labelled items, where its uncertainty comes from, so that flipping signs
    reflects how few they are.
    """
    means, influences = zip(*map(_estimate, judged.T, labelled.T), strict=True)
    inside = ~np.isnan(labelled)
    spread = inside / inside.mean(0)
    values = np.array(influences).T + errors * len(judged) + (means - np.mean(means)) * spread
    low, high = (None, None) if slack is None else (values + moves * spread for moves in slack.T)
    return find_ranks(Sample(values, groups, low=low, high=high)).ranges


def correct_means(
    judged: Floats, labelled: Floats, groups: Ints, scale: tuple[float, float], errors: Floats, blank: Floats
) -> CorrectedMeans:
    """Of items x arms. `blank` is the share of each arm's sample that has no label, which could have been any."""
    columns = zip(judged.T, labelled.T, errors.T, strict=True)
    found = [correct_mean(own, labels, groups, scale, error) for own, labels, error in columns]
    means, ends = (np.array(part) for part in zip(*found, strict=True))
    slack = blank[:, None] * (np.array(scale) - means[:, None])
    return CorrectedMeans(means, (ends + slack).clip(*scale), rank_corrected(judged, labelled, groups, errors, slack))
