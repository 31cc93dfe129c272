"""Raters' marks, attached by token to the outputs that they were given for."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from rejudge.inputs.labels import Labels
from rejudge.plan.sheets.files import Mark, Marks
from rejudge.plan.sheets.rows import Entry, Rows


@dataclass(frozen=True)
class Remark:
    item_id: str
    arms: tuple[str, ...]  # the outputs that were on the screen, by the names that labels give them
    rater: str
    text: str
    skipped: bool


@dataclass
class Rated:
    labels: Labels = field(default_factory=lambda: Labels("people"))
    by_rater: dict[str, Labels] = field(default_factory=dict)
    entries: dict[int, list[Entry]] = field(default_factory=dict)  # those rated, by item in the sample's order
    ratings: Counter[str] = field(default_factory=Counter)  # rows, by rater
    skips: Counter[str] = field(default_factory=Counter)
    remarks: list[Remark] = field(default_factory=list)
    outdated: Counter[str] = field(default_factory=Counter)  # by token: ratings of other texts, or on another scale

    @property
    def items(self) -> list[int]:
        return list(self.entries)


def attach_marks(rows: Rows, marks: Marks, leave_out: Collection[str] = ()) -> Rated:
    """`leave_out` has the ids of the items whose ratings serve another purpose."""
    rated, judging_set = Rated(), rows.judging_set
    for name, arm, sample in zip(judging_set.names, judging_set.arms, judging_set.samples, strict=True):
        if sample is not None:
            rated.labels.tries[name] = arm, sample
    lost = {token for given in marks.values() for token in given}
    for item in rows.order:
        if not lost:
            break
        comparisons = rows.list_comparisons(item, sampled=False)
        entries = rows.list_entries(item, comparisons)
        lost.difference_update(entry.token for entry in entries)
        if rows.item_ids[item] not in leave_out:
            _attach_item(rows, rated, item, entries, marks)
    rated.outdated.update(token for given in marks.values() for token in lost & given.keys() if given[token].is_rated)
    return rated


def _attach_item(rows: Rows, rated: Rated, item: int, entries: list[Entry], marks: Marks) -> None:
    mode, names, described = rows.mode, rows.judging_set.names, rows.judging_set.items[item]
    shown = _name_outputs(rows, entries)
    filled: dict[str, Entry] = {}
    for rater, given in marks.items():
        if not (said := [(entry, given[entry.token]) for entry in entries if entry.token in given]):
            continue
        _add_remarks(rows, rated, rater, said, shown)
        if mode.rates_against_all:  # a later pick replaces the whole of an earlier one
            latest = max((mark.when for _, mark in said if mark.is_rated or mark.skipped), default=None)
            said = [(entry, mark) for entry, mark in said if mark.when == latest]
        skips = sum(mark.skipped for _, mark in said)
        rated.skips[rater] += min(skips, 1) if mode.rates_against_all else skips
        said = [(entry, mark) for entry, mark in said if mark.is_rated]
        values = [([names[column] for column in row], mark.values) for entry, mark in said for row in entry.columns]
        for labels in (rated.labels, rated.by_rater.setdefault(rater, Labels("people"))):
            mode.add_labels(labels, described, rater, values, shown)
        rated.ratings[rater] += len(said)
        filled |= {entry.token: entry for entry, _ in said}
    if filled:
        rated.entries[item] = list(filled.values())


def _add_remarks(rows: Rows, rated: Rated, rater: str, said: list[tuple[Entry, Mark]], shown: tuple[str, ...]) -> None:
    for entry, mark in said:
        if mark.remark:
            item_id = rows.item_ids[entry.item]
            about = shown if rows.mode.rates_against_all else _name_outputs(rows, [entry])
            rated.remarks.append(Remark(item_id, about, rater, mark.remark, mark.skipped))
            for name in about:
                rated.labels.remarks.setdefault((item_id, name), []).append((rater, mark.remark))


def _name_outputs(rows: Rows, entries: list[Entry]) -> tuple[str, ...]:
    columns = {column for entry in entries for row in entry.columns for column in row}
    return tuple(rows.judging_set.names[column] for column in sorted(columns))
