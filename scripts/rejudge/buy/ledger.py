"""The write-ahead ledger: how processes in one project agree on money, requests and pace.

It is a log of events, one JSON list a line, appended under a lock. Each process replays what the others wrote.

    hold    request, owner, invocation, provider, usd, verdicts so far   written before a call is sent
    stored  request, file name, usd                                      its verdict is in the store
    free    request                                                      it failed, and was not billed
    lost    request, usd                                                 it failed, and may have been billed
    paid    request, usd                                                 it was billed, and gives no verdict
    pace    provider, time                                               when the next call may start
    spent   invocation, usd                                              stands for events that were compacted

A hold both reserves money and claims the request. Its owner is a process, alive while it locks its file under
`owners/`, or a batch, alive while its record exists.
"""

import fcntl
import json
import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from rejudge.buy.batch_records import BATCH, BatchRecords
from rejudge.errors import StoreError
from rejudge.files import dump_lines, lock, write_atomically
from rejudge.keyset import KeySet
from rejudge.store.verdicts import Store

_INVOCATIONS_KEPT = 500


class Hold(NamedTuple):
    owner: str
    invocation: str
    provider: str
    usd: float
    verdicts: int

    @property
    def is_batch(self) -> bool:
        return self.owner.startswith(BATCH)


class Ledger:
    """Enter it to take part. Without that, `replay` gives a read-only view."""

    def __init__(self, folder: Path, store: Store) -> None:
        self.folder, self.store = folder, store
        self.batch_records = BatchRecords(store.folder, folder)
        self.owner = os.urandom(6).hex()
        self.holds: dict[str, Hold] = {}
        self.lost: defaultdict[str, float] = defaultdict(float)  # by request
        self.committed: defaultdict[str, float] = defaultdict(float)  # by invocation: held, stored or lost
        self.in_batches: defaultdict[str, float] = defaultdict(float)  # by invocation
        self.in_flight: Counter[str] = Counter()  # by provider
        self.next_call: dict[str, float] = {}  # by provider
        self.watched_usd = 0.0
        self._watched, self._counted = KeySet(), KeySet()
        self._path = folder / "ledger.jsonl"
        self._waiting: list[tuple[Any, ...]] = []
        self._unwritten: list[tuple[Any, ...]] = []
        self._offset = 0
        self._reaped = 0.0
        self._files = ExitStack()

    def __enter__(self) -> Self:
        with self._explaining():
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock = self._files.enter_context((self.folder / "ledger.lock").open("a"))
            with self._locked():
                self._files.enter_context(lock(self.folder / "owners" / self.owner))
                self._log = self._files.enter_context(self._path.open("a+b", buffering=0))
                self.replay()
        return self

    def __exit__(self, *_: object) -> None:
        # What cannot be written now stays held, and the next process settles it from the store.
        with self._files, suppress(OSError, StoreError), self._locked():
            self._catch_up()
            self._write()
            (self.folder / "owners" / self.owner).unlink()
            if not any(self._is_alive(path.name) for path in (self.folder / "owners").iterdir()):
                self._compact()

    def replay(self) -> Self:
        """Read the past. Its verdicts are left for a scan of the store to find: some may have been deleted."""
        with suppress(FileNotFoundError), self._path.open("rb") as log:
            for line in log:
                self._apply_line(line, live=False)
        # A fresh checkout has the records of open batches, and no ledger.
        for batch in self.batch_records.read(besides={hold.owner for hold in self.holds.values()}):
            for request, entry in batch.requests.items():
                if request not in self.holds:
                    hold = Hold(batch.name, batch.name, batch.judge["provider"], entry.worst_usd, entry.attempt - 1)
                    self._apply(("hold", request, *hold), live=False)
        return self

    def watch(self, requests: Iterable[str], more: bool = False) -> None:
        """From now on `watched_usd` is all that these requests have cost, may have cost, and have reserved.

        With `more`, they are watched beside those that were.
        """
        if not more:
            self._watched, self._counted, self.watched_usd = KeySet(), KeySet(), 0.0
        new = (request for request in requests if request not in self._watched)
        while some := set(islice(new, 10_000)):
            self._watched.update(some)
            self._counted.update(names := list(self.store.list_names(some)))
            self.watched_usd += sum(verdict.cost_usd for verdict in self.store.read_many(names))
            self.watched_usd += sum(self.lost[request] for request in some & self.lost.keys())
            self.watched_usd += sum(self.holds[request].usd for request in some & self.holds.keys())

    def is_in_batch(self, request: str) -> bool:
        return request in self.holds and self.holds[request].is_batch

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Inside a turn the state is current and nobody else acts. What it records is written when it ends."""
        with self._explaining(), self._locked():
            self._catch_up()
            try:
                yield
            finally:
                self._write()

    def record(self, *event: Any) -> None:
        """Only inside a turn."""
        self._apply(event, live=True)
        self._unwritten.append(event)

    def settle(self, *event: Any) -> None:
        """End a hold, from the next turn on."""
        self._waiting.append(event)

    def sync(self) -> None:
        with self._explaining():
            os.fsync(self._log)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(self._lock, fcntl.LOCK_UN)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"{self._path}: the ledger cannot be kept ({error.strerror}), so buying has stopped. "
                "Free some space or make the folder writable, then run the same command again."
            ) from None

    def _catch_up(self) -> None:
        if (size := os.fstat(self._log.fileno()).st_size) > self._offset:
            for line in os.pread(self._log.fileno(), size - self._offset, self._offset).splitlines(keepends=True):
                self._apply_line(line, live=True)
            if size > self._offset:  # half a line, from a writer that was killed before it acted on it
                self._log.truncate(self._offset)
        while self._waiting:
            self.record(*self._waiting.pop())
        if time.monotonic() > self._reaped + 0.5:
            self._reap()

    def _write(self) -> None:
        if self._unwritten:
            content = dump_lines(self._unwritten).encode()
            self._unwritten.clear()
            while content:
                self._offset += (written := self._log.write(content))
                content = content[written:]

    def _apply_line(self, line: bytes, live: bool) -> None:
        if line.endswith(b"\n"):
            try:
                self._apply(json.loads(line.decode()), live)
            except (ValueError, TypeError, LookupError):
                raise StoreError(
                    f"{self._path}: it is damaged at byte {self._offset}. Delete that line or, "
                    "if no batch is open, the file; verdicts are not affected."
                ) from None
            self._offset += len(line)

    def _apply(self, event: Any, live: bool) -> None:
        kind, subject, *details = event
        if kind == "pace":
            self.next_call[subject] = details[0]
        elif kind == "spent":
            self.committed[subject] += details[0]
        elif kind == "hold":
            self.holds[subject] = Hold(*details)
            self._count(subject, self.holds[subject], 1)
        else:
            usd = details[-1] if details else 0.0
            if hold := self.holds.pop(subject, None):
                self._count(subject, hold, -1)
                self.committed[hold.invocation] += usd
            if kind == "lost" and usd:
                self.lost[subject] += usd
            if kind == "stored" and live:
                self.store.add(details[0])
            if subject in self._watched and not (kind == "stored" and details[0] in self._counted):
                self.watched_usd += usd

    def _count(self, request: str, hold: Hold, sign: int) -> None:
        self.committed[hold.invocation] += sign * hold.usd
        if hold.is_batch:
            self.in_batches[hold.invocation] += sign * hold.usd
        else:
            self.in_flight[hold.provider] += sign
        if request in self._watched:
            self.watched_usd += sign * hold.usd

    def _is_alive(self, owner: str) -> bool:
        if owner.startswith(BATCH):
            return self.batch_records.locate(owner).exists()
        with lock(path := self.folder / "owners" / owner, wait=False) as was_free:
            if was_free:
                path.unlink()
            return not was_free

    def _reap(self) -> None:
        """Settle what dead owners held: by the verdict if it reached the store, otherwise as lost."""
        self._reaped = time.monotonic()
        dead = {
            owner for owner in {hold.owner for hold in self.holds.values()} - {self.owner} if not self._is_alive(owner)
        }
        for request, hold in [entry for entry in self.holds.items() if entry[1].owner in dead]:
            self.store.scan(request)
            if len(names := self.store.names(request)) > hold.verdicts:
                name = max(names, key=lambda name: self.store.read_file(name).attempt)
                self.record("stored", request, name, self.store.read_file(name).cost_usd)
            else:
                self.record("lost", request, hold.usd)

    def _compact(self) -> None:
        spent = dict(self.committed)
        for hold in self.holds.values():
            spent[hold.invocation] -= hold.usd
        events = [
            *(("spent", *entry) for entry in list(spent.items())[-_INVOCATIONS_KEPT:] if entry[1] > 1e-12),
            *(("lost", *entry) for entry in self.lost.items()),
            *(("pace", *entry) for entry in self.next_call.items()),
            *(("hold", request, *hold) for request, hold in self.holds.items()),
        ]
        write_atomically(self._path, dump_lines(events), durably=bool(self.holds or self.lost))
