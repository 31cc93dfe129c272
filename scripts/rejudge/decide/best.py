"""Finding the best arm: after each look, the arms that the leader has beaten are judged no further."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rejudge.decide.looks import order_looks
from rejudge.plan.passes import Pass
from rejudge.score.groups import name_groups
from rejudge.score.judgements import Judgements
from rejudge.score.scoring import score_arms
from rejudge.stats.decisions import drop_beaten
from rejudge.stats.resampling import index_groups, mean_present
from rejudge.stats.sample import Sample


@dataclass(frozen=True)
class OutputCount:
    judged: int
    total: int


@dataclass(frozen=True)
class Contender:
    mean: float  # on the items that it was judged on, and where outputs compete, among the arms that were left
    items: int


@dataclass(frozen=True)
class Best:
    best: str
    survivors: Sequence[str]  # best first: those that it is not shown to beat
    outputs: OutputCount
    arms: Mapping[str, Contender]


def find_best(plan: Pass, judge: Callable[[Sequence[str], Sequence[int]], Judgements]) -> Best:
    """`judge(arms, items)` gives the table of those arms alone on those items. `plan` is that of all of them."""
    judging_set, looks = plan.judging_set, order_looks(plan)
    arms, groups = sorted(set(judging_set.arms)), index_groups(name_groups(judging_set))
    values, low, high = np.full((3, len(groups), len(arms)), np.nan)
    alive, seen, judged = list(range(len(arms))), np.zeros(len(arms), dtype=int), 0
    for before, size in zip([0, *looks.sizes], looks.sizes, strict=False):
        columns, items = sorted(alive), sorted(looks.order[before:size])
        judgements = judge([arms[arm] for arm in columns], items)
        new, cells = score_arms(judgements, "").sample, np.ix_(items, columns)
        for table, part in ((values, new.values), (low, new.low), (high, new.high)):
            table[cells] = new.values if part is None else part
        seen[columns], judged = size, judged + judgements.outputs.height
        alive = drop_beaten(Sample(values, groups, new.scale, low, high).take(looks.take(size)), alive, looks.sizes)
        if len(alive) == 1:
            break
    total = sum(text is not None for texts in judging_set.outputs for text in texts)
    means = mean_present(values)
    ranked = [*alive, *sorted(set(range(len(arms))) - set(alive), key=lambda arm: (-seen[arm], -means[arm], arm))]
    contenders = {arms[arm]: Contender(float(means[arm]), int(seen[arm])) for arm in ranked}
    return Best(arms[alive[0]], [arms[arm] for arm in alive], OutputCount(judged, total), contenders)
