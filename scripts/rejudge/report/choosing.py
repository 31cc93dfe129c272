"""Which items come first in a report that cannot hold them all."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from rejudge.stats.resampling import Floats, mean_present

_RIVALS = 3  # the leader against these is what readers open first


def order_items(item_ids: Sequence[str], values: Floats, spreads: Floats, named: Iterable[Sequence[str]]) -> list[int]:
    """`values` are items x arms, best arm first. Each list in `named` holds items that a finding refers to.

    Every finding has its own ranking of the items, and they take turns, the more prominent first.
    """
    places = {item_id: place for place, item_id in enumerate(item_ids)}
    lists = [[places[item_id] for item_id in ids if item_id in places] for ids in named]
    for weight in _weigh(values, spreads):
        weight = np.nan_to_num(weight).round(9)
        lists.append(np.argsort(-weight, kind="stable")[: np.count_nonzero(weight > 0)].tolist())
    turns = np.full(len(item_ids), np.inf)
    for number, listed in enumerate(lists):
        np.minimum.at(turns, np.array(listed, dtype=np.intp), np.arange(len(listed)) * len(lists) + number)
    return list(np.argsort(turns, kind="stable").tolist())


def _weigh(values: Floats, spreads: Floats) -> Iterator[Floats]:
    arms = values.shape[1]
    for rival in range(1, min(1 + _RIVALS, arms)):
        yield from (values[:, 0] - values[:, rival], values[:, rival] - values[:, 0])
    yield spreads
    for arm in range(arms):  # where it does worst, and where it falls furthest behind the arm above it
        yield mean_present(values[:, arm]) - values[:, arm]
        if arm > 1:
            yield values[:, arm - 1] - values[:, arm]
