"""The one reader of tables: CSV, TSV, JSON Lines, JSON and Parquet, as people save them."""

import ast
import csv
import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NoReturn

from rejudge.errors import InputError, name_some
from rejudge.inputs import limits
from rejudge.inputs.documents import open_text, read_text, reading
from rejudge.inputs.folders import is_present

TITLE_LINES = 30  # how far down a header may stand
_DECODE = json.JSONDecoder().decode
_NO_NUMBER = ("", "na", "n/a", "nan")
_NUMBER = re.compile(r"[+-]?(\d{1,15}([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?")
_WORDS = dict.fromkeys(("yes", "y", "pass", "passed", "true", "correct"), 1.0)
_WORDS |= dict.fromkeys(("no", "n", "fail", "failed", "false", "incorrect"), 0.0)


@lru_cache(maxsize=4096)
def fold(column: str) -> str:
    """`Item ID`, ` item-id` and `item_id` are one column."""
    return re.sub(r"[\s_-]+", "_", column.strip().casefold())


@dataclass(slots=True)  # frozen, it would take three times as long to make
class Row:
    """One record, with its place for messages. `cells` is keyed by the column names as written."""

    path: Path
    place: str
    cells: dict[str, Any]

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{self.path}, {self.place}: {problem}")

    def get(self, column: str, default: object = None) -> Any:
        if column in self.cells:
            return self.cells[column]
        wanted = fold(column)
        for name in self.cells:
            if fold(name) == wanted:
                return self.cells[name]
        return default

    def has(self, column: str) -> bool:
        """Also where the cell is null."""
        return self.get(column, self) is not self

    def others(self, taken: Collection[str]) -> dict[str, Any]:
        """The cells of every column but these, which are given folded."""
        return {name: cell for name, cell in self.cells.items() if name not in taken and fold(name) not in taken}

    def parsed(self, column: str) -> Any:
        """A cell that should hold a list or an object. In a CSV file that is JSON, or Python as pandas writes it."""
        cell = self.get(column)
        if isinstance(cell, str) and cell.strip()[:1] + cell.strip()[-1:] in ("[]", "{}"):
            try:
                return parse_json(cell, f"{self.path}, {self.place}, `{column}`")
            except InputError:
                with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
                    return ast.literal_eval(cell.strip()[: limits.TEXT_CHARACTERS])
                raise
        return cell

    def text(self, column: str) -> str | None:
        """A cell as the judge will see it. Anything but text is serialised with sorted keys."""
        cell = self.get(column)
        return None if cell is None else self.as_text(column, cell)

    def as_text(self, column: str, cell: object) -> str:
        if type(cell) is str and cell.isascii() and len(cell) <= limits.TEXT_CHARACTERS:
            return cell
        if isinstance(cell, float) and not math.isfinite(cell):
            self.refuse(f"`{column}` is {cell}, which stands for a missing value. Write the text, or null.")
        text = cell if isinstance(cell, str) else json.dumps(cell, sort_keys=True, ensure_ascii=False, default=str)
        if len(text) > limits.TEXT_CHARACTERS:
            self.refuse(f"`{column}` is over the limit of {limits.TEXT_CHARACTERS:,} characters. Shorten or drop it.")
        if not text.isascii() and re.search("[\ud800-\udfff]", text):
            self.refuse(f"`{column}` holds half of a character (a lone surrogate, such as \\ud83d). Remove it.")
        return text

    def optional_name(self, column: str) -> str | None:
        """An id. `7` and `"7"` are one; `"007"` is another."""
        cell = self.get(column)
        if cell is None:
            return None
        if type(cell) not in (str, int):
            self.refuse(f"`{column}` is {repr(cell)[:60]}, but an id is text or a whole number. Put it in quotes.")
        name = self.as_text(column, cell).strip()
        if len(name) > limits.NAME_CHARACTERS:
            self.refuse(f"`{column}` is over the limit of {limits.NAME_CHARACTERS:,} characters for an id.")
        return name or None

    def name(self, column: str) -> str:
        cell = self.cells.get(column)
        if type(cell) is str and cell.isascii() and len(cell) <= limits.NAME_CHARACTERS and (name := cell.strip()):
            return name  # the usual case, which every row of every build passes through
        return self.optional_name(column) or self.refuse(f"`{column}` is empty or missing. Fill it in.")

    def number(self, column: str) -> float | None:
        """A finite number, with a decimal point or a decimal comma; None for an empty cell, or R's and pandas'."""
        cell = self.get(column)
        if cell is None or (word := str(cell).strip()).lower() in _NO_NUMBER:
            return None
        if not _NUMBER.fullmatch(word):
            self.refuse(f"`{column}` is {word[:60]!r}, which is not a number. Write a number, or leave it empty.")
        return float(word.replace(",", "."))

    def score(self, column: str, words: Mapping[str, float | None] | None = None) -> float | None:
        """A number, or a word for one: yes and no, pass and fail, or one of `words`, which are given in lower case."""
        word = "" if (cell := self.get(column)) is None else str(cell).strip().casefold()
        for known in (words or {}, _WORDS):
            if word in known:
                return known[word]
        if word not in _NO_NUMBER and not _NUMBER.fullmatch(word):
            self.refuse(
                f"`{column}` is {str(cell)[:60]!r}, which is not a number, yes or no, or pass or fail. Write one of "
                "those, or import the file with a score for each word, as in --label-map good=1 bad=0."
            )
        return self.number(column)

    def texts(self, column: str) -> tuple[str, ...]:
        """A list of texts, given as a list, as a JSON list in one cell, or as one text."""
        cell = self.get(column)
        if isinstance(cell, str) and re.fullmatch(r'\s*\[\s*(".*")?\s*\]\s*', cell, re.DOTALL):
            cell = parse_json(cell, f"{self.path}, {self.place}, `{column}`")
        entries = cell if isinstance(cell, list) else [cell]
        return tuple(self.as_text(column, entry) for entry in entries if entry not in (None, ""))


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


def parse_json(text: str, where: object) -> Any:
    try:
        return _DECODE(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}: not valid JSON ({error}). Correct it, or export it again.") from None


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
