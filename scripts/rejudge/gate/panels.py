"""Judges against each other on the same labels, and which two of them to use."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from rejudge.gate.agreement import find_groups
from rejudge.gate.length import Estimate
from rejudge.inputs.families import normalise_family
from rejudge.inputs.scorer import Judge
from rejudge.modes.base import Mode
from rejudge.modes.cases import Compared
from rejudge.plan.judging_set import JudgingSet
from rejudge.stats.resampling import Floats, resample_sums


def resample_together(mode: Mode, judging_set: JudgingSet, judges: Sequence[Sequence[Compared]]) -> tuple[Floats, int]:
    """A row for each judge: its value, then its values on resamples that all share. And the number of groups."""
    groups = find_groups(judging_set, [found for compared in judges for found in compared])
    size, rows = int(groups.max()) + 1, []
    for compared, own in zip(judges, np.split(groups, np.cumsum([len(one) for one in judges])), strict=False):
        counts = np.zeros((size, len(compared[0].counts)))
        np.add.at(counts, own, [found.counts for found in compared])
        rows.append(mode.measure(np.vstack([counts.sum(0), resample_sums(counts)]))[0])
    return np.array(rows), size


def recommend(judges: Sequence[Judge], costs: Mapping[str, float], values: Floats, groups: int) -> list[str]:
    """Of judges that pass, the cheapest two of different families that are not shown to be worse than the best two.

    `values` are from `resample_together`, and a panel's value is the mean of its judges'.
    """
    panels = {
        (judges[one].name, judges[other].name): (values[one] + values[other]) / 2
        for one, other in combinations(range(len(judges)), 2)
        if normalise_family(judges[one].family) != normalise_family(judges[other].family)
    }
    if not panels:
        return []
    best = max(panels.values(), key=lambda panel: panel[0])

    def is_worse(panel: Floats) -> bool:
        behind = Estimate.of(best[0] - panel[0], best[1:] - panel[1:], groups)
        return behind.ci is not None and behind.ci[0] > 0

    fitting = [names for names, panel in panels.items() if not is_worse(panel)]
    return list(min(fitting, key=lambda names: (sum(costs[name] for name in names), -panels[names][0])))
