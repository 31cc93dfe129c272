"""Does the order in which outputs are shown move a judge's verdicts by more than its own noise?"""

import numpy as np

from rejudge.stats.resampling import Floats

_SHUFFLES = 1999


def weigh_lead(lead: float, variance: float) -> float:
    """The two-sided p-value of a seat's summed lead, given its variance if the seats were dealt again at random."""
    from scipy.special import ndtr

    return float(2 * ndtr(-abs(lead) / np.sqrt(variance))) if variance > 1e-12 else 1.0


def weigh_excess(reordered: Floats, repeated: Floats) -> float:
    """The one-sided p-value that items change more when reordered than when repeated, by shuffling the two."""
    pooled = np.concatenate([reordered, repeated])
    random = np.random.RandomState(0)
    sums = np.array([random.permutation(pooled)[: len(reordered)].sum() for _ in range(_SHUFFLES)])
    return float(1 + (sums >= reordered.sum() - 1e-9).sum()) / (_SHUFFLES + 1)
