"""One judge against the labels, case by case. A case is an output that is scored, or some that are chosen among."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rejudge.gate.agreement import Compared, find_median, stack_rows
from rejudge.modes.base import Mode
from rejudge.plan.judging_set import JudgingSet
from rejudge.stats.agreement import count_confusion, kappa
from rejudge.stats.resampling import Floats, Ints, mean_present

_MOST_LEVELS = 11  # in a confusion table; a longer scale is cut into ranges
_OWN_CRITERIA = "the items' own"

_Levels = tuple[list[str], Ints]  # their names, and the number of each value's level


class Case(NamedTuple):
    item: int
    outputs: tuple[int, ...]  # columns of the judging set

    def name(self, judging_set: JudgingSet) -> tuple[str, ...]:
        """The item's id, then the names of the outputs."""
        return judging_set.items[self.item].item_id, *(judging_set.names[column] for column in self.outputs)


@dataclass(frozen=True)
class Confusion:
    judged: Sequence[str]
    labelled: Sequence[str]
    counts: Sequence[Sequence[int]]  # judged x labelled


@dataclass(frozen=True)
class CriterionResult:
    value: float
    harshness: float


class Cases(ABC):
    """`judged` and `labelled` have a row for each output of each case, and a column for each criterion."""

    mode: Mode
    cases: Sequence[Case]
    judged: Floats
    labelled: Floats  # what the metric compares with: the raters' mean or lower median, or the share of the win
    gaps: Floats  # of each case: how far the judge is from the labels, and 0 where it agrees

    @abstractmethod
    def measure_harshness(self, columns: slice = slice(None)) -> float:
        """How much lower than the labels the judge scores."""

    @abstractmethod
    def _sort_into_levels(self) -> tuple[_Levels, _Levels]:
        """Of `judged`, and of `labelled`."""

    def find_cells(self) -> tuple[Confusion, Ints]:
        """The confusion table, and for each row and criterion its cell's number there, or -1 without a label."""
        (names, rows), (label_names, columns) = self._sort_into_levels()
        if (unparsed := np.isnan(self.judged) & ~np.isnan(self.labelled)).any():
            rows, names = np.where(unparsed, len(names), rows), [*names, "unparsed"]
        cells = np.where(np.isnan(self.labelled), -1, rows * len(label_names) + columns)
        counts = np.bincount(cells[cells >= 0], minlength=len(names) * len(label_names))
        return Confusion(names, label_names, counts.reshape(len(names), -1).tolist()), cells


class _Scores(Cases):
    def __init__(self, mode: Mode, compared: Sequence[Compared]) -> None:
        is_exact = mode.find_confusion(compared[0].counts) is not None
        labelled = stack_rows([(find_median if is_exact else mean_present)(found.people) for found in compared])
        kept = np.flatnonzero(~np.isnan(labelled).all(1))
        cases = [Case(found.unit.item, (column,)) for found in compared for column in found.unit.arms]
        self.mode, self.cases = mode, [cases[row] for row in kept]
        self.judged, self.labelled = stack_rows([found.unit.values for found in compared])[kept], labelled[kept]
        span = mode.bounds[1] - mode.bounds[0]
        distances = np.where(
            np.isnan(self.judged) & ~np.isnan(self.labelled), span, np.abs(self.judged - self.labelled)
        )
        # On a scale, the raters' mean is seldom a whole number, and being near it is no disagreement.
        differs = (distances >= (1 if is_exact else max(1, span / 4))).any(1)
        self.gaps = np.where(differs, mean_present(distances, axis=1) / span, 0)

    def measure_harshness(self, columns: slice = slice(None)) -> float:
        return float(mean_present((self.labelled - self.judged)[:, columns].ravel()))

    def _sort_into_levels(self) -> tuple[_Levels, _Levels]:
        levels = np.array(self.mode.levels)
        parts = np.array_split(levels, min(len(levels), _MOST_LEVELS))
        names = [f"{part[0]:g}" + f" to {part[-1]:g}" * (len(part) > 1) for part in parts]
        edges = [(one[-1] + other[0]) / 2 for one, other in pairwise(parts)]
        return (names, np.searchsorted(edges, self.judged)), (names, np.searchsorted(edges, self.labelled))


class _Choices(Cases):
    """The two orders of a pair are one case. A wrong choice counts for more the further people put the two apart."""

    def __init__(self, mode: Mode, compared: Sequence[Compared]) -> None:
        orders: defaultdict[Case, list[Compared]] = defaultdict(list)
        for found in compared:
            orders[Case(found.unit.item, tuple(sorted(found.unit.arms)))].append(found)
        judged, labelled, gaps = [], [], []
        for shown in orders.values():
            rated = mean_present(shown[0].people)[np.argsort(shown[0].unit.arms)]
            judged.append(won := np.mean([found.unit.values[np.argsort(found.unit.arms)] for found in shown], axis=0))
            labelled.append(mode.answer_as_rater(rated))
            gaps.append(np.ptp(rated) if np.isnan(won).any() else (won * (rated.max() - rated)).sum())
        self.mode, self.cases, self.gaps = mode, list(orders), np.round(gaps, 9)
        self.judged, self.labelled = np.vstack(judged), np.vstack(labelled)

    def measure_harshness(self, columns: slice = slice(None)) -> float:
        return np.nan  # both sides give away one win

    def _sort_into_levels(self) -> tuple[_Levels, _Levels]:
        chosen, best = (self.judged > 0).astype(np.intp) + (self.judged == 1), (self.labelled > 0).astype(np.intp)
        return (["not chosen", "tied", "chosen"], chosen), (["not best", "best"], best)


def list_cases(mode: Mode, compared: Sequence[Compared]) -> Cases:
    return (_Choices if mode.is_choice else _Scores)(mode, compared)


def measure_criteria(mode: Mode, compared: Sequence[Compared], found: Cases) -> dict[str, CriterionResult]:
    """The mode's metric on each dimension or criterion alone, where there are several."""
    shared, width = len(mode.columns), found.judged.shape[1]
    parts = {name: slice(place, place + 1) for place, name in enumerate(mode.columns)}
    parts |= {_OWN_CRITERIA: slice(shared, None)} if width > shared else {}
    results = {}
    for name, part in parts.items() if len(parts) > 1 else ():
        if mode.find_confusion(compared[0].counts) is None:
            counts = [mode.count_agreement(one.unit.values[:, part], one.people[:, :, part]) for one in compared]
            value = mode.measure(np.sum(counts, axis=0, keepdims=True))[0][0]
        else:
            rated = ~np.isnan(labelled := found.labelled[:, part])
            value = kappa(count_confusion(found.judged[:, part][rated], labelled[rated], np.array(mode.bounds)))
        results[name] = CriterionResult(float(value), found.measure_harshness(part))
    return results
