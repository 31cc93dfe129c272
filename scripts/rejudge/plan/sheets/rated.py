"""Raters' marks, attached by token to the outputs that they were given for."""

from collections import Counter
from collections.abc import Collection, Sequence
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
    shown, groups = _name_outputs(rows, entries), mode.group_rows(entries)
    filled: dict[str, Entry] = {}
    for rater, given in marks.items():
        if not (answered := [group for group in groups if any(entry.token in given for entry in group)]):
            continue
        said: list[tuple[Entry, Mark]] = []
        for group in answered:
            _add_remarks(rows, rated, rater, group, given)
            latest = _find_latest(group, given)
            rated.skips[rater] += any(mark.skipped for _, mark in latest)
            said += [(entry, mark) for entry, mark in latest if mark.is_rated]
        values = [([names[column] for column in row], mark.values) for entry, mark in said for row in entry.columns]
        for labels in (rated.labels, rated.by_rater.setdefault(rater, Labels("people"))):
            mode.add_labels(labels, described, rater, values, shown)
        rated.ratings[rater] += len(said)
        filled |= {entry.token: entry for entry, _ in said}
    if filled:
        rated.entries[item] = list(filled.values())


def _find_latest(group: Sequence[Entry], given: dict[str, Mark]) -> list[tuple[Entry, Mark]]:
    """A later answer to rows that are rated at once replaces the whole of an earlier one."""
    said = [(entry, given[entry.token]) for entry in group if entry.token in given]
    latest = max((mark.when for _, mark in said if mark.is_rated or mark.skipped), default=None)
    return [(entry, mark) for entry, mark in said if mark.when == latest]


def _add_remarks(rows: Rows, rated: Rated, rater: str, group: Sequence[Entry], given: dict[str, Mark]) -> None:
    for entry in group:
        if (mark := given.get(entry.token)) and mark.remark:
            item_id, about = rows.item_ids[entry.item], _name_outputs(rows, group)
            rated.remarks.append(Remark(item_id, about, rater, mark.remark, mark.skipped))
            for name in about:
                rated.labels.remarks.setdefault((item_id, name), []).append((rater, mark.remark))


def _name_outputs(rows: Rows, entries: Sequence[Entry]) -> tuple[str, ...]:
    columns = {column for entry in entries for row in entry.columns for column in row}
    return tuple(rows.judging_set.names[column] for column in sorted(columns))
