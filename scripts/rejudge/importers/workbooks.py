"""Excel's `.xlsx` files. Every cell is read as text, as if the sheet had been saved as CSV."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rejudge.errors import InputError, name_some
from rejudge.inputs import limits
from rejudge.inputs.documents import reading
from rejudge.inputs.tables import TITLE_LINES, Row, find_header, name_cells


def read_workbook(path: Path, sheet: str | None, required: Sequence[str]) -> Iterator[Row]:
    import fastexcel

    try:
        with reading(path, limits.WORKBOOK_BYTES), zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.JSON_BYTES:
                raise InputError(
                    f"{path}: it unpacks to over the limit of {limits.JSON_BYTES:,} bytes. Save it as CSV."
                )
        book = fastexcel.read_excel(path)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path}: it has no sheet {sheet!r}. Its sheets are: {name_some(book.sheet_names)}.")
        frames = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars().fill_null("")
            for name in (book.sheet_names if sheet is None else [sheet])
        }
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: not a readable Excel file ({cause}). Save it again, without a password.") from None
    name, start = _choose_sheet(path, frames, required)
    lines = enumerate(frames[name].slice(start).iter_rows(), start + 1)
    return name_cells(path, ((f"sheet {name}, row {number}", list(cells)) for number, cells in lines), required)


def _choose_sheet(path: Path, frames: dict[str, Any], required: Sequence[str]) -> tuple[str, int]:
    """The one sheet that has the header, and the index of the header's row."""

    def find(frame: Any) -> int:
        return find_header(path, ["\t".join(cells) for cells in frame.head(TITLE_LINES).iter_rows()], required)[0]

    starts = {}
    for name, frame in frames.items():
        with suppress(InputError):
            starts[name] = find(frame)
    if len(starts) > 1:
        raise InputError(f"{path}: the sheets {name_some(starts)} each hold a table. Name one with --sheet.")
    name = next(iter(starts or frames))
    return name, find(frames[name])
