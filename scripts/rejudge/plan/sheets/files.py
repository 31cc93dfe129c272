"""Reading raters' files. One rater's files merge, and the later rating of a row wins."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from rejudge.display import is_formula
from rejudge.errors import InputError
from rejudge.inputs.folders import list_folder
from rejudge.inputs.tables import Row, fold, read_table
from rejudge.modes.base import Mode
from rejudge.modes.rating import NO, YES
from rejudge.stats.resampling import Floats

OWN_COLUMNS = ("skipped", "remark", "rater", "rated_at")
_COPY = re.compile(r"(.+?)(?: ?\((\d{1,4})\)|( - copy| copy)(?: \(?(\d{1,4})\)?)?)", re.IGNORECASE)
_SKIPPED = (*YES, "x")


@dataclass(frozen=True)
class Mark:
    """What one rater said of one row."""

    values: Floats  # outputs x columns, NaN where nothing was given
    skipped: bool
    remark: str
    when: tuple[float, int]  # its time, or 0 without one; then the number that a browser gave the file's copy

    @property
    def is_rated(self) -> bool:
        return not np.isnan(self.values).all()


Marks = dict[str, dict[str, Mark]]  # rater -> token -> mark


def read_marks(folder: Path, mode: Mode) -> Marks:
    paths = list_folder(folder / "ratings", "[!~]*")  # Excel keeps a ~$ file beside an open one
    return merge_files(paths, mode)


def merge_files(paths: Iterable[Path], mode: Mode) -> Marks:
    said = sorted((found for path in paths for found in _read_file(path, mode)), key=lambda found: found[2].when)
    names: dict[str, str] = {}
    marks: Marks = {}
    places: dict[tuple[str, str], Row] = {}
    for name, token, mark, row in said:
        rater = names.setdefault(fold(unicodedata.normalize("NFC", name)), name)
        if earlier := marks.setdefault(rater, {}).get(token):
            if earlier.when == mark.when and (np.abs(np.subtract(*_align(earlier.values, mark.values))) > 0).any():
                other = places[rater, token]
                where = "above" if other.path == row.path else f"in {other.path.name}, {other.place},"
                row.refuse(
                    f"the token {token} stands {where} with another rating by `{rater}`, and neither is later. "
                    "Keep one of the two rows or, if two people gave them, put each one's name in a column `rater`."
                )
            mark = _merge(earlier, mark)
        marks[rater][token], places[rater, token] = mark, row
    return dict(sorted(marks.items()))


def _merge(earlier: Mark, later: Mark) -> Mark:
    """An empty cell takes nothing back: it may come from a page that never saw the earlier rating."""
    old, new = _align(earlier.values, later.values)
    values = new if later.skipped and later.when > earlier.when else np.where(np.isnan(new), old, new)
    return Mark(
        values,
        bool(np.isnan(values).all()) and (later.skipped or earlier.skipped),
        later.remark or earlier.remark,
        later.when if later.is_rated or later.skipped else earlier.when,
    )


def _align(one: Floats, other: Floats) -> list[Floats]:
    """A checklist's row is as long as its last answer."""
    width = max(one.shape[1], other.shape[1])
    return [np.pad(own, ((0, 0), (0, width - own.shape[1])), constant_values=np.nan) for own in (one, other)]


def _read_file(path: Path, mode: Mode) -> Iterator[tuple[str, str, Mark, Row]]:
    """Without a column `rater`, the file's name is the rater's: `ann (1).csv` is a later copy of `ann.csv`."""
    copy = _COPY.fullmatch(path.stem)
    stem, number = (copy[1], int(copy[2] or copy[4] or 1)) if copy else (path.stem, 0)
    columns = mode.lay_out_sheet()
    taken = {fold(name) for name in columns}
    rows = [replace(row, cells={_unguard(k): v for k, v in row.cells.items()}) for row in read_table(path, ("token",))]
    if rows and not any(row.get(name) is not None for row in rows for name in columns):
        raise InputError(
            f"{path}: it has none of the columns {', '.join(columns)}. "
            "Rename them or, if it was rated for another task, move it out of this folder."
        )
    notes = [{name: "" if name in taken else _read_note(row, name) for name in OWN_COLUMNS} for row in rows]
    named = {own["rater"] for own in notes} - {""}
    usual = named.pop() if len(named) == 1 else stem  # people write their name once, not in every row
    for row, own in zip(rows, notes, strict=True):
        values = mode.read_sheet(row)
        skipped = _read_skip(row, own["skipped"]) and bool(np.isnan(values).all())
        mark = Mark(values, skipped, own["remark"], (_read_time(row, own["rated_at"]), number))
        if mark.is_rated or mark.skipped or mark.remark:
            yield own["rater"] or usual, row.name("token").casefold(), mark, replace(row, cells={})


def _read_note(row: Row, column: str) -> str:
    text = _unguard(row.text(column) or "").strip()
    return "" if text == "NA" else text  # R's empty cell


def _unguard(text: str) -> str:
    """Take off the apostrophe that kept a spreadsheet from running it."""
    return text[1:] if text[:1] == "'" and is_formula(text[1:]) else text


def _read_skip(row: Row, cell: str) -> bool:
    if (word := cell.casefold().removesuffix(".0")) not in (*_SKIPPED, *NO, ""):
        row.refuse(f"`skipped` is {cell[:40]!r}. Write 1 for a row that cannot be rated, or leave it empty.")
    return word in _SKIPPED


def _read_time(row: Row, cell: str) -> float:
    if not cell:
        return 0
    try:
        time = datetime.fromisoformat(cell)
    except ValueError:
        row.refuse(f"`rated_at` is {cell[:40]!r}. Write a time such as 2026-03-01T14:30:00Z, or leave it empty.")
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
