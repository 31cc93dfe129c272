"""Chat messages, in OpenAI's and Anthropic's shapes, as a transcript that a judge or a person can read.

Stored verdicts are addressed by this text, so a change here makes users pay again.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from rejudge.errors import InputError
from rejudge.hashing import hash_bytes
from rejudge.inputs import limits
from rejudge.inputs.tables import Row

THINKING_KEYS = ("reasoning_content", "reasoning", "thinking")  # of a message
THINKING_TYPES = ("thinking", "redacted_thinking", "reasoning")  # of a part

_OPENING = "Transcript. Each part starts at a line in brackets that ends in #{}; no other line starts one."
_OPENED = re.compile(re.escape(_OPENING).replace(r"\{\}", "([0-9a-f]{6})"))
_MEDIA = re.compile("image|audio|video|file|document|screenshot")
# Ids and signatures are random, and give the vendor away.
_OPAQUE = {"type", "id", "call_id", "tool_use_id", "status", "signature", "encrypted_content", "cache_control"}
_SHAPE = 'Write a list such as [{"role": "user", "content": "..."}].'

Part = tuple[str, str]  # a heading and its text


def render_transcript(messages: object) -> str:
    """Every text stands unchanged under its heading. Headings end in a code that no text holds, so none is forged."""
    if not isinstance(messages, list | tuple):
        raise InputError(f"it is not a list of messages. {_SHAPE}")
    if len(messages) > limits.TURNS:
        raise InputError(f"its {len(messages):,} messages are over the limit of {limits.TURNS:,}. Shorten it.")
    if not messages:
        return ""
    reader = _Reader()
    try:
        parts = [part for number, message in enumerate(messages, 1) for part in reader.read_message(message, number)]
    except RecursionError:
        raise InputError("it is nested too deeply. Flatten it.") from None
    whole = "\0".join([f"{heading}\0{text}" for heading, text in parts])
    digest = hash_bytes(whole.encode(errors="surrogatepass"), 64)
    while f"#{digest[:6]}" in whole:
        digest = hash_bytes(digest.encode(), 64)
    code = digest[:6]
    blocks = [f"[{heading} #{code}]\n{text}" if text else f"[{heading} #{code}]" for heading, text in parts]
    return "\n\n".join([_OPENING.format(code), *blocks])


def split_transcript(text: str) -> list[Part]:
    """The parts of a rendered transcript; none for any other text."""
    if not (opened := _OPENED.match(text)):
        return []
    pieces = re.split(rf"\n\n\[([^\n]*) #{opened[1]}\](?:\n(?!\n\[[^\n]* #{opened[1]}\]))?", text)
    return list(zip(pieces[1::2], pieces[2::2], strict=True))


def read_transcript(row: Row) -> str | None:
    """A row's messages, given as a list or as JSON in one cell."""
    messages = row.parsed("messages")
    return None if messages in (None, "") else render_cell(row, "messages", messages)


def render_cell(row: Row, column: str, messages: object) -> str:
    try:
        text = render_transcript(messages)
    except InputError as error:
        row.refuse(f"`{column}`: {error}")
    return row.as_text(column, text)


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)


def _quote(name: object) -> str:
    """A name in a heading stays on its line."""
    return name if isinstance(name, str) and re.fullmatch(r"[\w./:-]+", name) else json.dumps(str(name))


def _first(record: dict[str, Any], *keys: str) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None), None)


