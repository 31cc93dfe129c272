"""The one reader of tables: CSV, TSV, JSON Lines, JSON and Parquet, as people save them."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rejudge.errors import InputError, name_some
from rejudge.inputs import limits
from rejudge.inputs.documents import open_text, read_text, reading
from rejudge.inputs.folders import is_present
from rejudge.inputs.rows import Row as Row
from rejudge.inputs.rows import fold as fold
from rejudge.inputs.rows import parse_json as parse_json

TITLE_LINES = 30  # how far down a header may stand


def refuse_repeat(seen: dict[Any, str], key: object, row: Row, what: str) -> None:
    """Remember where a key stands, and refuse a second row with it."""
    if key in seen:
        row.refuse(f"{what} is a duplicate of {seen[key]}. Keep one of the two rows.")
    seen[key] = row.place


def find_table(folder: Path, stem: str) -> Path | None:
    found = [path for suffix in (".jsonl", ".csv") if is_present(path := folder / f"{stem}{suffix}")]
    if len(found) > 1:
        raise InputError(f"{folder}: it has both {stem}.jsonl and {stem}.csv. Keep one.")
    return found[0] if found else None


def require_table(folder: Path, stem: str) -> Path:
    if path := find_table(folder, stem):
        return path
    raise InputError(f"{folder}: it has no {stem}.jsonl or {stem}.csv. Add one, or use `rejudge import`.")


def read_table(path: Path, required: Sequence[str] = ()) -> Iterator[Row]:
    """The rows that are not blank. In a CSV file the header is the first line with the `required` columns.

    A required column may be several names with `|` between them, any of which will do.
    """
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise InputError(f"{path}: a table must end in one of {', '.join(_READERS)}. Save it as one of those.")
    with reading(path, limits.TABLE_BYTES):
        yield from _READERS[suffix](path, required)


def read_json(path: Path) -> Any:
    return parse_json(read_text(path, limits.JSON_BYTES), path)


def _read_lines(path: Path) -> Iterator[str]:
    with open_text(path) as handle:
        for number, line in enumerate(iter(lambda: handle.readline(limits.ROW_CHARACTERS), ""), 1):
            if len(line) == limits.ROW_CHARACTERS:
                raise InputError(f"{path}, line {number}: it is over the limit of {len(line):,} characters.")
            yield line


def _as_row(path: Path, place: str, record: object) -> Row:
    if not isinstance(record, dict):
        raise InputError(f'{path}, {place}: a row must be a JSON object, such as {{"item_id": "1", ...}}.')
    return Row(path, place, record)


def _read_json_lines(path: Path, _required: Sequence[str]) -> Iterator[Row]:
    name = str(path)
    for number, line in enumerate(_read_lines(path), 1):
        if not line.isspace():
            yield _as_row(path, place := f"line {number}", parse_json(line, f"{name}, {place}"))


def _read_json_list(path: Path, _required: Sequence[str]) -> Iterator[Row]:
    return list_rows(path, read_json(path))


def list_rows(path: Path, records: object) -> Iterator[Row]:
    if not isinstance(records, list):
        raise InputError(f"{path}: a JSON table must be a list of objects. Export it as records, or as JSON Lines.")
    for number, record in enumerate(records, 1):
        yield _as_row(path, f"row {number}", record)


def _read_parquet(path: Path, _required: Sequence[str]) -> Iterator[Row]:
    import polars

    try:
        with path.open("rb") as handle:
            frame = polars.read_parquet(handle)
    except (polars.exceptions.PolarsError, polars.exceptions.PanicException) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}). Export it again.") from None
    for number, record in enumerate(frame.iter_rows(named=True), 1):
        yield Row(path, f"row {number}", record)


def find_header(path: Path, top: list[str], required: Sequence[str]) -> tuple[int, str]:
    """The header's line index and separator."""
    wanted = [set(map(fold, column.split("|"))) for column in required]
    lines = [
        (index, separator, {fold(cell.strip(' "')) for cell in line[:100_000].rstrip().split(separator)} - {""})
        for index, line in enumerate(top)
        for separator in ",;\t|"
    ]
    if fitting := [line for line in lines if all(names & line[2] for names in wanted) and len(line[2]) > 1]:
        index = fitting[0][0]
        return max((line for line in fitting if line[0] == index), key=lambda line: len(line[2]))[:2]
    closest = max(
        (line[2] for line in lines), key=lambda cells: sum(bool(names & cells) for names in wanted), default=set()
    )
    absent = [" or ".join(f"`{name}`" for name in sorted(names)) for names in wanted if not names & closest]
    raise InputError(
        f"{path}: no header line with the column {name_some(absent) or 'names'} "
        f"was found (the closest has: {name_some(sorted(closest))[:200] or 'nothing'}). Add or rename the column."
    )


def name_cells(
    path: Path, lines: Iterator[tuple[str, list[str]]], required: Sequence[str], advice: str = "Name the column."
) -> Iterator[Row]:
    """Rows from lines of cells, each with its place. The first line is the header."""
    place, header = next(lines)
    header = [cell.strip() for cell in header]
    while header and not header[-1]:
        header.pop()
    named, folded = Counter(filter(None, header)), Counter(map(fold, header))
    wanted = [column.partition("|")[0] for column in required]
    if twice := [name for name in named if named[name] > 1] + [name for name in wanted if folded[name] > 1]:
        raise InputError(f"{path}, {place}: the column `{twice[0]}` stands twice. Keep one.")
    width = len(header)
    for place, cells in lines:
        row = Row(path, place, dict(zip(header, cells, strict=False)))
        row.cells.pop("", None)
        if len(cells) > width and any(map(str.strip, cells[width:])):
            row.refuse(f"it has more cells than the header. {advice}")
        if any(map(str.strip, cells)) and cells[:width] != header:
            yield row


def _read_csv(path: Path, required: Sequence[str]) -> Iterator[Row]:
    csv.field_size_limit(limits.ROW_CHARACTERS)
    lines = _read_lines(path)
    top = list(islice(lines, TITLE_LINES))
    start, separator = find_header(path, top, required)
    typed_with_spaces = top[start].count(f"{separator} ") == top[start].count(separator)
    reader = csv.reader(chain(top[start:], lines), delimiter=separator, skipinitialspace=typed_with_spaces, strict=True)

    def place_cells() -> Iterator[tuple[str, list[str]]]:
        number = start + 1
        try:
            for cells in reader:
                yield f"line {number}", cells
                number = start + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: bad quoting ({error}). Double each quote in a cell.") from None

    return name_cells(path, place_cells(), required, f"Put text that contains {separator!r} in quotes.")


_READERS = {
    ".csv": _read_csv,
    ".tsv": _read_csv,
    ".txt": _read_csv,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".json": _read_json_list,
    ".parquet": _read_parquet,
}
TABLE_SUFFIXES = tuple(_READERS)
