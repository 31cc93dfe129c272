"""The verdict store: one immutable verdict per reply, under the hash of what was asked, loose or in a pack."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rejudge.errors import StoreError
from rejudge.files import write_atomically
from rejudge.hashing import canonical, hash_bytes
from rejudge.store.index import LOOSE, Index
from rejudge.store.layout import (
    HASH,
    NAME,
    PACKS,
    is_batch_folder,
    is_pack,
    list_folder,
    refuse_broken_link,
    refuse_name,
    walk,
)
from rejudge.store.packs import Pack

if TYPE_CHECKING:
    import polars as pl

    from rejudge.inputs.documents import Document

FORMAT = 2


class Verdict(NamedTuple):
    asked: "Document"
    attempt: int
    reply: str
    finish_reason: str
    model: str
    usage: dict[str, int] | None
    rates: dict[str, float]
    cost_usd: float
    batch: bool
    # Format 1 has none of the following, and format 2 leaves out those that are empty.
    reasoning: str = ""  # the thinking text
    max_tokens: int | None = None  # a raised limit that this attempt was asked with
    bought_on: str | None = None  # an ISO date in UTC, not a moment: the same reply twice in a day is one file
    address: str | None = None  # a hash of the server's address


def _damaged(where: str, cause: object) -> StoreError:
    return StoreError(
        f"{where}: this verdict is damaged ({cause}). It is kept, and was not bought again. "
        "Restore it from git or, to pay for it again, move it out of the store."
    )


def read_loose(path: str) -> bytes | None:
    """None if the file is gone, as it is once another process has packed it."""
    try:
        with open(path, "rb", buffering=0) as handle:
            return handle.read().strip()  # an editor or git may have added a line end
    except FileNotFoundError:
        refuse_broken_link(path)
        return None
    except OSError as error:
        raise _damaged(path, error.strerror) from None


def _parse(content: bytes, where: str) -> Verdict:
    fields = json.loads(content.decode())
    if (version := fields.pop("format")) > FORMAT:
        raise StoreError(f"{where}: it has format {version}, from a later rejudge. Upgrade rejudge.")
    return Verdict(**fields)


def decode(name: str, content: bytes, where: str) -> Verdict:
    """Refuses content that is not what its name says."""
    try:
        if hash_bytes(content) != name[33:49]:
            raise ValueError("its content does not match its name")
        verdict = _parse(content, where)
        if hash_bytes(canonical(verdict.asked), 32) != name[:32]:
            raise ValueError("it answers another request than its name says")
        if b"\n" in content:
            raise ValueError("it is not one line")
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise _damaged(where, error) from None
    return verdict


class Store:
    """An index of the names is read once. Verdicts are read only when their content is needed."""

    def __init__(self, folder: Path, only: Iterable[str] | None = None) -> None:
        """With `only`, the store shows no verdict but those named."""
        self.folder = folder
        self._index = Index(None if only is None else list(filter(NAME.fullmatch, only)))
        self._moved: dict[str, str] = {}  # the folders of files that are not where `write` puts them
        self._opened: set[str] = set()  # the names of packs
        self._renamed: dict[str, str] = {}  # paths of other files, by the hash in their name
        self._seen = sha256()
        self._unsynced: list[str] = []
        self.scan()
        # Two stores that had the same state when they were opened held the same verdicts. It costs no lookup.
        self.state = self._seen.hexdigest()[:32]

    def scan(self, request: str = "") -> None:
        """Look for new verdicts: everywhere, or where one request's would be written or packed."""
        for folder, names, others in walk(self.folder / request[:2]):
            usual = folder[-2:] if folder[:-3] == str(self.folder) else None
            self._seen.update("".join(names).encode())
            for name in names:
                self._index.add_loose(name)
                if name[:2] != usual:
                    self._moved[name] = folder
            self._open_packs(folder, others)
        # Last, because a pack appears before its loose files go: in another order a verdict could be missed.
        self._open_new_packs()

    def _open_new_packs(self) -> None:
        self._open_packs(folder := f"{self.folder}/{PACKS}", list_folder(folder))

    def _open_packs(self, folder: str, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._opened and is_pack(name):
                self._index.add_pack(Pack(f"{folder}/{name}"))
                self._opened.add(name)
                self._seen.update(name[:32].encode())
            elif (found := HASH.search(name)) and not is_pack(name) and not is_batch_folder(Path(folder), self.folder):
                self._renamed[found[0].lower()] = f"{folder}/{name}"

    def add(self, name: str) -> None:
        """Note a verdict that another process has written."""
        self._index.add_loose(name)

    def __contains__(self, request: str) -> bool:
        return bool(self._index.names(request))

    def __iter__(self) -> Iterator[str]:
        return self._index.requests()

    def names(self, request: str) -> tuple[str, ...]:
        return self._index.names(request)

    def list_names(self, requests: Iterable[str]) -> Iterator[str]:
        """Every verdict name of these requests, in their order."""
        return chain.from_iterable(map(self._index.names, requests))

    def is_packed(self, name: str) -> bool:
        return self._index.find_place(name) != LOOSE

    def locate(self, name: str) -> str:
        """A loose verdict's path, or `<pack>#<name>`."""
        if (place := self._index.find_place(name)) == LOOSE:
            return self._locate_loose(name)
        pack, _ = next(self._index.find_rows([place]))
        return f"{pack.path}#{name}"

    def _locate_loose(self, name: str) -> str:
        return f"{self._moved[name]}/{name}" if name in self._moved else f"{self.folder}/{name[:2]}/{name}"

    def read(self, request: str) -> list[Verdict]:
        """A request's verdicts by attempt, ties broken by name."""
        return sorted([self.read_file(name) for name in self.names(request)], key=lambda verdict: verdict.attempt)

    def read_file(self, name: str) -> Verdict:
        return decode(name, self._read_content(name), self.locate(name))

    def read_many(self, names: Iterable[str]) -> Iterator[Verdict]:
        """Each verdict once, in the order that is fastest. Unlike `read_table` it needs no polars."""
        places = set()
        for name in dict.fromkeys(names):
            if (place := self._index.find_place(name)) == LOOSE:
                yield self.read_file(name)
            else:
                places.add(place)
        for pack, rows in self._index.find_rows(sorted(places)):
            yield from (_parse(content, pack.path) for content in pack.read_contents(rows))

    def read_table(self, names: Iterable[str]) -> "pl.DataFrame":
        """A row per name, in order. For many verdicts this is many times faster than `read_file`."""
        from rejudge.store.table import build_table

        listed = list(names)
        table = build_table(listed, list(map(self._index.find_place, listed)), self._read_packed, self._read_checked)
        for name in table.filter(table["format"] > FORMAT)["name"]:
            self.read_file(name)  # says what to do about it
        return table.drop("format")

    def _read_checked(self, name: str) -> bytes:
        decode(name, content := self._read_content(name), self._locate_loose(name))
        return content + b"\n"

    def _read_content(self, name: str) -> bytes:
        if (place := self._index.find_place(name)) == LOOSE:
            if (content := read_loose(path := self._locate_loose(name))) is not None:
                return content
            self._open_new_packs()
            if (place := self._index.find_place(name)) == LOOSE:
                raise StoreError(f"{path}: this verdict is gone. Restore it from git, or build again to pay for it.")
        return b"".join(self._read_packed([place]))[:-1]

    def _read_packed(self, places: Sequence[int]) -> Iterator[bytes]:
        return (lines for pack, rows in self._index.find_rows(places) for lines in pack.read_rows(rows))

    def write(self, request: str, verdict: Verdict) -> str:
        """One line with no line end, so that no checkout converts it and `sha256sum` confirms its name."""
        fields = dict(zip(Verdict._fields, verdict, strict=True), format=FORMAT)
        for key in Verdict._field_defaults:
            if not fields[key]:
                del fields[key]
        content = canonical(fields)
        name = f"{request}.{hash_bytes(content)}.json"
        self._write(path := self._locate_loose(name), content)
        self._unsynced.append(path)
        self._index.add_loose(name)
        return name

    def check_writable(self) -> None:
        """So that nothing is bought which could not be kept, or which a renamed file holds already."""
        packs = {name[:32] for name in self._opened}
        for digest, path in self._renamed.items():
            if digest not in packs and digest not in self:
                raise refuse_name(path)
        self._write(probe := self.folder / f".{os.urandom(8).hex()}.tmp", b" " * 4096)
        probe.unlink()

    def _write(self, path: Path | str, content: bytes, retries: int = 3) -> None:
        try:
            write_atomically(path, content)
        except OSError as error:
            if retries and isinstance(error, FileNotFoundError | FileExistsError):
                # Packing removes empty folders, and may have removed this one just after it was made.
                return self._write(path, content, retries - 1)
            raise StoreError(
                f"{self.folder}: a verdict cannot be written ({error.strerror}), so buying has stopped. "
                "Free some space or make the folder writable, then run the same command again."
            ) from None

    def sync(self) -> None:
        """Flush new files to the disk, against a power cut. Safe to call from another thread."""
        paths, self._unsynced = self._unsynced, []
        for path in paths:
            with suppress(OSError), open(path, "rb", buffering=0) as handle:
                os.fsync(handle)
