"""May one arm replace another, and which arm is best? Both may be asked before all the items are judged.

`sample` holds the items of the look at hand, and `looks` the sizes of all looks, from `plan_looks`. Without `looks`
the sample is all there is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, log2

import numpy as np

from rejudge.stats.intervals import ALPHA
from rejudge.stats.looks import spend_error
from rejudge.stats.resampling import Floats, Ints, mean_present
from rejudge.stats.sample import Sample

BETTER, NOT_WORSE, WORSE, UNDECIDED = "better", "not worse", "worse", "undecided"
_FOR_POWER = 1.43  # (1.96 + 0.84) / 1.96: a gap this many half-widths wide is found 80% of the time


@dataclass(frozen=True)
class Decision:
    finding: str
    difference: float  # on the items that both arms have; NaN if there are none
    ci: tuple[float, float]  # it allows for the other looks and for the missing scores; NaN under two groups
    n: int  # the items that both arms have
    stop: bool  # no further look is needed, or there is none
    depends_on_missing: bool  # the scores at hand would give another finding
    more_items: int | None  # if undecided: about how many more would decide it, if any number would


def decide(sample: Sample, one: int, other: int, margin: float | None = None, looks: Sequence[int] = ()) -> Decision:
    """Is `one` better than `other`, or at least not worse by `margin`?"""
    alpha = _find_level(sample, looks, ALPHA)
    pair = sample.pair(np.array([one]), np.array([other]))
    means, seen = pair.estimate(alpha)
    low, high = _bound(sample, one, other, alpha)
    finding, is_last = _name(low, high, margin), not looks or len(sample.values) == looks[-1]
    # An arm that is a little worse may yet prove to be within the margin, which is the finding that would count.
    stop = is_last or (finding != UNDECIDED and not (finding == WORSE and margin and high >= -margin))
    return Decision(
        finding,
        float(means[0]),
        (low, high),
        int((~np.isnan(pair.one - pair.other)).sum()),
        stop,
        finding != _name(seen[0, 0], seen[0, 1], margin),
        _count_more(sample, one, other, margin or 0, alpha) if finding == UNDECIDED and is_last else None,
    )


def drop_beaten(sample: Sample, alive: Sequence[int], looks: Sequence[int] = ()) -> list[int]:
    """Those of the `alive` columns that the leader has not beaten, best first. Keep the dropped ones in `sample`.

    The best arm is lost only if some rival seems to beat it, so the error is shared among all the rivals that it
    started with, and it survives at least 95% of the time.
    """
    means = np.nan_to_num(mean_present(sample.values), nan=-np.inf)
    leader, *rivals = sorted(alive, key=lambda arm: (-means[arm], arm))
    if not rivals:
        return [leader]
    alpha = _find_level(sample, looks, min(ALPHA, 2 * ALPHA / (sample.values.shape[1] - 1)))
    least = _bound_below(sample, np.full(len(rivals), leader), np.array(rivals), alpha)
    return [leader, *(rival for rival, lead in zip(rivals, least, strict=True) if not lead > 0)]


def _find_level(sample: Sample, looks: Sequence[int], alpha: float) -> float:
    return spend_error(tuple(looks), alpha)[list(looks).index(len(sample.values))] if looks else alpha


def _bound_below(sample: Sample, one: Ints, other: Ints, alpha: float) -> Floats:
    cases = (False,) if sample.is_complete else (False, True)
    return np.asarray(np.min([sample.pair(one, other, worst=worst).estimate(alpha)[1][:, 0] for worst in cases], 0))


def _bound(sample: Sample, one: int, other: int, alpha: float) -> tuple[float, float]:
    ours, theirs = _bound_below(sample, np.array([one, other]), np.array([other, one]), alpha)
    return float(ours), 0 - float(theirs)


def _name(low: float, high: float, margin: float | None) -> str:
    if low > 0:
        return BETTER
    if margin is not None and low > -margin:
        return NOT_WORSE
    return WORSE if high < 0 else UNDECIDED


def _count_more(sample: Sample, one: int, other: int, margin: float, alpha: float) -> int | None:
    """If further items are like these. The interval closes in on its limits with the root of their number, or, where
    the arms nearly always score alike, with the number itself; the same items taken twice tell which."""
    items = len(sample.values)
    pair = sample.take(arms=[one, other])
    twice = pair.take(np.tile(np.arange(items), 2))
    twice = replace(twice, groups=np.concatenate([pair.groups, pair.groups + pair.groups.max(initial=0) + 1]))
    least, most = pair.pair(np.array([0, 1]), np.array([1, 0]), worst=True).estimate()[0] * [1, -1]
    (low, high), (low_twice, high_twice) = _bound(pair, 0, 1, alpha), _bound(twice, 0, 1, alpha)
    ways = [(least + margin, least - low, least - low_twice), (-most, high - most, high_twice - most)]
    factors = []
    for gap, width, width_twice in ways:
        if gap > 1e-6 and width > 0 and width_twice > 0:
            rate = min(max(log2(width / width_twice), 0.5), 1)
            factors.append((_FOR_POWER * width / gap) ** (1 / rate))
    return max(1, ceil(items * (min(factors) - 1))) if factors else None
