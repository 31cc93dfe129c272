"""Inspect's logs, as `.eval` archives or as JSON."""

import sys
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rejudge.errors import InputError
from rejudge.importers.imported import Imported, Options, read_content
from rejudge.inputs import limits
from rejudge.inputs.dataset import Item
from rejudge.inputs.documents import Document, reading
from rejudge.inputs.tables import Row, parse_json

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile


def read_archive(path: Path, options: Options, imported: Imported) -> None:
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
            _read_samples(header, samples, options, imported)
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: not a readable Inspect log ({error}). Copy or export it again.") from None


def read_log(path: Path, log: Document, options: Options, imported: Imported) -> None:
    samples = (Row(path, f"sample {n}", sample) for n, sample in enumerate(log.get("samples") or (), 1))
    _read_samples(log, samples, options, imported)


def _read_samples(header: Document, samples: Iterable[Row], options: Options, imported: Imported) -> None:
    for row in samples:
        sample = row.cells
        if sample.get("epoch", 1) != 1:
            imported.notes.setdefault(f"{row.path.name} has several epochs; the first was imported.")
            continue
        output = sample.get("output") or {}
        model = header["eval"]["model"] if header["eval"]["model"] != "none/none" else output.get("model")
        item_id = imported.add_item(
            row, Item(row.name("id"), row.as_text("input", _read_input(sample)), row.texts("target"))
        )
        choices = () if sample.get("error") else output.get("choices")
        text = _resolve(sample, choices[0]["message"]["content"]) if choices else None
        imported.add_output(row, imported.name_arm(row, options, model), item_id, text)


def _read_input(sample: Document) -> str:
    given = sample["input"]
    if isinstance(given, list) and len(given) > 1:
        text = "\n\n".join(f"{message['role']}: {_resolve(sample, message['content'])}" for message in given)
    else:
        text = _resolve(sample, given[0]["content"] if isinstance(given, list) else given)
    choices = [f"{chr(ord('A') + n)}) {choice}" for n, choice in enumerate(sample.get("choices") or ())]
    return "\n".join([text, "", *choices]) if choices else text


def _resolve(sample: Document, content: Any) -> str:
    """Inspect moves long texts into attachments."""
    texts = [read_content(part) or "" for part in (content if isinstance(content, list) else [content])]
    marker = "attachment://"
    return "\n".join(sample["attachments"][t.removeprefix(marker)] if t.startswith(marker) else t for t in texts if t)
