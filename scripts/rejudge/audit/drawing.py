"""Choosing the rows of a new sheet."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import comb
from statistics import fmean

from rejudge.audit.screens import time_answering, time_reading
from rejudge.errors import InputError
from rejudge.plan.passes import MAIN, Pass
from rejudge.plan.sheets.files import Marks
from rejudge.plan.sheets.pairs import draw_pairs, pair_up
from rejudge.plan.sheets.rated import Rated
from rejudge.plan.sheets.rows import Entry, Rows
from rejudge.plan.sheets.sample import Drawn, hide_runs
from rejudge.plan.sheets.validation import Sheets, validates_on_sheets

MOST_ROWS = 100_000
_OVERLAP = 20  # rows that a sheet for some arms repeats from the others


@dataclass(frozen=True)
class SheetOptions:
    items: int
    arms: Collection[str]  # none for all
    minutes: float  # that a sample of pairs should fit
    validates: bool


@dataclass(frozen=True)
class Sheet:
    rows: Rows  # its `sample` is what sample.json is to hold from now on
    items: list[int]
    entries: list[Entry]
    rated: frozenset[str]  # the tokens of those that somebody has rated
    overlap: int  # how many are there only to compare raters


def draw_sheet(sheets: Sheets, plan: Pass, options: SheetOptions) -> Sheet:
    rows = Rows(plan.scorer, plan.judging_set, sheets.sample)
    choose = _choose_for_validation if options.validates else _choose_for_audit
    rows, items = choose(replace(sheets, sample=rows.sample), rows, options.items)
    rated = Rated(rows, sheets.marks)
    rows = rows.with_sample(replace(rows.sample, drawn=_describe_drawn(rows, items)).keep_wording(rows.mode))
    if rows.mode.outputs_per_row == 2:
        rows = _sample_pairs(rows, items, rated, options.minutes * 60, None if options.validates else plan)
    overlap = _choose_overlap(rows, items, rated, sheets.marks, options.arms)
    tokens = frozenset(entry.token for own in rated.entries.values() for entry in own)
    return Sheet(rows, items, _list_entries(rows, items, options.arms, overlap), tokens, len(overlap))


def _describe_drawn(rows: Rows, items: Sequence[int], earlier: Sequence[str] = ()) -> Drawn:
    return Drawn(sorted({*earlier, *(rows.item_ids[item] for item in items)}), hide_runs(rows.judging_set.runs))


def _choose_for_validation(sheets: Sheets, rows: Rows, count: int) -> tuple[Rows, list[int]]:
    """Those set aside already come first and an audit's last. Once any are rated, the runs stay the same."""
    sample, kept = sheets.sample, sheets.validation
    if sheets.attach_validation().entries:
        rows = sheets.load_rows(kept.runs)
    own, audited = set(kept.items), set(Rated(rows, sheets.marks).item_ids)
    audited.update(sample.drawn.items if sample.validation else ())
    ids = rows.item_ids
    items = sorted(rows.order, key=lambda item: 0 if ids[item] in own else 1 + (ids[item] in audited))[:count]
    return rows.with_sample(replace(sample, validation=_describe_drawn(rows, items, kept.items))), items


def _choose_for_audit(sheets: Sheets, rows: Rows, count: int) -> tuple[Rows, list[int]]:
    project, scorer = sheets.project, sheets.scorer
    if not (items := [item for item in rows.order if rows.item_ids[item] not in sheets.reserved][:count]):
        raise InputError(
            f"{project.dataset(scorer.dataset_id)}: all of its items were used to validate the judges, and an audit "
            "needs others. Add items, or use `--for validation` to draw the validation sheet again."
        )
    if scorer.validation and validates_on_sheets(project, scorer):  # or the audit's ratings would join the validation
        rows = rows.with_sample(replace(rows.sample, validation=sheets.validation))
    return rows, items


def _sample_pairs(rows: Rows, items: Sequence[int], rated: Rated, seconds: float, plan: Pass | None) -> Rows:
    """All the pairs if those that are still to be rated fit the time, and otherwise as many as do."""
    judging_set, arms = rows.judging_set, sorted(set(rows.hidden))
    every = comb(len(arms), 2)
    done = {item: sum(len(entry.columns) for entry in rated.entries.get(item, ())) for item in items}
    is_sampled = {item: rows.item_ids[item] in rows.sample.pairs for item in items}
    unfinished = [item for item in items if is_sampled[item] or done[item] < every]
    all_pairs = 0.0
    for item in unfinished:
        shared, outputs = judging_set.list_parts(item, judging_set.present(item))
        seconds -= time_reading(shared)
        one_pair = time_answering(rows, item) + 2 * fmean(map(time_reading, outputs))
        all_pairs += one_pair * (every if is_sampled[item] else every - done[item])
    if all_pairs <= seconds and not any(is_sampled.values()):
        return rows
    total = int(every * len(unfinished) * min(seconds / all_pairs, 1)) if all_pairs else 0
    blocks = {rows.item_ids[item]: plan.lay_out(item)[MAIN] if plan else [] for item in unfinished}
    judged = {key: {pair_up(rows.hidden[one], rows.hidden[other]) for one, other in own} for key, own in blocks.items()}
    return rows.with_sample(draw_pairs(rows.sample, arms, judged, total, rows.scorer.protocol.order_seed))


def _choose_overlap(rows: Rows, items: Sequence[int], rated: Rated, marks: Marks, arms: Collection[str]) -> set[str]:
    """Rated outputs of other arms, one a group, on which a new rater's level can be set against the busiest one's."""
    if not arms or not rows.mode.has_kinder_raters or not rated.entries:
        return set()
    busiest, by_group = marks[rated.ratings.most_common(1)[0][0]], dict[object, str]()
    for item in items:
        others = [entry for entry in rated.entries.get(item, ()) if not _involves(rows, entry, arms)]
        for entry in sorted(others, key=lambda entry: entry.token not in busiest)[:1]:
            by_group.setdefault(rows.judging_set.items[item].group or item, entry.token)
    return set(list(by_group.values())[:_OVERLAP])


def _involves(rows: Rows, entry: Entry, arms: Collection[str]) -> bool:
    return any(rows.judging_set.arms[column] in arms for row in entry.columns for column in row)


def _list_entries(rows: Rows, items: Sequence[int], arms: Collection[str], overlap: set[str]) -> list[Entry]:
    entries: list[Entry] = []
    for item in items:
        for group in rows.mode.group_rows(rows.list_entries(item, rows.list_comparisons(item))):
            if not arms or any(entry.token in overlap or _involves(rows, entry, arms) for entry in group):
                entries += group
        if len(entries) > MOST_ROWS:
            break
    if not 0 < len(entries) <= MOST_ROWS:
        raise InputError(
            f"A sheet has 1 to {MOST_ROWS:,} rows, and this sample does not fit. Change --items or --arms."
        )
    return entries
