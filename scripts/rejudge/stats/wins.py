"""Who beat whom on which item. Only games that were played are held, so memory follows the verdicts."""

from dataclasses import dataclass

import numpy as np

from rejudge.stats.resampling import Bools, Floats, Ints, divide


@dataclass(frozen=True)
class Wins:
    """Parallel arrays, with an entry for each win. A tie is half a win each way. Repeated entries add up."""

    item: Ints
    winner: Ints
    loser: Ints
    share: Floats
    items: int
    arms: int

    def total(self) -> Floats:
        """Winner x loser, summed over the items."""
        return sum_into((self.arms, self.arms), self.winner, self.loser, self.share)


def sum_into(shape: tuple[int, int], rows: Ints, columns: Ints, amounts: Floats | Bools) -> Floats:
    cells = rows.astype(np.intp) * shape[1] + columns
    return np.bincount(cells, amounts, shape[0] * shape[1]).astype(float).reshape(shape)


def adjust_wins(wins: Wins) -> Floats:
    """Items x arms, whose means are each arm's mean win rate against each opponent.

    An arm's raw share on an item depends on which opponents it drew. These values (the estimate plus each item's
    influence on it) do not, so every method that resamples or flips items applies to them unchanged. With all pairs
    on all items they equal the raw shares.
    """
    won = wins.total()
    played = won + won.T
    rates = np.nan_to_num(divide(won, played))
    # Residuals about a rate fitted from few games are too small by (n - 1) / n.
    weights = np.nan_to_num(divide(np.full_like(played, wins.items * (wins.items - 1)), played * (played - 1)))
    return divide(rates.sum(1) + _sum_surprises(wins, weights.clip(0) ** 0.5 * (1 - rates)), (played > 0).sum(1))


def find_offsets(wins: Wins) -> Floats:
    """What to add to `adjust_wins` so that each game counts from an even chance, not from the pair's fitted rate.

    The means stay. A sign-flip test needs this: a pair that met twice and went the same way has no residual, so
    luck would pass for certainty, and equal arms would be separated in up to half of all passes.
    """
    won = wins.total()
    played = won + won.T
    surprises = _sum_surprises(wins, np.nan_to_num(divide(np.full_like(played, wins.items / 2), played)))
    return np.nan_to_num(0.5 + divide(surprises, (played > 0).sum(1)) - adjust_wins(wins))


def _sum_surprises(wins: Wins, worth: Floats) -> Floats:
    """Items x arms: each win adds its `worth`, of winner x loser, to the winner and takes it from the loser."""
    amounts, shape = wins.share * worth[wins.winner, wins.loser], (wins.items, wins.arms)
    return sum_into(shape, wins.item, wins.winner, amounts) - sum_into(shape, wins.item, wins.loser, amounts)


def count_meetings(wins: Wins) -> tuple[Floats, Floats]:
    """Arm x arm: the items on which the first won more of their games, and those on which they won as many.

    Two arms that played no game on an item, as two losers of a pick, did not meet there.
    """
    first, second = np.minimum(wins.winner, wins.loser), np.maximum(wins.winner, wins.loser)
    shape = (wins.arms, wins.arms)
    keys = np.ravel_multi_index((wins.item, first, second), (wins.items, *shape))
    meetings, inverse = np.unique(keys, return_inverse=True)
    leads = np.bincount(inverse, np.where(wins.winner == first, wins.share, -wins.share))
    _, one, other = np.unravel_index(meetings, (wins.items, *shape))
    level = sum_into(shape, one, other, np.abs(leads) <= 1e-9)
    ahead = sum_into(shape, one, other, leads > 1e-9) + sum_into(shape, other, one, leads < -1e-9)
    return ahead, level + level.T
