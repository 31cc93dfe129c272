"""sheet.csv: the sample as a table to fill in."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rejudge.display import format_csv
from rejudge.errors import InputError
from rejudge.inputs.documents import Document
from rejudge.inputs.folders import is_present
from rejudge.inputs.tables import fold
from rejudge.modes.base import Mode
from rejudge.plan.sheets.files import OWN_COLUMNS, Mark, Marks, merge_files
from rejudge.plan.sheets.rows import Entry, Rows


def render_sheet(rows: Rows, entries: Sequence[Entry]) -> str:
    """No arm's name and no judge's score is in it. The BOM tells Excel that it is UTF-8."""
    numbers = {item: number for number, item in enumerate(dict.fromkeys(entry.item for entry in entries), 1)}
    columns = rows.mode.lay_out_sheet([rows.judging_set.items[item] for item in numbers])
    table = [_describe_entry(rows, entry, numbers[entry.item]) for entry in entries]
    if clash := [name for name in columns if fold(name) in (*table[0], *OWN_COLUMNS)]:
        raise InputError(f"{rows.scorer.path}: a sheet has a column `{clash[0]}` of its own. Rename it in `task`.")
    return "\ufeff" + format_csv([*table[0], *columns], ([*row.values(), *[""] * len(columns)] for row in table))


def _describe_entry(rows: Rows, entry: Entry, number: int) -> Document:
    judging_set, item, columns = rows.judging_set, rows.judging_set.items[entry.item], entry.columns[0]
    texts: Document = {"source": item.source}
    for place, column in enumerate(columns, 1):
        suffix = f"_{place}" if len(columns) > 1 else ""
        for n, field in enumerate(rows.mode.task.shows):
            texts[f"{field}{suffix} (shown)"] = judging_set.shown[entry.item][column][n]
        texts[f"output{suffix}"] = judging_set.outputs[entry.item][column]
    return {"token": entry.token} | rows.mode.lay_out_row(item, number, texts)


def protect_ratings(folder: Path, mode: Mode, kept: Marks) -> None:
    """Refuse to draw over a sheet that somebody filled in where it lay."""
    if not is_present(sheet := folder / "sheet.csv"):
        return
    move = f"Move it to {folder / 'ratings'}/<rater>.csv to keep what is in it, or delete it, and draw again."
    try:
        filled = merge_files([sheet], mode).values()
    except InputError as error:
        raise InputError(f"{error} {move}") from None
    for token, mark in (found for given in filled for found in given.items()):
        if not any(token in given and _is_kept(mark, given[token]) for given in kept.values()):
            raise InputError(f"{sheet}: it holds ratings that are nowhere else. {move}")


def _is_kept(mark: Mark, other: Mark) -> bool:
    return np.array_equal(mark.values, other.values, equal_nan=True) and mark.remark in ("", other.remark)
