"""A judge's agreement with labels, in any mode. Validation runs, audits and code scorers all measure it here."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rejudge.inputs.documents import Document
from rejudge.inputs.labels import Labels
from rejudge.modes.base import Mode
from rejudge.modes.seating import Arms
from rejudge.plan.judging_set import JudgingSet
from rejudge.stats.agreement import spearman
from rejudge.stats.resampling import Floats, find_interval, index_groups, mean_present, resample_sums, sum_by_group


class Unit(NamedTuple):
    """What is compared at once: a choice among some outputs, or the grades of all of an item's."""

    item: int
    arms: Arms
    values: Floats  # outputs x columns; NaN where the reply did not parse


def measure_agreement(mode: Mode, judging_set: JudgingSet, labels: Labels, units: Iterable[Unit]) -> Document:
    """The mode's metric with its interval and chance, each rater against the others, and both sides' length bias."""
    names = judging_set.arms
    by_item: defaultdict[int, list[Floats]] = defaultdict(list)
    among_raters, seats = [], []
    for item, arms, values in units:
        people = mode.view_labels(labels, judging_set.items[item].item_id, [names[arm] for arm in arms])
        if np.isnan(people).all() or not (tally := mode.tally(values, people)).any():
            continue
        by_item[item].append(tally)
        for rater, own in enumerate(people):
            if len(people) > 1 and not np.isnan(own).all():
                others = np.where(np.isnan(own), np.nan, np.delete(people, rater, axis=0))
                among_raters.append(mode.tally(mode.answer_as_rater(own), others))
        lengths = np.array([len(judging_set.outputs[item][arm]) for arm in arms], dtype=float)
        relative = lengths - lengths.mean() * mode.is_choice  # a win is relative to the outputs shown with it
        seats.append([relative, values.mean(1), mean_present(mode.answer_as_rater(mean_present(people)), axis=1)])
    result: Document = {"metric": mode.metric, "items": len(by_item)}
    if not by_item:
        return result | dict.fromkeys(("value", "ci", "chance", "ceiling", "length_bias"))
    groups = index_groups([judging_set.items[item].group for item in by_item])
    tallies = sum_by_group(np.array([np.sum(tallies, axis=0) for tallies in by_item.values()]), groups)
    value, chance = mode.measure(tallies.sum(0, keepdims=True))
    ends = find_interval(mode.measure(resample_sums(tallies))[0][:, None], len(tallies))[0]
    lengths, judged, rated = np.concatenate(seats, axis=1)
    return result | {
        "value": value[0],
        "ci": None if np.isnan(ends).any() else ends.tolist(),
        "chance": chance[0],
        "ceiling": mode.measure(np.sum(among_raters, axis=0, keepdims=True))[0][0] if among_raters else None,
        "length_bias": {"judge": spearman(lengths, judged), "raters": spearman(lengths, rated)},
    }


def beats_chance(agreement: Document) -> bool:
    """By the interval's lower end: a floor at chance itself would let a random judge through nearly half the time."""
    return bool(agreement["ci"] and agreement["ci"][0] > agreement["chance"])
