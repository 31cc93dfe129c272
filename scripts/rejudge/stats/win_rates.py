"""Win rates when each pair is judged on only some of the items."""

import numpy as np

from rejudge.stats.resampling import Floats, divide


def adjust_for_opponents(wins: Floats) -> Floats:
    """Per-item values whose mean is each arm's mean win rate against each opponent.

    From items x winner x loser counts. An arm's raw share on an item depends on which opponents it drew.
    These values (the estimate plus each item's influence on it) do not, so every method that resamples or
    flips items applies to them unchanged. With all pairs on all items they equal the raw shares.
    """
    games = wins + wins.transpose(0, 2, 1)
    played, items = games.sum(0), len(wins)
    rates = np.nan_to_num(divide(wins.sum(0), played))
    opponents = (played > 0).sum(1)
    # Residuals about a rate fitted from few games are too small by (n - 1) / n.
    weights = np.nan_to_num(divide(np.full_like(played, items * (items - 1)), played * (played - 1))).clip(0) ** 0.5
    return divide(rates.sum(1) + ((wins - games * rates) * weights).sum(2), opponents)
