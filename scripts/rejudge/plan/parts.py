"""The fields under `task.shows`, as the text that a judge or a rater reads."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rejudge.errors import InputError, name_some
from rejudge.inputs.dataset import Item
from rejudge.inputs.messages import read_transcript
from rejudge.inputs.runs import Output
from rejudge.inputs.tables import Row


class Part(NamedTuple):
    """One labelled text of a prompt."""

    label: str
    text: str


def gather_fields(item: Item) -> dict[str, Any]:
    named = {"references": list(item.references), "group": item.group, "tags": list(item.tags)}
    return dict(item.fields) | {name: cell for name, cell in named.items() if cell}


def render_shown(fields: Iterable[str], item: Item, outputs: Iterable[Output | None]) -> list[tuple[str, ...]]:
    """Each output's text for each field: from its own row if that has one, else from the item's."""
    of_item = {field: _render_field(item.where, gather_fields(item), field) for field in fields}

    def render(output: Output, field: str) -> str:
        own = _render_field(output.where, output.fields, field)
        if (text := of_item[field] if own is None else own) is None:
            known = name_some(sorted({*gather_fields(item), *output.fields}), 20) or "no other fields"
            raise InputError(
                f"{output.where or item.where}: `shows` names `{field}`, but neither this output nor its item "
                f"{item.item_id!r}{f' ({item.where})' if output.where else ''} has it. They have: {known}. "
                "Add it to either (as [] where there is nothing to show), or take it out of `shows`."
            )
        return text

    return [tuple([render(output, field) for field in of_item]) if output else () for output in outputs]


def _render_field(where: str, cells: Mapping[str, Any], field: str) -> str | None:
    row = Row(Path(where), f"`{field}`", dict(cells))
    if (cell := row.get(field)) is None or cell == "":
        return None
    if field == "messages":
        return read_transcript(row)
    if isinstance(cell, str) and re.match(r"""\s*\[\s*["'{\]]""", cell):  # a list, as a CSV file has to hold it
        with suppress(InputError):
            cell = row.parsed(field)
    entries = [_render_entry(row, field, entry) for entry in (cell if isinstance(cell, list | tuple) else [cell])]
    if len(entries) == 1:  # a table's one cell and a list of one are the same
        return entries[0]
    between = "\n\n" if any("\n" in entry for entry in entries) else "\n"
    return row.as_text(field, between.join(f"[{number}] {entry}" for number, entry in enumerate(entries, 1)))


def _render_entry(row: Row, field: str, entry: object) -> str:
    """An object's texts stand as they are, without JSON's escapes, so that the judge can quote them."""
    if isinstance(entry, dict):
        return "\n".join(
            f"{row.as_text(field, key)}: {row.as_text(field, entry[key])}" for key in sorted(entry, key=str)
        )
    return row.as_text(field, entry)
