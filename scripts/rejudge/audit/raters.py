"""The raters themselves: what each one did and gave, and how far they agree with each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rejudge.gate.agreement import compare_units, measure_ceiling
from rejudge.inputs.labels import Labels
from rejudge.modes.ordering import Arms
from rejudge.plan.sheets.rated import Rated
from rejudge.plan.sheets.rows import Rows
from rejudge.stats.resampling import Floats, mean_present


@dataclass(frozen=True)
class RaterAgreement:
    """Each rater against the others, by the metric that measures a judge."""

    metric: str
    value: float
    chance: float
    items: int  # that several people rated


@dataclass(frozen=True)
class PeopleScores:
    arms: list[str]
    raters: list[str]
    values: Floats  # sampled items x arms x raters: the primary score, NaN where a rater gave none
    asked: Floats  # items x arms: how many ratings the score needs
    blank: Floats  # and how many of those nobody gave


def measure_raters(rated: Rated) -> RaterAgreement | None:
    rows, mode, judging_set, units = rated.rows, rated.rows.mode, rated.rows.judging_set, []
    for item, entries in rated.entries.items() if len(rated.by_rater) > 1 else ():
        for columns in mode.list_units(rows.list_comparisons(item), [entry.columns[0] for entry in entries]):
            people = mode.view_labels(rated.labels, judging_set.items[item], [judging_set.names[n] for n in columns])
            if len(people) > 1:  # the first rater stands in for a judge, of whom nothing is read
                units.append((item, columns, mode.answer_as_rater(people[0])))
    compared = compare_units(mode, judging_set, rated.labels, units)
    ceiling, items = measure_ceiling(mode, compared)
    if ceiling is None or np.isnan(ceiling):
        return None
    chance = mode.measure(np.sum([found.counts for found in compared], axis=0, keepdims=True))[1][0]
    return RaterAgreement(mode.metric, ceiling, float(chance), items)


def score_people(rated: Rated, items: Sequence[int]) -> PeopleScores:
    """On these items. Where no rater can be kinder than another, they count as one."""
    rows = rated.rows
    arms = list(dict.fromkeys(rows.judging_set.arms))
    arm_of = np.array([arms.index(arm) for arm in rows.judging_set.arms])
    shape = len(items), len(arms)
    by_rater: dict[str, Floats] = {}
    apart = rated.by_rater if rows.mode.has_kinder_raters else {}
    asked, blank = np.zeros((2, *shape))
    for place, item in enumerate(items):
        comparisons = rows.list_comparisons(item)
        owners = arm_of[[column for comparison in comparisons for column in comparison]]
        pooled = _score(rows, rated.labels, item, comparisons)
        asked[place], blank[place] = (np.bincount(owners, weights, len(arms)) for weights in (None, np.isnan(pooled)))
        own = {rater: _score(rows, labels, item, comparisons) for rater, labels in apart.items()}
        # What only several raters gave together, each on some of the questions, counts as one more rater's.
        own[""] = np.where(np.isnan([pooled * np.nan, *own.values()]).all(0), pooled, np.nan)
        for rater, scores in own.items():
            if not np.isnan(scores).all():
                spread = np.where(owners[:, None] == np.arange(len(arms)), scores[:, None], np.nan)
                by_rater.setdefault(rater, np.full(shape, np.nan))[place] = mean_present(spread)
    raters = sorted(by_rater) or [""]
    values = np.stack([by_rater.get(rater, np.full(shape, np.nan)) for rater in raters], axis=2)
    return PeopleScores(arms, raters, values, asked, blank)


def _score(rows: Rows, labels: Labels, item: int, comparisons: Sequence[Arms]) -> Floats:
    """The score of each output of each comparison, in a row."""
    names, contents, described = rows.judging_set.names, rows.judging_set.contents(item), rows.judging_set.items[item]
    scores = [
        rows.mode.score_labels(labels, described, [names[n] for n in columns], [contents[n] or "" for n in columns])
        for columns in comparisons
    ]
    return np.concatenate([np.empty(0), *scores])
