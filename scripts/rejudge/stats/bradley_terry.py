"""Bradley-Terry strengths by Hunter's MM algorithm (Annals of Statistics, 2004)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rejudge.stats.intervals import estimate_means
from rejudge.stats.resampling import CHUNK, Bools, Floats, Ints, draw_weights, find_interval
from rejudge.stats.wins import Wins, sum_into

_PRIOR = 0.5  # one imagined tie for each pair that met


@dataclass(frozen=True)
class Strengths:
    values: Floats  # natural log, mean zero
    ends: Floats  # infinite where the data set no bound
    unbounded: Bools  # arms whose strength would be infinite without the prior


def find_reach(linked: Bools) -> Bools:
    reach = linked | np.eye(len(linked), dtype=bool)
    for _ in range(len(linked).bit_length()):
        reach = reach.astype(float) @ reach.astype(float) > 0
    return reach


def find_components(linked: Bools) -> list[list[int]]:
    """The sets of arms that reach each other along `linked`, largest first."""
    reach = find_reach(linked)
    components = {tuple(np.flatnonzero(row).tolist()) for row in reach & reach.T}
    return [list(arms) for arms in sorted(components, key=lambda arms: (-len(arms), arms))]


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
    resampled = find_interval(np.concatenate(samples), len(played))
    counted = values[:, None] + _bound_by_counts(wins, groups, prior * (not bounded), unbounded)
    ends = np.stack([np.minimum(resampled, counted)[:, 0], np.maximum(resampled, counted)[:, 1]], axis=1)
    return Strengths(values, ends, unbounded)


def _bound_by_counts(wins: Wins, groups: Ints, prior: Floats, unbounded: Bools) -> Floats:
    """Arms x 2: how far a strength moves if the arm's wins, or its losses, are at an end of their own interval.

    Resampling cannot find wins that an arm never had, so alone it gives the rarest winners the narrowest intervals.
    An unbounded arm is placed only by its games outside its own component. Its lower end is open unless a chain of
    wins leads from it to a bounded arm, and its upper end unless one leads the other way. If no arm is bounded, an
    end is open where another component lies on the opposite side.
    """
    reach = find_reach(wins.total() > 0)
    places = ~unbounded[:, None] | ~(reach & reach.T)  # arm x opponent
    shape, sides = (wins.items, wins.arms), ((wins.winner, wins.loser), (wins.loser, wins.winner))
    counts = [sum_into(shape, wins.item, own, wins.share * places[own, other]) for own, other in sides]
    played = np.unique(wins.item)
    moves = []
    for table in counts:
        mean, ends = estimate_means(table[played], groups[played], (0, float(np.add(*counts).max())))
        fitted = mean + (prior * places).sum(1) / len(played)
        with np.errstate(divide="ignore"):
            moves.append(np.log(ends / fitted[:, None]))
    won, lost = moves
    ends = np.stack([np.minimum(won[:, 0], -lost[:, 1]), np.maximum(won[:, 1], -lost[:, 0])], axis=1)
    if not unbounded.all():
        ends[~reach[:, ~unbounded].any(1), 0], ends[~reach[~unbounded].any(0), 1] = -np.inf, np.inf
    else:
        ends[(reach.T & ~reach).any(1), 0], ends[(reach & ~reach.T).any(1), 1] = -np.inf, np.inf
    return np.asarray(ends * (1 - 1 / wins.arms))  # the mean of the strengths moves with it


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
