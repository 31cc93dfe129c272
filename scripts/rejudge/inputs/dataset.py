"""Datasets: their items and alternative references."""

import re
from dataclasses import dataclass, replace

from rejudge.errors import InputError, name_some
from rejudge.inputs.project import Project, check_id
from rejudge.inputs.tables import Row, read_table, refuse_repeat, require_table


@dataclass(frozen=True)
class Item:
    item_id: str
    source: str
    references: tuple[str, ...] = ()
    group: str | None = None
    tags: tuple[str, ...] = ()


def read_tags(row: Row, column: str) -> tuple[str, ...]:
    """A list, a mapping (as `key=value`), or one cell with commas, semicolons or bars between the tags."""
    cell = row.get(column)
    if isinstance(cell, dict):
        return tuple(sorted(row.as_text(column, f"{key}={value}") for key, value in cell.items()))
    tags = row.texts(column)
    if tags == (cell,):
        tags = tuple(re.split("[,;|]", cell))
    return tuple(sorted({tag.strip() for tag in tags} - {""}))


def load_items(project: Project, dataset_id: str, reference_id: str | None = None) -> list[Item]:
    """The items in order of id, so that the order of rows changes nothing."""
    folder = project.dataset(dataset_id)
    if not folder.is_dir():
        known = name_some(sorted(path.name for path in folder.parent.glob("[!.]*"))) or "none yet"
        raise InputError(f"{folder}: there is no dataset `{dataset_id}` (there are: {known}). See `rejudge import`.")
    path = require_table(folder, "items")
    items: list[Item] = []
    seen: dict[str, str] = {}
    for row in read_table(path, ("item_id", "source")):
        item_id = row.name("item_id")
        refuse_repeat(seen, item_id, row, f"item_id {item_id!r}")
        if (source := row.text("source")) is None:
            row.refuse("`source` is missing. Add the text that the outputs respond to.")
        items.append(Item(item_id, source, row.texts("references"), row.optional_name("group"), read_tags(row, "tags")))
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
