"""Excel's `.xlsx` files. Every cell is read as text, as if the sheet had been saved as CSV."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from rejudge.errors import InputError, name_some
from rejudge.inputs import limits
from rejudge.inputs.documents import reading
from rejudge.inputs.tables import TITLE_LINES, Row, find_header, name_cells


def read_workbook(path: Path, sheet: str | None, required: Sequence[str]) -> Iterator[Row]:
    """The rows of the named sheet, or else of the one sheet that has the header."""
    sheets, starts = _load_sheets(path, sheet), {}

    def find_start(name: str) -> int:
        return find_header(path, ["\t".join(cells) for cells in sheets[name][:TITLE_LINES]], required)[0]

    for name in sheets:
        with suppress(InputError):
            starts[name] = find_start(name)
    if len(starts) > 1:
        raise InputError(f"{path}: the sheets {name_some(starts)} each hold a table. Name one with --sheet.")
    start = find_start(name := next(iter(starts or sheets)))
    lines = enumerate(sheets[name][start:], start + 1)
    return name_cells(path, ((f"sheet {name}, row {number}", cells) for number, cells in lines), required)


def _load_sheets(path: Path, sheet: str | None) -> dict[str, list[list[str]]]:
    try:
        with reading(path, limits.WORKBOOK_BYTES), zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.JSON_BYTES:
                raise InputError(f"{path}: it unpacks to over {limits.JSON_BYTES:,} bytes, the limit. Save it as CSV.")
        with CalamineWorkbook.from_path(path) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise InputError(f"{path}: it has no sheet {sheet!r}. Its sheets are: {name_some(book.sheet_names)}.")
            names = book.sheet_names if sheet is None else [sheet]
            return {name: _read_cells(book.get_sheet_by_name(name, load_merged_cells=True)) for name in names}
    except (zipfile.BadZipFile, CalamineError) as error:
        raise InputError(f"{path}: not a readable Excel file ({error}). Save it again, without a password.") from None


def _read_cells(sheet: CalamineSheet) -> list[list[str]]:
    """A merged range keeps its text in its first cell. Left empty, the others would be judged as blank outputs."""
    rows = [list(map(_format_cell, cells)) for cells in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        for cells in rows[top : bottom + 1]:
            cells[left : right + 1] = rows[top][left : left + 1] * len(cells[left : right + 1])
    return rows


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):  # Excel keeps all numbers as floats, and shows 15 digits of them
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else f"{cell:.15g}"
    if isinstance(cell, CellError):
        return cell.value
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
