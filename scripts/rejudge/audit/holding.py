"""Whether a judge holds on the audited outputs."""

from collections.abc import Sequence

import numpy as np

from rejudge.audit.correction import FEWEST_RATED
from rejudge.gate.agreement import Agreement, find_groups
from rejudge.gate.conditions import beats_chance
from rejudge.modes.base import Mode
from rejudge.modes.cases import Compared, find_median
from rejudge.plan.judging_set import JudgingSet
from rejudge.stats.resampling import resample_sums, sum_by_group

HOLDS, DOES_NOT_HOLD, TOO_FEW = "holds", "does not hold", "too few ratings to tell"


def decide(mode: Mode, judging_set: JudgingSet, compared: Sequence[Compared], found: Agreement, floor: float) -> str:
    """Failing to beat chance is no evidence against a judge: a small sample does that to good ones too."""
    if found.items < FEWEST_RATED or found.value is None or found.ci is None:
        return TOO_FEW
    if beats_chance(found) and found.value >= floor:
        return HOLDS
    bar = max(floor, found.chance or 0)
    return DOES_NOT_HOLD if found.ci[1] < bar and _find_upper_end(mode, judging_set, compared) < bar else TOO_FEW


def _find_upper_end(mode: Mode, judging_set: JudgingSet, compared: Sequence[Compared]) -> float:
    """One-sided, with one more group, on which the judge and the people agree where it would count the most.

    Resampling cannot draw what the sample lacks. Where one output in thirty is wrong and a good judge misses it,
    every resample has a kappa of 0.
    """
    groups = find_groups(judging_set, compared)
    counts = sum_by_group(np.array([found.counts for found in compared]), groups)
    agreed = [
        [mode.count_agreement(mode.answer_as_rater(find_median(found.people)), found.people) for found in compared],
        [mode.count_agreement(found.values, found.values[None]) for found in compared],
    ]
    imagined = np.vstack([sum_by_group(np.array(own), groups) for own in agreed])
    best = imagined[np.argmax(np.nan_to_num(mode.measure(counts.sum(0) + imagined)[0], nan=-1))]
    resampled = mode.measure(resample_sums(np.vstack([counts, best])))[0]
    return float(np.quantile(np.nan_to_num(resampled, nan=1), 0.95))
