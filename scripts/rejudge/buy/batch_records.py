"""The record of an open batch. It lies with the verdicts, since the batch is paid for and git has to carry it.

It exists from before the batch's first reservation until after its last result is stored, and says how far the
batch got, so that a kill at any point neither loses it nor submits it twice:

    no `sent_at`               the provider cannot have it: its holds are freed
    `sent_at`, no `remote_id`  the provider may have it: it is looked for
    `remote_id`                it is collected once it has ended
"""

import json
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rejudge.errors import StoreError
from rejudge.files import write_atomically
from rejudge.inputs.documents import Document

BATCH = "batch-"


class Entry(NamedTuple):
    """One request of a batch."""

    prompt: str
    repeat: int
    attempt: int
    worst_usd: float
    max_tokens: int | None = None
    fewest_tokens: int = 0  # that its prompt has


@dataclass
class Batch:
    name: str
    judge: Document
    requests: dict[str, Entry] = field(default_factory=dict)
    size: int = 0  # in bytes
    sent_at: float | None = None
    remote_id: str | None = None
    quota: int | None = None  # the most bytes that its model is taken to queue at a time

    @property
    def model(self) -> tuple[str, str]:
        return self.judge["provider"], self.judge["model"]


class BatchRecords:
    def __init__(self, verdicts: Path, scratch: Path) -> None:
        self.folder = verdicts / "batches"
        self._old_folder = scratch / "batches"  # where the first release kept them

    def locate(self, name: str) -> Path:
        old = self._old_folder / f"{name}.json"
        return old if old.exists() else self.folder / f"{name}.batch"

    def read(self, besides: Container[str] = ()) -> list[Batch]:
        paths = {path.stem: path for path in (*self._old_folder.glob("*.json"), *self.folder.glob(f"{BATCH}*.batch"))}
        return [batch for name in sorted(paths) if name not in besides and (batch := _read_batch(paths[name]))]

    def save(self, batch: Batch) -> Batch:
        write_atomically(self.folder / f"{batch.name}.batch", json.dumps(vars(batch)), durably=True)
        (self._old_folder / f"{batch.name}.json").unlink(missing_ok=True)
        return batch

    def move_old(self) -> None:
        for batch in filter(None, map(_read_batch, self._old_folder.glob("*.json"))):
            self.save(batch)


def _read_batch(path: Path) -> Batch | None:
    try:
        batch = Batch(**json.loads(path.read_bytes()) | {"name": path.stem})
        batch.requests = {key: Entry(*entry) for key, entry in batch.requests.items()}
        return batch if batch.model else None
    except FileNotFoundError:
        return None  # another job has just collected it
    except (ValueError, TypeError, LookupError, AttributeError):
        raise StoreError(f"{path}: it is damaged. Deleting it gives up its batch, which is bought again.") from None
