"""calibration.html: each judge against the labels, and the cases behind the figures."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import log10

import numpy as np
import polars as pl

from rejudge.files import round_floats
from rejudge.gate.agreement import find_passes
from rejudge.gate.calibrator import Calibrator
from rejudge.gate.changes import name_case
from rejudge.gate.measuring import compare_judge
from rejudge.inputs.documents import Document
from rejudge.modes.cases import CaseKey, Cases, Compared
from rejudge.report.axis import Axis
from rejudge.report.calibration_text import PARTS
from rejudge.report.html import embed_json, number_text, render_page
from rejudge.score.judgements import Judgements
from rejudge.stats.resampling import Floats, mean_present

_CHARACTERS = 30_000_000  # of texts in the page; past that it is slow to open, so the longest are cut


def render_calibration(calibrator: Calibrator, judgements: Judgements, summary: Document) -> str:
    """The page of a holdout holds none of its cases, not even unseen in its data."""
    judges = summary["judges"]
    data: Document = {"judges": list(judges), "cases": [], "texts": []}
    if summary["part"] != "gate":
        data |= _CaseList(calibrator, judgements, summary).describe()
    ends = [end for found in judges.values() for end in found["ci"] or ()]
    marks = [found[key] for found in judges.values() for key in ("value", "chance", "floor", "ceiling")]
    axis = Axis.around([*ends, *marks])
    return render_page(
        "calibration",
        embed_json(data),
        s=summary,
        part=PARTS[summary["part"]],
        axis=axis,
        plot=_plot_costs(judges, axis),
    )


@dataclass(frozen=True)
class _CostPlot:
    across: Axis
    ticks: Mapping[float, float]  # the cost at each
    places: Mapping[str, float]
    sides: Mapping[str, str]  # whether a judge's name stands `before` its point or `after`


def _plot_costs(judges: Document, up: Axis) -> _CostPlot:
    costs = {name: found["cost_per_1000"] for name, found in judges.items()}
    is_log = max(costs.values()) > 20 * min(costs.values()) > 0
    places = {name: log10(cost) if is_log else cost for name, cost in costs.items()}
    across = Axis.around([*places.values(), None if is_log else 0])
    width, height = (axis.ticks[-1] - axis.ticks[0] for axis in (across, up))

    def has_room_after(name: str) -> bool:
        value = judges[name]["value"] or 0
        level = [
            places[other]
            for other in judges
            if other != name and abs((judges[other]["value"] or 0) - value) < height / 16
        ]
        return (
            not any(0 < place - places[name] < width / 5 for place in level)
            and across.ticks[-1] - places[name] > width / 5
        )

    ticks = {tick: 10**tick if is_log else tick for tick in across.ticks}
    return _CostPlot(across, ticks, places, {name: "after" if has_room_after(name) else "before" for name in judges})


class _CaseList:
    """Each text stands once in `texts`, and a case refers to it by number."""

    def __init__(self, calibrator: Calibrator, judgements: Judgements, summary: Document) -> None:
        self._plan, self._labels, self._given = calibrator.plan, calibrator.labelled.labels, calibrator.plan.judging_set
        self._texts: dict[str, int] = {}
        self._answers: defaultdict[CaseKey, list[Document | None]] = defaultdict(
            lambda: [None] * len(self._plan.judges)
        )
        self._reasons = self._gather_reasons(judgements)
        for place, judge in enumerate(self._plan.judges):
            compared = compare_judge(self._plan, calibrator.labelled, judge, judgements)
            for case, answer in self._list_answers(judge.name, compared, summary["judges"][judge.name]):
                self._answers[case][place] = answer

    def describe(self) -> Document:
        cases = [self._describe_case(case, answers) for case, answers in self._answers.items()]
        return {"cases": cases, "texts": _cut(list(self._texts))}

    def _number(self, text: str) -> int:
        return number_text(self._texts, text)

    def _list_answers(
        self, name: str, compared: Sequence[Compared], result: Document
    ) -> Iterator[tuple[CaseKey, Document]]:
        """`tags` name the lists that a case is in: a cell of the confusion table, `right-passed` or `mended`."""
        mode, given = self._plan.mode, self._given
        found = mode.list_cases(compared)
        tags, values, start = _list_cells(found, found.find_cells()[1].tolist()), found.judged.round(3).tolist(), 0
        if result["pass_rates"]:
            for own, right, passed in zip(tags, *find_passes(mode, given, compared), strict=True):
                own.append(f"{'right' if right else 'wrong'}-{'passed' if passed else 'failed'}")
        change = result["change"] or {"mended_cases": (), "broken_cases": ()}
        changed = {tuple(case): tag for tag in ("mended", "broken") for case in change[f"{tag}_cases"]}
        for case, gap, own in zip(found.keys, found.gaps.round(4).tolist(), tags, strict=True):
            if tag := changed.get(name_case(given, case)):
                own.append(tag)
            rows, start = values[start : start + len(case.outputs)], start + len(case.outputs)
            reasons = [self._number(reason) for reason in self._reasons.get((name, case), ())]
            yield case, {"gap": gap, "values": round_floats(rows), "tags": own, "reasons": reasons}

    def _gather_reasons(self, judgements: Judgements) -> dict[tuple[str, CaseKey], dict[str, None]]:
        """A choice has one reason for all of its outputs, which names them by the places that they were shown in."""
        given, is_shared = self._given, judgements.scoring.counts_wins
        items, columns = given.places, given.columns
        rows = judgements.rows.with_columns(reason=pl.coalesce("reason", "Unparsed: " + pl.col("cause")))
        keys = ["judge", "item_id", "call", *([] if is_shared else ["seat"])]
        grouped = (
            rows.drop_nulls("reason").group_by(keys, maintain_order=True).agg("arm", "sample", "criterion", "reason")
        )
        reasons: defaultdict[tuple[str, CaseKey], dict[str, None]] = defaultdict(dict)
        for judge, item_id, *_, arms, samples, criteria, said in grouped.rows():
            shown = list(dict.fromkeys(columns[output] for output in zip(arms, samples, strict=True)))
            order = "Shown as " + ", ".join(f"{seat}: {given.names[n]}" for seat, n in enumerate(shown, 1)) + ". "
            lines = (
                [f"{one}: {text}" for one, text in zip(criteria, said, strict=True)] if len(set(said)) > 1 else said[:1]
            )
            reasons[judge, CaseKey(items[item_id], tuple(sorted(shown)))] |= dict.fromkeys(
                order * is_shared + line for line in lines
            )
        return reasons

    def _describe_case(self, case: CaseKey, answers: Sequence[Document | None]) -> Document:
        given, item = self._given, self._given.items[case.item]
        names = [given.names[column] for column in case.outputs]
        shared, own = given.list_parts(case.item, case.outputs)
        people = self._plan.mode.view_labels(self._labels, item, names)
        preferred = self._labels.find_preferences(item.item_id, *names) if len(names) == 2 else None
        rated = {rater for name in names for rater, _ in self._labels.ratings.get((item.item_id, name), ())}
        criteria = self._plan.mode.criteria_of(item)
        return {
            "item": item.item_id,
            "names": names,
            "parts": [[[part.label, self._number(part.text)] for part in parts] for parts in (shared, *own)],
            "criteria": [[criterion.name, self._number(criterion.text)] for criterion in criteria],
            "people": dict(zip(sorted(preferred or rated), round_floats(people.round(3).tolist()), strict=True)),
            "remarks": [remark for name in names for remark in self._labels.remarks.get((item.item_id, name), ())],
            "answers": answers,
            "doubt": _is_label_in_doubt(answers, people),
        }


def _list_cells(found: Cases, cells: list[list[int]]) -> list[list[str]]:
    rows = iter(cells)
    return [sorted({f"cell-{cell}" for _ in case.outputs for cell in next(rows) if cell >= 0}) for case in found.keys]


def _is_label_in_doubt(answers: Sequence[Document | None], people: Floats) -> bool:
    """Whether every judge disagrees with the labels, and all in the same direction on some criterion."""
    if not all(answer and answer["gap"] for answer in answers):
        return False
    judged = np.array([answer["values"] for answer in answers if answer], dtype=float)
    if judged.shape[1] > 1:  # a choice: some output was chosen by all, and people put another above it
        rated = mean_present(people)
        return bool(((judged > 0.5).all(0) & (rated < rated.max())).any())
    leads = judged[..., : people.shape[-1]] - mean_present(people)
    return bool(((leads >= 0.5).all(0) | (leads <= -0.5).all(0)).any())


def _cut(texts: list[str]) -> list[str]:
    """Cut the longest texts to one length, so that all together fit."""
    lengths, room = sorted(map(len, texts)), _CHARACTERS
    for place, length in enumerate(lengths):
        if length > (most := room // (len(lengths) - place)):
            note = "\n[... cut to keep this page small ...]\n"
            return [text if len(text) <= most else text[: most // 2] + note + text[-most // 2 :] for text in texts]
        room -= length
    return texts
