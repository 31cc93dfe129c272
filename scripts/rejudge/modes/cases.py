"""One judge against the labels, case by case. A case is an output that is scored, or some that are chosen among."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rejudge.modes.ordering import Arms
from rejudge.stats.resampling import Floats, Ints, mean_present

_MOST_LEVELS = 11  # in a confusion table; a longer scale is cut into ranges


class Compared(NamedTuple):
    """What is compared with the labels at once: a choice among some outputs, or the grades of all of an item's."""

    item: int
    arms: Arms
    values: Floats  # the judge's, as outputs x criteria; NaN where the reply did not parse
    people: Floats  # raters x outputs x criteria
    counts: Floats  # what the mode counts towards its metric


class CaseKey(NamedTuple):
    item: int
    outputs: Arms


class Levels(NamedTuple):
    names: list[str]
    numbers: Ints  # of each value's level


@dataclass(frozen=True)
class Confusion:
    judged: Sequence[str]
    labelled: Sequence[str]
    counts: Sequence[Sequence[int]]  # judged x labelled


@dataclass(frozen=True)
class Cases:
    """All arrays but `gaps` have a row for each output of each case, and a column for each criterion."""

    keys: Sequence[CaseKey]
    gaps: Floats  # of each case: how far the judge is from the labels, and 0 where it agrees
    judged: Floats
    labelled: Floats
    harshness: Floats  # how much lower than the labels the judge scores
    judged_levels: Levels
    labelled_levels: Levels

    def find_cells(self) -> tuple[Confusion, Ints]:
        """The confusion table, and for each row and criterion its cell's number there, or -1 without a label."""
        (names, rows), (label_names, columns) = self.judged_levels, self.labelled_levels
        if (unparsed := np.isnan(self.judged) & ~np.isnan(self.labelled)).any():
            rows, names = np.where(unparsed, len(names), rows), [*names, "unparsed"]
        cells = np.where(np.isnan(self.labelled), -1, rows * len(label_names) + columns)
        counts = np.bincount(cells[cells >= 0], minlength=len(names) * len(label_names))
        return Confusion(names, label_names, counts.reshape(len(names), -1).tolist()), cells


def list_scored_cases(
    compared: Sequence[Compared], pool: Callable[[Floats], Floats], levels: Sequence[int], least_gap: float
) -> Cases:
    """`pool` makes one label of the raters'. A judge that is nearer to it than `least_gap` agrees with it."""
    labelled = stack_rows([pool(found.people) for found in compared])
    kept = np.flatnonzero(~np.isnan(labelled).all(1))
    judged, labelled = stack_rows([found.values for found in compared])[kept], labelled[kept]
    keys = [CaseKey(found.item, (column,)) for found in compared for column in found.arms]
    span = levels[-1] - levels[0]
    distances = np.where(np.isnan(judged) & ~np.isnan(labelled), span, np.abs(judged - labelled))
    gaps = np.where((distances >= least_gap).any(1), mean_present(distances, axis=1) / span, 0)
    ranges = np.array_split(np.array(levels), min(len(levels), _MOST_LEVELS))
    names = [f"{part[0]:g}" + f" to {part[-1]:g}" * (len(part) > 1) for part in ranges]
    edges = [(one[-1] + other[0]) / 2 for one, other in pairwise(ranges)]
    sides = (Levels(names, np.searchsorted(edges, side)) for side in (judged, labelled))
    return Cases([keys[row] for row in kept], gaps, judged, labelled, labelled - judged, *sides)


def list_chosen_cases(compared: Sequence[Compared], choose: Callable[[Floats], Floats]) -> Cases:
    """The two orders of a pair are one case. A wrong choice counts for more the further people put the two apart."""
    orders: defaultdict[CaseKey, list[Compared]] = defaultdict(list)
    for found in compared:
        orders[CaseKey(found.item, tuple(sorted(found.arms)))].append(found)
    wins = [np.mean([found.values[np.argsort(found.arms)] for found in shown], axis=0) for shown in orders.values()]
    ratings = [mean_present(first.people)[np.argsort(first.arms)] for first, *_ in orders.values()]
    gaps = [
        np.ptp(rated) if np.isnan(won).any() else (won * (rated.max() - rated)).sum()
        for won, rated in zip(wins, ratings, strict=True)
    ]
    judged, labelled = np.vstack(wins), np.vstack([choose(rated) for rated in ratings])
    chosen = Levels(["not chosen", "tied", "chosen"], (judged > 0).astype(np.intp) + (judged == 1))
    best = Levels(["not best", "best"], (labelled > 0).astype(np.intp))
    harshness = np.full_like(judged, np.nan)  # both sides give away one win
    return Cases(list(orders), np.round(gaps, 9), judged, labelled, harshness, chosen, best)


def find_median(people: Floats) -> Floats:
    """The raters' lower median, which is always a rating that one of them gave."""
    if len(people) == 1:
        return np.asarray(people[0])
    middle = np.maximum((~np.isnan(people)).sum(0, keepdims=True) - 1, 0) // 2
    return np.asarray(np.take_along_axis(np.sort(people, axis=0), middle, axis=0)[0])


def stack_rows(blocks: Sequence[Floats]) -> Floats:
    """Items with criteria of their own have more columns than others."""
    stacked = np.full((sum(map(len, blocks)), max(block.shape[1] for block in blocks)), np.nan)
    for block, end in zip(blocks, np.cumsum([len(block) for block in blocks]), strict=True):
        stacked[end - len(block) : end, : block.shape[1]] = block
    return stacked
