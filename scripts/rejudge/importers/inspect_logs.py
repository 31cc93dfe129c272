"""Inspect's logs, as `.eval` archives or as JSON."""

import sys
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rejudge.errors import InputError
from rejudge.importers.chats import read_content, read_question, read_reply
from rejudge.importers.exports import Export
from rejudge.importers.imported import Imported
from rejudge.inputs import limits
from rejudge.inputs.dataset import Item
from rejudge.inputs.documents import Document, reading
from rejudge.inputs.tables import Row, parse_json

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile


# `events` and its companions are Inspect's trace of the same messages, many times their size.
_NO_FIELDS = {"id", "epoch", "input", "target", "choices", "messages", "output", "metadata"}
_NO_FIELDS |= {"events", "events_data", "timelines", "transcript", "attachments"}
_ATTACHMENT = "attachment://"


def is_log(export: Export) -> bool:
    return export.suffix == ".eval" or isinstance(export.top.get("eval"), dict)


def read_log(export: Export, imported: Imported) -> None:
    if export.suffix == ".eval":
        _read_archive(export.path, imported)
    else:
        samples = enumerate(export.top.get("samples") or (), 1)
        _read_samples(export.top, (Row(export.path, f"sample {n}", sample) for n, sample in samples), imported)


def _read_archive(path: Path, imported: Imported) -> None:
    """Members are read one at a time, and never written to disk."""
    try:
        with reading(path, limits.TABLE_BYTES), zipfile.ZipFile(path) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            if sum(sizes.values()) > limits.ARCHIVE_BYTES or max(sizes.values(), default=0) > limits.ROW_CHARACTERS:
                raise InputError(
                    f"{path}: it unpacks to more than the limit of {limits.ARCHIVE_BYTES:,} bytes, "
                    f"or {limits.ROW_CHARACTERS:,} for one sample. Split the log."
                )

            def load(name: str) -> Any:
                with archive.open(name) as member:  # a bounded read, in case the stated size is false
                    return parse_json(member.read(sizes[name]).decode(), f"{path}, {name}")

            header = load("header.json" if "header.json" in sizes else "_journal/start.json")
            samples = (Row(path, name, load(name)) for name in sizes if name.startswith("samples/") and sizes[name])
            _read_samples(header, samples, imported)
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: not a readable Inspect log ({error}). Copy or export it again.") from None


def _read_samples(header: Document, samples: Iterable[Row], imported: Imported) -> None:
    for row in samples:
        attachments = row.cells.get("attachments") or {}
        sample = {key: row.cells.get(key) for key in ("input", "choices", "messages", "output")}
        sample = _resolve(sample, attachments)
        output = sample["output"] or {}
        model = header["eval"]["model"] if header["eval"]["model"] != "none/none" else output.get("model")
        item_id = _add_item(row, sample, imported)
        last = {"role": "assistant"} | output["choices"][0]["message"] if output.get("choices") else None
        prompt, done = _divide(sample, last)
        reply, own = read_reply(row, done)
        own |= {key: cell for key, cell in row.others(_NO_FIELDS).items() if cell not in (None, [], {})}
        own |= {"usage": output["usage"]} if output.get("usage") else {}
        own |= {"prompt_messages": prompt} if [m["content"] for m in prompt] not in ([], [sample["input"]]) else {}
        if row.cells.get("error"):
            reply, own = None, own | ({"messages": done} if done else {})
        if row.cells.get("events"):
            imported.note(f"The `events` of {row.path.name}, which repeat its messages, are left out.")
        imported.own_fields.update(own)
        imported.add_output(
            row,
            imported.name_arm(row, model),
            item_id,
            reply,
            _resolve((row.cells.get("metadata") or {}) | own, attachments),
            sample=row.optional_name("epoch") or "1",
            short=last and (read_content(last.get("content")) or ""),
        )


def _add_item(row: Row, sample: Document, imported: Imported) -> str:
    given = sample["input"]
    messages = [{"role": "user", "content": given}] if isinstance(given, str) else given
    texts = [read_content(message["content"]) or "" for message in messages]
    short = "\n\n".join(f"{m['role']}: {t}" if texts[1:] else t for m, t in zip(messages, texts, strict=True))
    if choices := "\n".join(f"{chr(ord('A') + n)}) {text}" for n, text in enumerate(sample["choices"] or ())):
        short = f"{short}\n\n{choices}"
    source, fields = read_question(row, messages)
    if not fields:
        source = short
    elif choices:
        source, fields = read_question(row, [*messages, {"role": "user", "content": choices}])
    item = Item(row.name("id"), row.as_text("input", source), row.texts("target"), fields=fields)
    return imported.add_item(row, item, short=short)


def _divide(sample: Document, last: Document | None) -> tuple[list[Any], list[Any]]:
    """The prompt as the solvers made it, and all that the model then said and did."""
    messages = [_translate(message) for message in sample["messages"] or ()]
    examples = 0 if isinstance(sample["input"], str) else sum(m["role"] == "assistant" for m in sample["input"])
    turns = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
    own = turns[examples:]
    prompt, done = (messages[: own[0]], messages[own[0] :]) if own else (messages, [])
    if last and not (own and read_content(messages[own[-1]]["content"]) == read_content(last.get("content"))):
        done.append(last)  # an agent's submitted answer, or an output that no solver added to the messages
    return prompt, done


def _translate(message: Document) -> Document:
    """Inspect's messages are OpenAI's, but for a tool's error."""
    if message["role"] == "tool" and (error := message.get("error")):
        return message | {"is_error": True, "content": message.get("content") or error["message"]}
    return message


def _resolve(value: Any, attachments: Document) -> Any:
    """Inspect moves long texts into attachments."""
    if isinstance(value, dict):
        return {key: _resolve(inner, attachments) for key, inner in value.items()}
    if isinstance(value, list):
        return [_resolve(inner, attachments) for inner in value]
    is_moved = isinstance(value, str) and value.startswith(_ATTACHMENT)
    return attachments[value.removeprefix(_ATTACHMENT)] if is_moved else value
