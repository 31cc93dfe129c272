"""Bradley-Terry strengths by Hunter's MM algorithm (Annals of Statistics, 2004)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rejudge.stats.resampling import CHUNK, Bools, Floats, Ints, draw_weights, find_interval
from rejudge.stats.wins import Wins

_PRIOR = 0.5  # one imagined tie for each pair that met


@dataclass(frozen=True)
class Strengths:
    values: Floats  # natural log, mean zero
    ends: Floats
    unbounded: Bools  # arms whose strength would be infinite without the prior


def find_components(linked: Bools) -> list[list[int]]:
    """The sets of arms that reach each other along `linked`, largest first."""
    reach = linked | np.eye(len(linked), dtype=bool)
    for _ in range(len(linked).bit_length()):
        reach = reach.astype(float) @ reach.astype(float) > 0
    components = {tuple(np.flatnonzero(row).tolist()) for row in reach & reach.T}
    return [list(arms) for arms in sorted(components, key=lambda arms: (-len(arms), arms))]


def fit_strengths(wins: Floats, groups: Ints, resamples: int = 1000) -> Strengths:
    item, winner, loser = np.nonzero(wins)
    return estimate_strengths(Wins(item, winner, loser, wins[item, winner, loser], *wins.shape[:2]), groups, resamples)


def estimate_strengths(wins: Wins, groups: Ints, resamples: int = 1000) -> Strengths:
    """All arms must be connected by games. `groups` has an entry for every item, played or not.

    The fit is the plain maximum likelihood wherever that exists. Where some arms never lost to the rest,
    or never beat them, it does not, and one tie is added to each pair that met.
    """
    arms, total = wins.arms, wins.total()
    prior = _PRIOR * (total + total.T > 0)
    components = find_components(total > 0)
    bounded = len(components) == 1
    values = _maximise((total if bounded else total + prior)[None], np.zeros(arms), 1e-11)[0]
    played, rows = np.unique(groups[wins.item], return_inverse=True)
    samples = []
    for tables in _resample_tables(wins, rows, len(played), resamples):
        # A resample that lost an arm's few wins must not come out above the data, so its prior is far smaller.
        tables[~(_is_strongly_connected(tables > 0) & bounded)] += prior * (0.2 / (arms - 1) if bounded else 1)
        samples.append(_maximise(tables, values, 1e-6))
    unbounded = np.ones(arms, dtype=bool)
    if bounded or len(components[0]) > len(components[1]):
        unbounded[components[0]] = False
    return Strengths(values, find_interval(np.concatenate(samples), len(played)), unbounded)


def _resample_tables(wins: Wins, rows: Ints, count: int, resamples: int) -> Iterator[Floats]:
    """Resamples x winner x loser, few enough at a time for the cache. `rows` numbers the group of each win."""
    from scipy.sparse import csr_array

    cells = wins.arms**2
    by_group = csr_array((wins.share, (wins.winner.astype(np.intp) * wins.arms + wins.loser, rows)), (cells, count))
    for weights in draw_weights(count, resamples, step=max(1, CHUNK // 50 // cells)):
        yield np.ascontiguousarray((by_group @ weights.T).T).reshape(-1, wins.arms, wins.arms)


def _is_strongly_connected(beat: Bools) -> Bools:
    connected = np.ones(len(beat), dtype=bool)
    for edges in (beat, beat.transpose(0, 2, 1)):
        reached = np.zeros(beat.shape[:2], dtype=bool)
        reached[:, 0] = True
        while ((further := reached | (edges & reached[:, None, :]).any(2)) != reached).any():
            reached = further
        connected &= reached.all(1)
    return connected


def _maximise(tables: Floats, start: Floats, tolerance: float) -> Floats:
    """MM on many tables at once. Lopsided data makes plain MM crawl, so steps are extrapolated (SQUAREM)."""
    games, won = tables + tables.transpose(0, 2, 1), tables.sum(2)
    fitted = np.tile(start, (len(tables), 1))
    active = np.arange(len(tables))

    def step(log: Floats) -> Floats:
        strength = np.exp(log)
        new: Floats = np.log(won / (games / (strength[:, :, None] + strength[:, None, :])).sum(2))
        return np.asarray(new - new.mean(1, keepdims=True))

    for _ in range(20_000):
        now = fitted[active]
        move = (once := step(now)) - now
        bend = step(once) - once - move
        stride = np.sqrt((move**2).sum(1) / ((bend**2).sum(1) + 1e-300)).clip(1, 1000)[:, None]
        leap = 2 * stride * move + stride**2 * bend
        fitted[active] = step(now + leap / np.abs(leap).max(1, keepdims=True).clip(1))
        moving = np.abs(move).max(1) > tolerance
        if not moving.any():
            break
        active, games, won = active[moving], games[moving], won[moving]
    return fitted
