"""The verdict store: one immutable verdict per reply, under the hash of what was asked, loose or in a pack."""

import json
import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from rejudge.errors import StoreError
from rejudge.files import write_atomically
from rejudge.hashing import canonical, hash_bytes
from rejudge.store.index import LOOSE, Index
from rejudge.store.layout import NAME, PACKS, is_pack, list_folder, refuse_broken_link, split_name, walk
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


def decode(name: str, content: bytes, where: str) -> Verdict:
    """Refuses content that is not what its name says."""
    try:
        if hash_bytes(content) != name[33:49]:
            raise ValueError("its content does not match its name")
        fields = json.loads(content.decode())
        if (version := fields.pop("format")) > FORMAT:
            raise StoreError(f"{where}: it has format {version}, from a later rejudge. Upgrade rejudge.")
        verdict = Verdict(**fields)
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
        self._only = None if only is None else {split_name(name) for name in only if NAME.fullmatch(name)}
        self._index = Index()
        self._moved: dict[str, str] = {}  # the folders of files that are not where `write` puts them
        self._packs: list[Pack] = []
        self._starts = [0]  # the place of each pack's first verdict, and of the next pack's
        self._opened: set[str] = set()
        self._adding = Lock()
        self._unsynced: list[str] = []
        self.scan()

    def scan(self, request: str = "") -> None:
        """Look for new verdicts: everywhere, or where one request's would be written or packed."""
        for folder, names, others in walk(self.folder / request[:2]):
            usual = folder[-2:] if folder[:-3] == str(self.folder) else None
            for name in names:
                if self._only is None or split_name(name) in self._only:
                    self.add(name)
                    if name[:2] != usual:
                        self._moved[name] = folder
            self._open_packs(folder, others)
        # Last, because a pack appears before its loose files go: in another order a verdict could be missed.
        self._open_new_packs()

    def _open_new_packs(self) -> None:
        self._open_packs(folder := f"{self.folder}/{PACKS}", list_folder(folder))

    def _open_packs(self, folder: str, names: Iterable[str]) -> None:
        with self._adding:
            for name in names:
                if name not in self._opened and is_pack(name):
                    pack, start = Pack(f"{folder}/{name}"), self._starts[-1]
                    entries, only = enumerate(pack.read_names(), start), self._only
                    self._packs.append(pack)
                    self._starts.append(start + pack.size)
                    self._index.extend(entries if only is None else (e for e in entries if e[1] in only))
                    self._opened.add(name)

    def add(self, name: str) -> bool:
        """Note a verdict that exists. Returns whether it is news."""
        with self._adding:
            return self._index.add_loose(name)

    def __contains__(self, request: str) -> bool:
        return bool(self._index.names(request))

    def __iter__(self) -> Iterator[str]:
        return self._index.requests()

    def names(self, request: str) -> tuple[str, ...]:
        return self._index.names(request)

    def list_names(self, requests: Iterable[str]) -> Iterator[str]:
        """Every verdict name of these requests, in their order."""
        return chain.from_iterable(map(self._index.names, requests))

    def fingerprint(self, requests: Iterable[str]) -> str:
        """Changes when one of these requests gains or loses a verdict."""
        return hash_bytes("".join(self.list_names(requests)).encode())

    def is_packed(self, name: str) -> bool:
        return self._index.find_place(name) != LOOSE

    def locate(self, name: str) -> str:
        """A loose verdict's path, or `<pack>#<name>`."""
        if (place := self._index.find_place(name)) == LOOSE:
            return self._locate_loose(name)
        return f"{self._packs[bisect_right(self._starts, place) - 1].path}#{name}"

    def _locate_loose(self, name: str) -> str:
        return f"{self._moved[name]}/{name}" if name in self._moved else f"{self.folder}/{name[:2]}/{name}"

    def read(self, request: str) -> list[Verdict]:
        """A request's verdicts by attempt, ties broken by name."""
        return sorted([self.read_file(name) for name in self.names(request)], key=lambda verdict: verdict.attempt)

    def read_file(self, name: str) -> Verdict:
        return decode(name, self._read_content(name), self.locate(name))

    def read_table(self, names: Iterable[str]) -> "pl.DataFrame":
        """A row per name, in order. For many verdicts this is many times faster than `read_file`."""
        from rejudge.store.table import build_table

        listed = list(names)
        places = list(map(self._index.find_place, listed))
        order = sorted(range(len(listed)), key=places.__getitem__)
        packed = [places[at] for at in order if places[at] != LOOSE]
        loose = self._read_checked(listed[at] for at in order[len(packed) :])
        table = build_table(listed, order, chain(self._read_packed(packed), loose))
        for name in table.filter(table["format"] > FORMAT)["name"]:
            self.read_file(name)  # says what to do about it
        return table.drop("format")

    def _read_checked(self, names: Iterable[str]) -> Iterator[bytes]:
        for name in names:
            decode(name, content := self._read_content(name), self._locate_loose(name))
            yield content

    def _read_content(self, name: str) -> bytes:
        if (place := self._index.find_place(name)) == LOOSE:
            if (content := read_loose(path := self._locate_loose(name))) is not None:
                return content
            self._open_new_packs()
            if (place := self._index.find_place(name)) == LOOSE:
                raise StoreError(f"{path}: this verdict is gone. Restore it from git, or build again to pay for it.")
        (content,) = self._read_packed([place])
        return content

    def _read_packed(self, places: Sequence[int]) -> Iterator[bytes]:
        """`places` must not descend."""
        done = 0
        while done < len(places):
            number = bisect_right(self._starts, places[done]) - 1
            start, end = self._starts[number], bisect_right(places, self._starts[number + 1] - 1)
            yield from self._packs[number].read_rows([place - start for place in places[done:end]])
            done = end

    def write(self, request: str, verdict: Verdict) -> str:
        """One line with no line end, so that no checkout converts it and `sha256sum` confirms its name."""
        fields = {key: value for key, value in verdict._asdict().items() if value or key not in Verdict._field_defaults}
        content = canonical({"format": FORMAT, **fields})
        name = f"{request}.{hash_bytes(content)}.json"
        self._write(path := self._locate_loose(name), content)
        self._unsynced.append(path)
        self.add(name)
        return name

    def check_writable(self) -> None:
        """So that nothing is bought which could not be kept."""
        self._write(probe := self.folder / f".{os.urandom(8).hex()}.tmp", b" " * 4096)
        probe.unlink()

    def _write(self, path: Path | str, content: bytes) -> None:
        try:
            for _ in range(3):  # packing removes empty folders, perhaps this one just after it was made
                with suppress(FileNotFoundError, FileExistsError):
                    return write_atomically(path, content)
            write_atomically(path, content)
        except OSError as error:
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
