"""One judge against the labels, case by case. A case is an output that is scored, or some that are chosen among."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rejudge.gate.agreement import Compared, find_median, stack_rows
from rejudge.modes.base import Mode
from rejudge.stats.agreement import count_confusion, kappa
from rejudge.stats.resampling import Floats, Ints, mean_present

_MOST_LEVELS = 11  # in a confusion table; a longer scale is cut into ranges
OWN_CRITERIA = "the items' own"


class Case(NamedTuple):
    item: int
    outputs: tuple[int, ...]  # columns of the judging set


@dataclass(frozen=True)
class Cases:
    """`judged` and `labelled` have a row for each output of each case, and a column for each criterion."""

    cases: Sequence[Case]
    judged: Floats
    labelled: Floats  # what the metric compares with: the raters' mean or lower median, or the share of the win
    gaps: Floats  # of each case: how far the judge is from the labels, and 0 where it agrees


@dataclass(frozen=True)
class Confusion:
    judged: Sequence[str]
    labelled: Sequence[str]
    counts: Sequence[Sequence[int]]  # judged x labelled


@dataclass(frozen=True)
class CriterionResult:
    value: float
    harshness: float


def list_cases(mode: Mode, compared: Sequence[Compared]) -> Cases:
    if mode.is_choice:
        return _list_choices(mode, compared)
    is_exact = mode.find_confusion(compared[0].counts) is not None
    labelled = stack_rows([(find_median if is_exact else mean_present)(found.people) for found in compared])
    kept = ~np.isnan(labelled).all(1)
    judged, labelled = stack_rows([found.unit.values for found in compared])[kept], labelled[kept]
    span = mode.bounds[1] - mode.bounds[0]
    distances = np.where(np.isnan(judged) & ~np.isnan(labelled), span, np.abs(judged - labelled))
    # On a scale, the raters' mean is seldom a whole number, and being near it is no disagreement.
    differs = (distances >= (1 if is_exact else max(1, span / 4))).any(1)
    cases = [Case(found.unit.item, (column,)) for found in compared for column in found.unit.arms]
    gaps = np.where(differs, mean_present(distances, axis=1) / span, 0)
    return Cases([case for case, keep in zip(cases, np.ravel(kept), strict=True) if keep], judged, labelled, gaps)


def _list_choices(mode: Mode, compared: Sequence[Compared]) -> Cases:
    """The two orders of a pair are one case. A wrong choice counts for more the further people put the two apart."""
    orders: defaultdict[Case, list[Compared]] = defaultdict(list)
    for found in compared:
        orders[Case(found.unit.item, tuple(sorted(found.unit.arms)))].append(found)
    judged, labelled, gaps = [], [], []
    for shown in orders.values():
        rated = mean_present(shown[0].people)[np.argsort(shown[0].unit.arms)]
        judged.append(won := np.mean([found.unit.values[np.argsort(found.unit.arms)] for found in shown], axis=0))
        labelled.append(mode.answer_as_rater(rated))
        gaps.append(np.ptp(rated) if np.isnan(won).any() else (won * (rated.max() - rated)).sum())
    return Cases(list(orders), np.vstack(judged), np.vstack(labelled), np.round(gaps, 9))


def find_cells(mode: Mode, found: Cases) -> tuple[Confusion, Ints]:
    """The confusion table, and for each row and criterion its cell's number in that table, or -1 without a label."""
    if mode.is_choice:
        names, label_names = ["not chosen", "tied", "chosen"], ["not best", "best"]
        rows, columns = (found.judged > 0).astype(int) + (found.judged == 1), (found.labelled > 0).astype(int)
    else:
        low, high = mode.bounds
        levels = np.array(list(mode.task.rubric.levels) if mode.task.rubric else np.arange(low, high + 1))
        parts = np.array_split(levels, min(len(levels), _MOST_LEVELS))
        names = label_names = [f"{part[0]:g}" + f" to {part[-1]:g}" * (len(part) > 1) for part in parts]
        edges = [(one[-1] + other[0]) / 2 for one, other in pairwise(parts)]
        rows, columns = np.searchsorted(edges, found.judged), np.searchsorted(edges, found.labelled)
    if (unparsed := np.isnan(found.judged) & ~np.isnan(found.labelled)).any():
        rows, names = np.where(unparsed, len(names), rows), [*names, "unparsed"]
    cells = np.where(np.isnan(found.labelled), -1, rows * len(label_names) + columns)
    counts = np.bincount(cells[cells >= 0], minlength=len(names) * len(label_names))
    return Confusion(names, label_names, counts.reshape(len(names), -1).tolist()), cells


def measure_harshness(mode: Mode, found: Cases, columns: slice = slice(None)) -> float:
    """How much lower than the labels the judge scores. A choice has no level, so there it is undefined."""
    return np.nan if mode.is_choice else float(mean_present((found.labelled - found.judged)[:, columns].ravel()))


def measure_criteria(mode: Mode, compared: Sequence[Compared], found: Cases) -> dict[str, CriterionResult]:
    """The mode's metric on each dimension or criterion alone, where there are several."""
    shared, width = len(mode.columns), found.judged.shape[1]
    parts = {name: slice(place, place + 1) for place, name in enumerate(mode.columns)}
    parts |= {OWN_CRITERIA: slice(shared, None)} if width > shared else {}
    results = {}
    for name, part in parts.items() if len(parts) > 1 else ():
        if mode.find_confusion(compared[0].counts) is None:
            counts = [mode.count_agreement(one.unit.values[:, part], one.people[:, :, part]) for one in compared]
            value = mode.measure(np.sum(counts, axis=0, keepdims=True))[0][0]
        else:
            rated = ~np.isnan(labelled := found.labelled[:, part])
            value = kappa(count_confusion(found.judged[:, part][rated], labelled[rated], np.array(mode.bounds)))
        results[name] = CriterionResult(float(value), measure_harshness(mode, found, part))
    return results
