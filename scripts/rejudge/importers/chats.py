"""Conversations: telling them from other JSON, and dividing them into what was asked and what the arm did."""

from typing import Any

from rejudge.importers.imported import Conversation, make_plain
from rejudge.inputs.documents import Document
from rejudge.inputs.messages import render_cell, split_transcript
from rejudge.inputs.tables import Row

_SPEAKERS = {"human": "user", "gpt": "assistant", "ai": "assistant", "bot": "assistant", "model": "assistant"}


def find_messages(cell: object) -> list[Any] | None:
    """The messages in a cell, or None if it holds anything else. ShareGPT's `from` and `value` are translated."""
    entries: list[Any] = cell if isinstance(cell, list) else [cell]
    if not entries or not all(isinstance(entry, dict) for entry in entries):
        return None
    if all(entry.keys() >= {"from", "value"} for entry in entries):
        names = {"from": "role", "value": "content"}
        entries = [{names.get(key, key): value for key, value in entry.items()} for entry in entries]
    if not any("role" in entry and entry.keys() & {"content", "tool_calls"} for entry in entries):
        return None
    return [_name_speaker(entry) if isinstance(entry.get("role"), str) else entry for entry in entries]


def _name_speaker(message: Document) -> Document:
    role = message["role"].strip().lower()
    return message | {"role": _SPEAKERS.get(role, role)}


def split_chat(messages: list[Any]) -> tuple[list[Any], list[Any]]:
    """What stands before the assistant first speaks or acts, and all from there on."""
    start = next((n for n, m in enumerate(messages) if m.get("role", "assistant") == "assistant"), len(messages))
    return messages[:start], messages[start:]


def read_question(row: Row, messages: list[Any]) -> tuple[str, Document]:
    """An item's source, and the fields that go with it. One plain question needs no transcript."""
    transcript = render_cell(row, "messages", messages)
    parts = split_transcript(transcript)
    if [heading for heading, _ in parts] == ["user"]:
        return parts[0][1], {}
    return transcript, {"messages": make_plain(messages)}


def read_reply(row: Row, messages: list[Any]) -> tuple[Conversation | str | None, Document]:
    """An output, and the fields that go with it. One plain reply needs no transcript, and its thinking is a field."""
    if len(messages) != 1:
        return Conversation(messages) if messages else None, {}
    parts = split_transcript(render_cell(row, "messages", messages))
    said, thought = ([text for name, text in parts if name == one] for one in ("assistant", "assistant, thinking"))
    if len(said) + len(thought) < len(parts):
        return Conversation(messages), {}
    return "\n".join(said), {"thinking": "\n".join(thought)} if thought else {}


def read_content(content: Any) -> str | None:
    """The text of a chat message, in the shapes that tools give it. Reasoning is not part of it."""
    if isinstance(content, list):
        return "\n".join(text for part in content if (text := read_content(part)))
    if isinstance(content, dict):
        return read_content(next((content[key] for key in ("answer", "text", "content") if key in content), None))
    return None if content is None else str(content)
