"""Bradley-Terry strengths by Hunter's MM algorithm (Annals of Statistics, 2004)."""

from dataclasses import dataclass

import numpy as np

from rejudge.stats.resampling import CHUNK, Bools, Floats, Ints, find_interval, resample_sums, sum_by_group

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
    """Fit items x winner x loser counts, a tie being half a win each way. All arms must be connected by games.

    The fit is the plain maximum likelihood wherever that exists. Where some arms never lost to the rest,
    or never beat them, it does not, and one tie is added to each pair that met.
    """
    arms = wins.shape[1]
    rows = sum_by_group(wins, groups)
    total = rows.sum(0)
    prior = _PRIOR * (total + total.T > 0)
    components = find_components(total > 0)
    bounded = len(components) == 1
    values = _maximise((total if bounded else total + prior)[None], np.zeros(arms), 1e-11)[0]
    drawn = resample_sums(rows.reshape(len(rows), -1), resamples).reshape(-1, arms, arms)
    samples = []
    for tables in np.array_split(drawn, min(resamples, 1 + 50 * drawn.size // CHUNK)):  # small enough for the cache
        # A resample that lost an arm's few wins must not come out above the data, so its prior is far smaller.
        tables[~(_is_strongly_connected(tables > 0) & bounded)] += prior * (0.2 / (arms - 1) if bounded else 1)
        samples.append(_maximise(tables, values, 1e-6))
    unbounded = np.ones(arms, dtype=bool)
    if bounded or len(components[0]) > len(components[1]):
        unbounded[components[0]] = False
    return Strengths(values, find_interval(np.concatenate(samples), len(rows)), unbounded)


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
