"""sheet.csv: the sample as a table to fill in."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rejudge.audit.ratings import read_filled, read_sheets
from rejudge.audit.sample import Entry
from rejudge.display import format_csv
from rejudge.errors import InputError
from rejudge.inputs.tables import fold
from rejudge.modes.base import Mode
from rejudge.plan.passes import Pass


def render_sheet(plan: Pass, entries: Sequence[Entry]) -> str:
    """No arm's name and no judge's score is in it. The BOM tells Excel that it is UTF-8."""
    mode, items = plan.mode, plan.judging_set.items
    outputs = ["output"] if mode.rated_at_once == 1 else [f"output_{n + 1}" for n in range(mode.rated_at_once)]
    header = ["token", *(["item"] if mode.rates_against_all else []), "source", *outputs]
    if clash := [name for name in mode.lay_out_sheet() if fold(name) in header]:
        raise InputError(f"{plan.scorer.path}: a sheet has a column `{clash[0]}` of its own. Rename that dimension.")
    numbers = {item: number for number, item in enumerate(dict.fromkeys(entry.item for entry in entries), 1)}
    rows = (
        [
            entry.token,
            *([numbers[entry.item]] if mode.rates_against_all else []),
            items[entry.item].source,
            *entry.texts,
        ]
        + [""] * len(mode.lay_out_sheet())
        for entry in entries
    )
    return "\ufeff" + format_csv([*header, *mode.lay_out_sheet()], rows)


def protect_ratings(folder: Path, mode: Mode) -> None:
    """Refuse to draw over a sheet that somebody filled in where it lay."""
    sheet = folder / "sheet.csv"
    if not sheet.is_file():
        return
    kept = read_sheets(folder, mode).values()
    move = f"Move it to {folder / 'ratings'}/<rater>.csv to keep what is in it, or delete it, and draw again."
    try:
        filled = {token: values for token, values in read_filled(sheet, mode).items() if not np.isnan(values).all()}
    except InputError as error:
        raise InputError(f"{error} {move}") from None
    for token, values in filled.items():
        if not any(np.array_equal(values, given.get(token, ()), equal_nan=True) for given in kept):
            raise InputError(f"{sheet}: it holds ratings that are nowhere else. {move}")
