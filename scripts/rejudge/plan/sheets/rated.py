"""Raters' marks, attached by token to the outputs that they were given for."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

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


class Rated:
    def __init__(self, rows: Rows, marks: Marks, leave_out: Collection[str] = ()) -> None:
        """`leave_out` has the ids of the items whose ratings serve another purpose."""
        self.rows, given = rows, rows.judging_set
        self.order = [item for item in rows.order if rows.item_ids[item] not in leave_out]  # a sample is its start
        tries = {given.names[column]: (arm, sample) for (arm, sample), column in given.columns.items() if sample}
        self.labels = Labels("people", tries=tries)
        self.by_rater: dict[str, Labels] = {}
        self.entries: dict[int, list[Entry]] = {}  # those rated, by item in the sample's order
        self.ratings, self.skips = Counter[str](), Counter[str]()  # by rater
        self.remarks: list[Remark] = []
        lost = {token for own in marks.values() for token in own}
        for item in takewhile(lambda _: lost, rows.order):
            entries = rows.list_entries(item, rows.list_comparisons(item, sampled=False))
            lost.difference_update(entry.token for entry in entries)
            if rows.item_ids[item] not in leave_out:
                self._attach(item, entries, marks)
        # By token: ratings of other texts, or on another scale.
        self.outdated = Counter(token for own in marks.values() for token in lost & own.keys() if own[token].is_rated)

    @property
    def item_ids(self) -> list[str]:
        return [self.rows.item_ids[item] for item in self.entries]

    def _attach(self, item: int, entries: list[Entry], marks: Marks) -> None:
        mode, names, described = self.rows.mode, self.rows.judging_set.names, self.rows.judging_set.items[item]
        shown, groups = self._name_outputs(entries), mode.group_rows(entries)
        filled: dict[str, Entry] = {}
        for rater, given in marks.items():
            if not (answered := [group for group in groups if any(entry.token in given for entry in group)]):
                continue
            said: list[tuple[Entry, Mark]] = []
            for group in answered:
                self._add_remarks(rater, group, given)
                latest = _find_latest(group, given)
                self.skips[rater] += any(mark.skipped for _, mark in latest)
                said += [(entry, mark) for entry, mark in latest if mark.is_rated]
            values = [([names[column] for column in row], mark.values) for entry, mark in said for row in entry.columns]
            for labels in (self.labels, self.by_rater.setdefault(rater, Labels("people"))):
                mode.add_labels(labels, described, rater, values, shown)
            self.ratings[rater] += len(said)
            filled |= {entry.token: entry for entry, _ in said}
        if filled:
            self.entries[item] = list(filled.values())

    def _add_remarks(self, rater: str, group: Sequence[Entry], given: dict[str, Mark]) -> None:
        for entry in group:
            if (mark := given.get(entry.token)) and mark.remark:
                item_id, about = self.rows.item_ids[entry.item], self._name_outputs(group)
                self.remarks.append(Remark(item_id, about, rater, mark.remark, mark.skipped))
                for name in about:
                    self.labels.remarks.setdefault((item_id, name), []).append((rater, mark.remark))

    def _name_outputs(self, entries: Sequence[Entry]) -> tuple[str, ...]:
        columns = {column for entry in entries for row in entry.columns for column in row}
        return tuple(self.rows.judging_set.names[column] for column in sorted(columns))


def _find_latest(group: Sequence[Entry], given: dict[str, Mark]) -> list[tuple[Entry, Mark]]:
    """A later answer to rows that are rated at once replaces the whole of an earlier one."""
    said = [(entry, given[entry.token]) for entry in group if entry.token in given]
    latest = max((mark.when for _, mark in said if mark.is_rated or mark.skipped), default=None)
    return [(entry, mark) for entry, mark in said if mark.when == latest]
