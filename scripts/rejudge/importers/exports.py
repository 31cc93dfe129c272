"""A file to import, opened once, so that every importer can look at it to tell whether it is its own."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from rejudge.errors import InputError, name_some
from rejudge.importers.columns import ABSENT, list_anchors, take_path
from rejudge.importers.imported import Imported
from rejudge.importers.workbooks import read_workbook
from rejudge.inputs.tables import TABLE_SUFFIXES, Row, list_rows, read_json, read_table

SUFFIXES = (*TABLE_SUFFIXES, ".eval", ".xlsx")


class Export:
    def __init__(self, path: Path, imported: Imported) -> None:
        self.path, self.suffix, self._imported = path, path.suffix.lower(), imported
        if self.suffix not in SUFFIXES:
            raise InputError(f"{path}: a file to import must end in one of {', '.join(SUFFIXES)}. Save it as one.")
        self._document = read_json(path) if self.suffix == ".json" else None
        self.top: dict[str, Any] = self._document if isinstance(self._document, dict) else {}  # a JSON object's keys

    @cached_property
    def first(self) -> Row:
        if (row := next(self._rows, None)) is None:
            raise InputError(f"{self.path}: it has no rows. Check the export.")
        return row

    def rows(self) -> Iterator[Row]:
        """Once only."""
        return chain([self.first], self._rows)

    def has_keys(self, *keys: str) -> bool:
        """Whether the rows are of a known layout. Naming an output column makes any file a plain table."""
        options = self._imported.options
        is_table = options.columns.keys() & {"output", "messages"} or options.arm_columns is not None
        return not is_table and self.first.cells.keys() >= set(keys)

    @cached_property
    def _rows(self) -> Iterator[Row]:
        options = self._imported.options
        if self.suffix == ".xlsx":
            return read_workbook(self.path, options.sheet, list_anchors(options))
        if self.suffix != ".json":
            return read_table(self.path, list_anchors(options))
        return list_rows(self.path, self._find_records() if self.top else self._document)

    def _find_records(self) -> object:
        lists = [key for key, cell in self.top.items() if isinstance(cell, list) and cell and isinstance(cell[0], dict)]
        key = self._imported.options.rows_key or (lists[0] if len(lists) == 1 else None)
        records, rest = take_path(self.top, key) if key else (ABSENT, {})
        if not isinstance(records, list):
            problem = f"there is no list of rows under `{key}`" if key else "it is not clear which key holds the rows"
            raise InputError(
                f"{self.path}: {problem}. Name the key, or a dotted path to it, with --rows-key. "
                f"The keys are: {name_some(f'`{name}`' for name in lists or self.top)}."
            )
        shared = {name: rest.pop(name) for name in ("arm", "model") if isinstance(rest.get(name), str)}
        beside = f" Left out, as they are no rows: {name_some(f'`{name}`' for name in rest)}." if rest else ""
        self._imported.note(f"The rows of {self.path.name} are those under `{key}`.{beside}")
        return [shared | record if isinstance(record, dict) else record for record in records] if shared else records
