"""Any table: long, with a row per output, or wide, with a column per arm. Chat logs are tables too."""

from collections.abc import Iterator
from typing import Any

from rejudge.importers.chats import find_messages, read_question, read_reply, split_chat
from rejudge.importers.columns import Layout, lift_paths, list_named, map_columns
from rejudge.importers.exports import Export
from rejudge.importers.imported import Imported, Rating, keep_fields, make_plain, name_by_content
from rejudge.importers.promptfoo import split_mark
from rejudge.inputs import limits
from rejudge.inputs.dataset import Item, read_tags
from rejudge.inputs.documents import Document
from rejudge.inputs.messages import render_cell
from rejudge.inputs.tables import Row, fold

_ITEM_ROLES = ("id", "source", "instruction", "references", "criteria", "group", "tags")
_SHARED_SOURCE = (
    "Give each item its own id, or name a column that all arms share with --source-column. "
    "If the arms differ in their system prompts, give --system-apart."
)


def read_rows(export: Export, imported: Imported) -> None:
    paths = [name for name in list_named(imported.options) if "." in name or "[" in name]
    readers: dict[tuple[str, ...], _Reader] = {}
    has_outputs = None
    for given in export.rows():
        row = lift_paths(given, paths) if paths else given
        if (reader := readers.get(header := tuple(row.cells))) is None:
            layout = map_columns(row, imported.options, has_outputs)
            if not readers:
                mapped = ", ".join(f"{role} from `{name}`" for role, name in layout.columns.items())
                imported.note(f"Columns of {row.path.name}: {mapped}.")
            reader, has_outputs = readers.setdefault(header, _Reader(layout, imported)), layout.has_outputs
        reader.read(row)


