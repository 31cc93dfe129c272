"""How far two sets of scores agree. What is undefined is NaN."""

from math import erfc, exp, lgamma, sqrt

import numpy as np

from rejudge.stats.resampling import RESAMPLES, Floats, divide


def kendall_tau(one: Floats, other: Floats) -> Floats:
    """Tau-b of each column, over the rows that both have. Undefined where either side is constant."""
    first, second = (np.sign((side[:, None] - side[None, :]).round(9)) for side in (one, other))
    shared = ~np.isnan(first + second)
    first, second = np.where(shared, first, 0), np.where(shared, second, 0)
    return divide((first * second).sum((0, 1)), np.sqrt((first**2).sum((0, 1)) * (second**2).sum((0, 1))))


def spearman(one: Floats, other: Floats) -> float:
    """Rank correlation over the entries that both have, ties taking their mean rank."""
    shared = ~np.isnan(one + other)
    first, second = (_centre_ranks(side[shared]) for side in (one, other))
    return float(divide(first @ second, np.sqrt((first @ first) * (second @ second))))


def _centre_ranks(values: Floats) -> Floats:
    _, inverse, counts = np.unique(values.round(9), return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[inverse] - len(values) / 2)


def count_confusion(one: Floats, other: Floats, levels: Floats) -> Floats:
    """A square table over `levels`, with one more row and column for anything else, such as an unparsed reply."""
    size, matches = len(levels) + 1, np.array([one, other])[:, :, None] == levels
    rows, columns = np.where(matches.any(2), matches.argmax(2), size - 1)
    return np.bincount(rows * size + columns, minlength=size * size).reshape(size, size).astype(float)


def kappa(tables: Floats, costs: Floats | None = None) -> Floats:
    """Cohen's kappa of one or many confusion tables; weighted if each cell is given its cost of disagreement.

    Undefined where chance alone would agree always.
    """
    costs = 1 - np.eye(tables.shape[-1]) if costs is None else costs
    expected = tables.sum(-1)[..., :, None] * tables.sum(-2)[..., None, :]
    return 1 - divide((tables * costs).sum((-1, -2)) * tables.sum((-1, -2)), (expected * costs).sum((-1, -2)))


def resample_kappa(table: Floats) -> Floats:
    """Kappa on seeded resamples of a table whose entries are independent."""
    used = np.flatnonzero(table.sum(0) + table.sum(1))
    cells = table[np.ix_(used, used)].ravel()
    drawn = np.random.RandomState(0).multinomial(round(cells.sum()), cells / cells.sum(), RESAMPLES)
    return kappa(drawn.reshape(-1, len(used), len(used)).astype(float))


def find_p_of_gains(gains: Floats) -> float:
    """The one-sided chance that independent gains, each 0 on average, sum to as much as these.

    The sum is scaled by the gains' own size, as in a test of random signs. So a few groups, or a few lucky items
    among many ties, prove nothing, though they would give a resampled interval that lies above 0.
    """
    size = sqrt(gains @ gains)
    return erfc(gains.sum() / size / sqrt(2)) / 2 if size > 1e-9 else 1.0


def find_p_of_confusion(table: Floats) -> float:
    """The one-sided chance of such agreement on some level if one side were shuffled (Fisher's exact test).

    The last row and column hold what is no level. Resampling cannot tell that a rare level was hit by luck.
    """
    total, chances = round(table.sum()), []
    for level in range(len(table) - 1):
        given, labelled, both = (
            round(count) for count in (table[level].sum(), table[:, level].sum(), table[level, level])
        )
        if given and labelled:
            ways = (
                _log_choose(labelled, hits) + _log_choose(total - labelled, given - hits)
                for hits in range(both, min(given, labelled) + 1)
            )
            chances.append(sum(exp(log - _log_choose(total, given)) for log in ways))
    # Two levels make one and the same test, unless some reply is no level.
    tests = 1 if len(table) == 3 and not table[-1].any() else len(chances)
    return min(min(chances) * tests, 1.0) if chances else 1.0


def _log_choose(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
