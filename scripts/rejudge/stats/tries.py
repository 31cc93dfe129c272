"""Several tries of one item."""

import numpy as np

from rejudge.stats.resampling import Floats


def estimate_passes(passed: Floats, tries: Floats) -> tuple[Floats, Floats]:
    """Items x k: the unbiased chance that at least one, and that all, of k tries pass (Chen et al. 2021).

    k runs from 1 to the fewest tries that an item has. Each chance is that of drawing k of the item's own tries.
    """
    drawn = np.arange(int(tries.min()))
    left = tries[:, None] - drawn
    none, every = (((count[:, None] - drawn).clip(0) / left).cumprod(1) for count in (tries - passed, passed))
    return 1 - none, every