class _Reader:
    """Reads the rows that have one set of columns."""

    def __init__(self, layout: Layout, imported: Imported) -> None:
        self.layout, self.imported, self._columns, self._options = layout, imported, layout.columns, imported.options
        self._item_columns = [layout.columns[role] for role in _ITEM_ROLES if role in layout.columns]
        self._last: tuple[object, str] = None, ""  # an item's cells and its id: its rows tend to be neighbours
        imported.own_fields.update(self._options.rating_columns)

    def read(self, row: Row) -> None:
        columns, cells = self._columns, row.cells
        fields = {name: cells[name] for name in self.layout.fields}
        for name, column in self._options.fields.items():
            fields[name] = row.get(column)
        asked, reply = self._divide_chat(row, fields) if "messages" in columns else (None, None)
        if not self.layout.has_outputs:
            self._add_item(row, asked, keep_fields(fields))
            return
        if (key := [asked, *map(cells.get, self._item_columns)]) != self._last[0]:
            self._last = key, self._add_item(row, asked, {})
        item_id, sample = self._last[1], self._read_sample(row, fields) if "sample" in columns else None
        rated = self._options.rating_columns
        for arm, output, own, short in self._list_outputs(row, reply):
            if not isinstance(output, str) and (messages := find_messages(output)):
                short = row.as_text("output", output)
                output, own = read_reply(row, messages)
            numbered = self.imported.add_output(
                row, arm, item_id, output, fields | own, sample=sample, short=short, may_repeat=bool(rated)
            )
            for column in rated:
                if (score := row.score(column, self._options.label_words)) is not None:
                    rater = row.name(columns["rater"]) if "rater" in columns else "rater"
                    self.imported.add_rating(row, Rating(item_id, arm, numbered, rater, fold(column)), score)

    def _list_outputs(self, row: Row, reply: list[Any] | None) -> Iterator[tuple[str, object, Document, str | None]]:
        """Each arm in the row, with its output, the fields that came out of that, and its shorter form."""
        for column in self.layout.arms:
            output, marks = split_mark(column, cell := row.get(column))
            self.imported.own_fields.update(marks)
            yield column.strip(), output, marks, cell if marks else None
        if reply is not None:
            yield self._name_arm(row), *read_reply(row, reply), None
        elif not self.layout.arms:
            yield self._name_arm(row), row.cells.get(self._columns.get("output", "")), {}, None

    def _name_arm(self, row: Row) -> str:
        column = self._columns.get("arm")
        arm = self._options.arm or (row.name(column) if column else row.path.stem)
        if column and fold(column) == "model":
            self.imported.runs[arm]["model"] = row.name(column) if self._options.arm else arm
        return arm

    def _read_sample(self, row: Row, fields: Document) -> str | None:
        """A column that was only guessed to number the tries may hold anything, and is then a field."""
        cell = row.get(column := self._columns["sample"])
        is_name = type(cell) is int or (isinstance(cell, str) and len(cell) <= limits.NAME_CHARACTERS)
        if is_name or cell is None or "sample" in self._options.columns:
            return row.optional_name(column)
        fields[column] = cell
        return None

    def _divide_chat(self, row: Row, fields: Document) -> tuple[list[Any] | None, list[Any] | None]:
        """The messages that belong to the item, and those that are the arm's output."""
        columns = self._columns
        if self._logs_request(row):
            fields[columns["messages"]] = row.get(columns["messages"])
            return None, None
        cell = row.parsed(columns["messages"]) or []
        render_cell(row, columns["messages"], messages := find_messages(cell) or cell)  # refuse a wrong shape by row
        if isinstance(system := fields.get("system"), str | list):  # Anthropic keeps it beside the messages
            messages = [{"role": "system", "content": system}, *messages]
            del fields["system"]
        if self._options.system_apart:
            prompts = [message for message in messages if message.get("role") in ("system", "developer")]
            messages = [message for message in messages if message not in prompts]
            fields |= {"system_prompt": [message.get("content") for message in prompts]} if prompts else {}
        if "output" in columns or self.layout.arms or not self.layout.has_outputs:
            answer = {"role": "assistant", "content": row.get(columns.get("output", ""))}
            return messages[:-1] if messages and messages[-1].items() >= answer.items() else messages, None
        asked, reply = split_chat(messages)
        known = self.imported.find_item(row.name(columns["id"])) if "id" in columns else None
        if known and (history := known.fields.get("messages")) and messages[: len(history)] == history:
            return None, messages[len(history) :]
        if "source" in columns or (known and fold(columns["id"]) == "item_id"):
            source = row.text(columns["source"]) if "source" in columns else known and known.source
            return None, reply if asked and read_question(row, asked)[0] == source else messages
        return asked, reply

    def _logs_request(self, row: Row) -> bool:
        """Whether the messages beside an output are how the arm was prompted for an item that is stored as text."""
        columns = self._columns
        if "messages" in self._options.columns or not columns.keys() >= {"id", "output"}:
            return False
        stored = self.imported.stored.get(row.name(columns["id"]))
        if stored is None or "messages" in stored.fields:
            return False
        said = [message.get("content") for message in find_messages(row.get(columns["messages"])) or ()]
        return said not in ([stored.source], [stored.source, row.get(columns["output"])])

    def _add_item(self, row: Row, asked: list[Any] | None, fields: Document) -> str:
        columns, imported = self._columns, self.imported
        source, short, own = self._read_source(row, asked)
        item_id = self._name_item(row, source, short)
        if (known := imported.find_item(item_id)) and source in (None, ""):  # people write a source once, on top
            source, short = known.source, None
        if source is None:
            return item_id
        if "criteria" in columns and (criteria := row.get(columns["criteria"])) not in (None, ""):
            own["criteria"] = make_plain(criteria)
        item = Item(
            item_id,
            source,
            row.texts(columns["references"]) if "references" in columns else (),
            row.optional_name(columns["group"]) if "group" in columns else None,
            read_tags(row, columns["tags"]) if "tags" in columns else (),
            fields | own,
        )
        return imported.add_item(row, item, short=short, remedy=_SHARED_SOURCE)

    def _name_item(self, row: Row, source: str | None, short: str | None) -> str:
        if not (column := self._columns.get("id")):
            column = self._columns.get("source") or self._columns["messages"]
            return name_by_content(source or row.refuse(f"`{column}` has no question. Fill it in."))
        if fold(column) in ("query_id", "conversation_id") and "id" not in self._options.columns and source:
            # A dataset may have been made without this column. New ids would have its items judged twice.
            for by_content in (name_by_content(source), name_by_content(short or source)):
                if by_content in self.imported.stored:
                    return by_content
        return row.name(column)

    def _read_source(self, row: Row, asked: list[Any] | None) -> tuple[str | None, str | None, Document]:
        """The source, its shorter form (see `Imported.add_item`), and the fields that go with it."""
        column = self._columns.get("source")
        short = row.text(column) if column else None
        if messages := (find_messages(row.get(column)) if column else asked):
            source, fields = read_question(row, messages)
            return source, short, fields
        if "instruction" in self._columns and (instruction := row.text(self._columns["instruction"])):
            return join_instruction(instruction, short), short, {}
        return short, None, {}


def join_instruction(instruction: str, given: str | None) -> str:
    return f"{instruction}\n\n{given}" if given and given.strip() else instruction
