"""Datasets: their items and alternative references."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rejudge.errors import InputError, name_some
from rejudge.inputs import limits
from rejudge.inputs.folders import is_present, list_folder
from rejudge.inputs.messages import read_transcript
from rejudge.inputs.project import Project, check_id
from rejudge.inputs.tables import Row, read_table, refuse_repeat, require_table

ITEM_COLUMNS = frozenset(("item_id", "source", "references", "group", "tags"))


@dataclass(frozen=True)
class Criterion:
    text: str
    weight: float = 1
    name: str | None = None


@dataclass(frozen=True)
class Item:
    item_id: str
    source: str
    references: tuple[str, ...] = ()
    group: str | None = None
    tags: tuple[str, ...] = ()
    fields: Mapping[str, Any] = field(default_factory=dict, hash=False)  # every other column, as written
    where: str = field(default="", compare=False)  # the file and the row, for messages

    @cached_property
    def criteria(self) -> tuple[Criterion, ...]:
        """Read when first asked for: to any scorer but a checklist, `criteria` is a column like another."""
        return read_criteria(Row(Path(self.where or "The item"), f"item {self.item_id!r}", dict(self.fields)))


def read_criteria(row: Row, column: str = "criteria") -> tuple[Criterion, ...]:
    """A list of texts or of `{text, weight, name}`, or one of them alone."""
    cell = row.parsed(column)
    entries = [entry for entry in (cell if isinstance(cell, list | tuple) else [cell]) if entry not in (None, "")]
    if len(entries) > limits.CRITERIA:
        row.refuse(f"its {len(entries):,} criteria are over the limit of {limits.CRITERIA}. Split the item.")
    return tuple(
        entry
        if isinstance(entry, Criterion)
        else _read_criterion(
            Row(row.path, f"{row.place}, `{column}` {number}", entry if isinstance(entry, dict) else {"text": entry})
        )
        for number, entry in enumerate(entries, 1)
    )


def _read_criterion(row: Row) -> Criterion:
    if unknown := row.others(("text", "weight", "name")):
        row.refuse(f"unknown key {name_some(f'`{key}`' for key in unknown)}. The keys are text, weight and name.")
    if not isinstance(text := row.get("text"), str) or not text.strip():
        row.refuse("a criterion needs its text. Write a sentence, or an object with `text` and `weight`.")
    if (weight := row.number("weight")) == 0:
        row.refuse("a `weight` of 0 would be paid for and never count. Give another, or remove the criterion.")
    return Criterion(row.as_text("text", text), 1 if weight is None else weight, row.optional_name("name"))


def read_tags(row: Row, column: str) -> tuple[str, ...]:
    """A list, a mapping (as `key=value`), or one cell with commas, semicolons or bars between the tags."""
    cell = row.get(column)
    if isinstance(cell, dict):
        return tuple(sorted(row.as_text(column, f"{key}={value}") for key, value in cell.items()))
    tags = row.texts(column)
    if tags == (cell,):
        tags = tuple(re.split("[,;|]", cell))
    return tuple(sorted({tag.strip() for tag in tags} - {""}))


def _read_item(row: Row) -> Item:
    item_id = row.name("item_id")
    if (source := row.text("source")) is None and (source := read_transcript(row)) is None:
        row.refuse("`source` is missing. Add the text that the outputs respond to, or the conversation as `messages`.")
    references, group, tags = row.texts("references"), row.optional_name("group"), read_tags(row, "tags")
    return Item(item_id, source, references, group, tags, row.others(ITEM_COLUMNS), f"{row.path}, {row.place}")


def load_items(project: Project, dataset_id: str, reference_id: str | None = None) -> list[Item]:
    """The items in order of id, so that the order of rows changes nothing."""
    folder = project.dataset(dataset_id)
    if not is_present(folder):
        known = name_some(path.name for path in list_folder(folder.parent)) or "none yet"
        raise InputError(f"{folder}: there is no dataset `{dataset_id}` (there are: {known}). See `rejudge import`.")
    path = require_table(folder, "items")
    items: list[Item] = []
    seen: dict[str, str] = {}
    for row in read_table(path, ("item_id", "source|messages")):
        items.append(item := _read_item(row))
        refuse_repeat(seen, item.item_id, row, f"item_id {item.item_id!r}")
    if not items:
        raise InputError(f"{path}: it has no items. Add rows with `item_id` and `source`.")
    items.sort(key=lambda item: item.item_id)
    if reference_id is None:
        return items
    references = load_references(project, dataset_id, reference_id)
    return [replace(item, references=references.get(item.item_id, ())) for item in items]


def load_references(project: Project, dataset_id: str, reference_id: str) -> dict[str, tuple[str, ...]]:
    path = require_table(project.dataset(dataset_id) / "references", check_id(reference_id, "The reference id"))
    references: dict[str, tuple[str, ...]] = {}
    seen: dict[str, str] = {}
    for row in read_table(path, ("item_id", "references")):
        item_id = row.name("item_id")
        refuse_repeat(seen, item_id, row, f"item_id {item_id!r}")
        references[item_id] = row.texts("references")
    return references
