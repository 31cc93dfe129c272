"""One row of a table, and its cells read as texts, ids, numbers or lists."""

import ast
import json
import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

from rejudge.errors import InputError
from rejudge.inputs import limits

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
            return name  # the usual cases, which every row of every build passes through
        if type(cell) is int and 0 <= cell < 10**15:
            return str(cell)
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
        if type(cell := self.get(column)) is int and 0 <= cell < 10**15 and not words:
            return float(cell)
        word = "" if cell is None else str(cell).strip().casefold()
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
        """A list of texts, given as a list, as a list in one cell, or as one text."""
        cell = self.get(column)
        if isinstance(cell, str) and re.fullmatch(r"""\s*\[\s*(["'].*["'])?\s*\]\s*""", cell, re.DOTALL):
            cell = self.parsed(column)
        entries = cell if isinstance(cell, list) else [cell]
        return tuple(self.as_text(column, entry) for entry in entries if entry not in (None, ""))


def parse_json(text: str, where: object) -> Any:
    try:
        return _DECODE(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}: not valid JSON ({error}). Correct it, or export it again.") from None