class _Reader:
    """Tool calls are numbered in place of their ids, so two runs that did the same read the same."""

    def __init__(self) -> None:
        self._calls = 0
        self._numbers: dict[str, int] = {}

    def read_message(self, message: object, number: int) -> list[Part]:
        if not isinstance(message, dict) or not isinstance(message.get("role") or message.get("type"), str):
            raise InputError(f"message {number} has no `role`. {_SHAPE}")
        if not (role := message.get("role")):  # an item of OpenAI's Responses API
            return list(self._read_part("assistant", message)) or [("assistant", "")]
        if not message.keys() & {"content", "tool_calls", "function_call", "refusal", "audio", *THINKING_KEYS}:
            raise InputError(f"message {number} has no `content`. {_SHAPE}")
        if (role := str(role).strip().lower()) in ("tool", "function"):
            return self._read_result(message)
        speaker = _quote(role) + (f" named {_quote(message['name'])}" if message.get("name") else "")
        parts = [(f"{speaker}, thinking", _as_text(message[key])) for key in THINKING_KEYS if message.get(key)][:1]
        parts += self._read_content(speaker, message.get("content"))
        if message.get("refusal"):
            parts.append((f"{speaker}, refusal", _as_text(message["refusal"])))
        if isinstance(audio := message.get("audio"), dict):
            parts.append((f"{speaker}, audio (not shown)", _as_text(audio.get("transcript"))))
        calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
        if not isinstance(calls, list) or not all(isinstance(call, dict) for call in calls):
            raise InputError(f"`tool_calls` of message {number} is not a list of objects. Write one for each call.")
        parts += [self._read_call(speaker, call) for call in calls]
        return parts or [(speaker, "")]

    def _read_content(self, speaker: str, content: object) -> Iterator[Part]:
        if isinstance(content, list) and all(isinstance(part, str) or _has_type(part) for part in content):
            for part in content:
                yield from self._read_content(speaker, part)
        elif isinstance(content, dict) and _has_type(content):
            yield from self._read_part(speaker, content)
        elif text := _as_text(content):
            yield speaker, text

    def _read_part(self, speaker: str, part: dict[str, Any]) -> Iterator[Part]:
        kind = part["type"]
        if kind in ("text", "input_text", "output_text") and "text" in part:
            yield from self._read_content(speaker, _as_text(part["text"]))
        elif kind in THINKING_TYPES:
            thought = part.get("thinking") or part.get("reasoning") or part.get("content") or part.get("summary")
            pieces = thought if isinstance(thought, list) else [thought or part.get("text")]
            texts = [_as_text(piece.get("text", piece) if isinstance(piece, dict) else piece) for piece in pieces]
            yield f"{speaker}, thinking", "\n".join(texts)
        elif kind == "refusal":
            yield f"{speaker}, refusal", _as_text(part.get("refusal"))
        elif kind.endswith(("tool_result", "_call_output")):
            yield from self._read_result(part)
        elif kind.endswith(("tool_use", "_call")) and not kind.startswith("image"):
            yield self._read_call(speaker, part)
            if (result := _first(part, "output", "outputs", "results", "error")) is not None:  # a hosted tool's
                yield f"result of tool call {self._calls}", _as_text(result)
        elif _MEDIA.search(kind):
            yield _read_media(speaker, part)
        else:
            shown = {key: value for key, value in part.items() if key not in _OPAQUE and value is not None}
            yield f"{speaker}, {_quote(kind)}", _as_text(shown or None)

    def _read_call(self, speaker: str, call: dict[str, Any]) -> Part:
        self._calls += 1
        if (call_id := _first(call, "call_id", "id")) is not None:
            self._numbers[str(call_id)] = self._calls
        inner = _first(call, "function", "custom")
        body = inner if isinstance(inner, dict) else call
        name = _first(body, "name", "function", "type") or "unnamed"
        arguments = _first(body, "arguments", "input", "args", "action", "queries", "code")
        return f"{speaker}, tool call {self._calls}: {_quote(name)}", _as_text(arguments)

    def _read_result(self, result: dict[str, Any]) -> list[Part]:
        kind = "error" if result.get("is_error") else "result"
        if number := self._numbers.get(str(_first(result, "tool_call_id", "tool_use_id", "call_id"))):
            heading = f"{kind} of tool call {number}"
        else:
            name = _first(result, "name", "tool_name")
            heading = f"{kind} of a tool call" + (f": {_quote(name)}" if name else "")
        content = _first(result, "content", "output")
        # A tool's own JSON may have a `type` too. It is data, and must not read as a call or lose a key.
        blocks = content if isinstance(content, list) else [content]
        if not all(_is_block(block) for block in blocks):
            return [(heading, _as_text(content))]
        return list(self._read_content(heading, content)) or [(heading, "")]


def _has_type(part: object) -> bool:
    return isinstance(part, dict) and isinstance(part.get("type"), str)


def _is_block(part: Any) -> bool:
    """Whether a piece of a tool's result is one of the providers' content blocks."""
    if not _has_type(part):
        return False
    carriers = {"source", "image_url", "image", "data", "file", "file_id", "file_data", "file_url", "audio", "video"}
    is_media = _MEDIA.search(part["type"]) and part.keys() & carriers
    return bool(is_media or "encrypted_content" in part or (part["type"].endswith("text") and "text" in part))


def _read_media(speaker: str, part: dict[str, Any]) -> Part:
    """Named, with its title or address where it has one. A document of plain text is shown."""
    kind = part["type"].removeprefix("input_").removeprefix("output_").removesuffix("_url")
    inner = _first(part, "source", part["type"], "image_url", "file_url")
    details = part | (inner if isinstance(inner, dict) else {"url": inner})
    name = _as_text(_first(details, "title", "filename", "url", "media_type"))
    name = "" if name.startswith("data:") or len(name) > limits.NAME_CHARACTERS else name
    if details["type"] in ("text", "content"):
        heading = f"{speaker}, {_quote(kind)}" + (f": {_quote(name)}" if name else "")
        return heading, _as_text(_first(details, "data", "content"))
    return f"{speaker}, {_quote(kind)} (not shown)", name
