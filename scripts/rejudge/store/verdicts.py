"""The verdict store: one immutable file per reply, under the hash of what was asked."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rejudge.errors import StoreError
from rejudge.files import write_atomically
from rejudge.hashing import canonical, hash_bytes
from rejudge.inputs.documents import Document

if TYPE_CHECKING:
    import polars as pl

FORMAT = 2
NAME = re.compile(r"[0-9a-f]{32}\.[0-9a-f]{16}\.json")
_NAME_LENGTH = 54


class Verdict(NamedTuple):
    asked: Document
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


class Store:
    """An index of the file names is read once. Files are opened only when their content is needed."""

    def __init__(self, folder: Path, only: Iterable[str] | None = None) -> None:
        """With `only`, the store shows no file but those named."""
        self.folder = folder
        self._only = None if only is None else set(only)
        self._names: dict[str, tuple[str, ...]] = {}
        self._moved: dict[str, str] = {}  # the folders of files that are not where `write` puts them
        self._unsynced: list[str] = []
        self.scan()

    def scan(self, request: str = "") -> None:
        """Look for new files: everywhere, or where one request's would be written."""
        folders = [str(self.folder / request[:2])]
        while folders:
            folder = folders.pop()
            usual = folder[-2:] if folder[:-3] == str(self.folder) else None
            for name in self._list(folder):
                if len(name) != _NAME_LENGTH or name[32] != "." or name[49:] != ".json":
                    if os.path.isdir(inner := f"{folder}/{name}"):
                        folders.append(inner)
                elif self._only is None or name in self._only:
                    self.add(name)
                    if name[:2] != usual:
                        self._moved[name] = folder

    def _list(self, folder: str) -> list[str]:
        try:
            return os.listdir(folder)
        except FileNotFoundError:
            return []
        except OSError as error:  # taken as empty, its verdicts would be bought again
            raise StoreError(f"{folder}: it cannot be listed ({error.strerror}). Fix that, and run again.") from None

    def add(self, name: str) -> bool:
        """Note a file that exists. Returns whether it is news."""
        known = self._names.get(name[:32], ())
        if name not in known:
            self._names[name[:32]] = tuple(sorted((*known, name))) if known else (name,)
        return name not in known

    def __contains__(self, request: str) -> bool:
        return request in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def names(self, request: str) -> tuple[str, ...]:
        return self._names.get(request, ())

    def list_names(self, requests: Iterable[str]) -> Iterator[str]:
        """Every verdict name of these requests, in their order."""
        return (name for request in requests for name in self.names(request))

    def read_table(self, names: Iterable[str]) -> "pl.DataFrame":
        """A row per name, in order."""
        import polars as pl

        texts = dict.fromkeys(("reply", "reasoning", "finish_reason", "model"), pl.String)
        columns = {"attempt": pl.Int64, **texts, "cost_usd": pl.Float64, "bought_on": pl.String}
        rows = [
            (name, name[:32], *(getattr(verdict, column) for column in columns))
            for name in names
            for verdict in [self.read_file(name)]
        ]
        return pl.DataFrame(rows, schema={"name": pl.String, "request": pl.String, **columns}, orient="row")

    def fingerprint(self, requests: Iterable[str]) -> str:
        """Changes when one of these requests gains or loses a verdict."""
        return hash_bytes("".join(["".join(self._names.get(request, ())) for request in requests]).encode())

    def locate(self, name: str) -> str:
        return f"{self._moved[name]}/{name}" if name in self._moved else f"{self.folder}/{name[:2]}/{name}"

    def read(self, request: str) -> list[Verdict]:
        """A request's verdicts by attempt, ties broken by name."""
        return sorted([self.read_file(name) for name in self.names(request)], key=lambda verdict: verdict.attempt)

    def read_file(self, name: str) -> Verdict:
        path = self.locate(name)
        try:
            with open(path, "rb", buffering=0) as handle:
                content = handle.read().strip()  # an editor or git may have added a line end
            if hash_bytes(content) != name[33:49]:
                raise ValueError("its content does not match its name")
            fields = json.loads(content.decode())
            if (version := fields.pop("format")) > FORMAT:
                raise StoreError(f"{path}: it has format {version}, from a later rejudge. Upgrade rejudge.")
            verdict = Verdict(**fields)
            if hash_bytes(canonical(verdict.asked), 32) != name[:32]:
                raise ValueError("it answers another request than its name says")
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise StoreError(
                f"{path}: this verdict is damaged ({error}). It is kept, and was not bought again. "
                "Restore it from git or, to pay for it again, move it out of the store."
            ) from None
        return verdict

    def write(self, request: str, verdict: Verdict) -> str:
        """One line with no line end, so that no checkout converts it and `sha256sum` confirms its name."""
        fields = {key: value for key, value in verdict._asdict().items() if value or key not in Verdict._field_defaults}
        content = canonical({"format": FORMAT, **fields})
        name = f"{request}.{hash_bytes(content)}.json"
        self._write(path := self.locate(name), content)
        self._unsynced.append(path)
        self.add(name)
        return name

    def check_writable(self) -> None:
        """So that nothing is bought which could not be kept."""
        self._write(probe := self.folder / f".{os.urandom(8).hex()}.tmp", b" " * 4096)
        probe.unlink()

    def _write(self, path: Path | str, content: bytes) -> None:
        try:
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
