"""Buying through Batch APIs.

A batch has a file under `.rejudge/batches/` from before its first reservation until after its last result is
stored. The file says how far it got, so that a kill at any point neither loses it nor submits it twice:

    no `sent_at`               the provider cannot have it: its holds are freed
    `sent_at`, no `remote_id`  the provider may have it: it is looked for
    `remote_id`                it is collected once it has ended
"""

import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from rejudge.buy.budget import Budget
from rejudge.buy.health import TRUNCATED_IN_A_ROW, explain_truncation
from rejudge.buy.ledger import BATCH
from rejudge.buy.orders import Order
from rejudge.buy.pacing import ATTEMPTS
from rejudge.buy.prices import Tariff
from rejudge.buy.progress import Progress
from rejudge.buy.providers.base import Failure, Outcome, Trouble, build_verdict
from rejudge.buy.providers.clients import Clients
from rejudge.display import tell
from rejudge.errors import CostCapError, ProviderError, StoreError
from rejudge.files import lock, write_atomically
from rejudge.hashing import hash_value
from rejudge.inputs.documents import Document
from rejudge.inputs.scorer import Judge
from rejudge.modes.replies import TRUNCATED, find_cause
from rejudge.plan.requests import describe_request

_MAX_BYTES = 100_000_000  # half of the smaller vendor limit, since a batch is built in memory
_SECONDS_TO_APPEAR = 5  # and a second for every 200 kB: until then a batch that is not listed may be on its way


@dataclass
class Batch:
    name: str
    judge: Document
    requests: dict[str, tuple[str, int, int, float]] = field(default_factory=dict)  # prompt, repeat, attempt, worst
    size: int = 0
    sent_at: float | None = None
    remote_id: str | None = None

    def has_room(self, tariff: Tariff, size: int) -> bool:
        return len(self.requests) < tariff.provider.batch_size and self.size + size <= _MAX_BYTES


def list_batches(scratch: Path) -> list[Batch]:
    batches = []
    for path in sorted((scratch / "batches").glob("*.json")):
        try:
            batches.append(Batch(**json.loads(path.read_bytes())))
        except FileNotFoundError:
            continue  # another job has just collected it
        except (ValueError, TypeError):
            raise StoreError(f"{path}: it is damaged. Deleting it gives up its batch, which is bought again.") from None
    return batches


class BatchDesk:
    def __init__(self, budget: Budget, clients: Clients, progress: Progress) -> None:
        self.budget, self.clients, self.progress = budget, clients, progress
        self.ledger, self.store = budget.ledger, budget.ledger.store
        self.in_batches: set[str] = set()
        self._lock = self.ledger.folder / "batches.lock"
        self._failures: Counter[str] = Counter()
        self._truncating: set[str] = set()

    async def submit(self, items: Iterable[Sequence[Order]]) -> CostCapError | None:
        """Submit orders until one does not fit under a cap, and return that refusal."""
        filling: dict[Tariff, tuple[Batch, list[tuple[str, bytes]]]] = {}
        with lock(self._lock):
            refusal = None
            for order in (order for orders in items for order in orders):
                judge, key = order.request.judge, order.request.key
                if hash_value(judge.settings()) in self._truncating:
                    raise explain_truncation(judge)
                body = self.clients.batching(judge.provider).encode(order.request, batch=True)
                if order.tariff in filling and not filling[order.tariff][0].has_room(order.tariff, len(body)):
                    await self._send(*filling.pop(order.tariff))
                if order.tariff not in filling:
                    filling[order.tariff] = self._save(Batch(BATCH + os.urandom(6).hex(), asdict(judge))), []
                batch, bodies = filling[order.tariff]
                with self.ledger.turn():
                    if order.is_filled(self.store):
                        continue
                    if key not in self.ledger.holds:
                        if not self.budget.fits(order.worst_usd):
                            refusal = self.budget.refuse(order.worst_usd)
                            break
                        self.budget.reserve(order, batch.name)
                        batch.requests[key] = (
                            order.request.prompt.digest,
                            order.request.repeat,
                            order.attempt,
                            order.worst_usd,
                        )
                        batch.size += len(body)
                        # With the batch's name in it, an id cannot be mistaken for one in an earlier batch.
                        bodies.append((f"{key}-{batch.name}", body))
                self.in_batches.add(key)
            for entry in filling.values():
                await self._send(*entry)
        return refusal

    async def collect(self) -> bool:
        """Store the results of every batch that has ended. Returns whether any has."""
        if not list_batches(self.ledger.folder):
            return False
        ended = False
        with lock(self._lock):
            for batch in list_batches(self.ledger.folder):
                if self.clients.can_reach(batch.judge["provider"]):
                    try:
                        ended |= await self._collect(batch)
                        self._failures[batch.name] = 0
                    except Failure as failure:
                        remedy = (
                            f"If it is gone for good, delete {self._locate(batch)}; its calls are then bought again."
                        )
                        self._count_failure(batch.name, failure, f"The batch {batch.remote_id or batch.name}", remedy)
        return ended

    async def _send(self, batch: Batch, bodies: list[tuple[str, bytes]]) -> None:
        if not bodies:
            return self._close(batch)
        client = self.clients.batching(batch.judge["provider"])
        try:
            upload = await client.prepare_batch(batch.name, bodies)
            self.ledger.sync()
            batch.sent_at = time.time()
            self._save(batch)
            batch.remote_id = await client.create_batch(batch.name, upload)
            self._save(batch)
            tell(f"{self.progress.label}: {len(bodies):,} calls are in batch {batch.remote_id}.")
        except Failure as failure:
            if batch.sent_at is None or not failure.billed:
                self._close(batch)
            remedy = f"If this server has no Batch API, set `providers.{batch.judge['provider']}.batch: false`."
            self._count_failure(batch.judge["name"], failure, "Submitting a batch", remedy)

    async def _collect(self, batch: Batch) -> bool:
        client = self.clients.batching(batch.judge["provider"])
        if batch.sent_at is not None and batch.remote_id is None:
            overdue = time.time() > batch.sent_at + _SECONDS_TO_APPEAR + batch.size / 200_000
            batch.remote_id, certain = await client.find_batch(batch.name, batch.sent_at, len(batch.requests))
            if batch.remote_id:
                self._save(batch)
            elif not (certain and overdue):
                return False
        if batch.remote_id is None:
            self._close(batch)
        elif (outcomes := await client.fetch_batch(batch.remote_id)) is not None:
            self._keep(batch, outcomes)
        else:
            return False
        return True

    def _keep(self, batch: Batch, outcomes: dict[str, Outcome]) -> None:
        """Writing a result twice is harmless: the same content gets the same name."""
        judge = Judge(**batch.judge)
        tariff = Tariff(judge, self.clients.providers[judge.provider], batch=True)
        unanswered = outcomes.get("") or Failure("The batch gave no result for it.", Trouble.TRANSIENT, billed=True)
        events: list[tuple[object, ...]] = []
        failures, causes = {}, []
        for key, (prompt, repeat, attempt, worst) in batch.requests.items():
            outcome = outcomes.get(f"{key}-{batch.name}", unanswered)
            if isinstance(outcome, Failure):
                failures[key] = outcome
                events.append(("lost", key, worst) if outcome.billed else ("free", key))
                self.progress.lost_usd += worst * outcome.billed
            else:
                verdict = build_verdict(describe_request(judge, prompt, repeat), attempt, outcome, tariff, worst)
                events.append(("stored", key, self.store.write(key, verdict), verdict.cost_usd))
                causes.append(find_cause(outcome.finish_reason))
                self.progress.count(verdict.cost_usd)
        self.store.sync()
        self._close(batch, events)
        if len(causes) >= TRUNCATED_IN_A_ROW and set(causes) == {TRUNCATED}:
            self._truncating.add(hash_value(judge.settings()))
        for key, failure in failures.items():
            self._count_failure(key, failure, f"A call of `{judge.name}` in batch {batch.remote_id}", "")

    def _close(self, batch: Batch, events: Iterable[tuple[object, ...]] = ()) -> None:
        """End a batch's holds by these events, and free the rest."""
        outcomes = {event[1]: event for event in events}
        with self.ledger.turn():
            for key in [key for key, hold in self.ledger.holds.items() if hold.owner == batch.name]:
                self.ledger.record(*outcomes.get(key, ("free", key)))
        self._locate(batch).unlink()

    def _count_failure(self, key: str, failure: Failure, what: str, remedy: str) -> None:
        self._failures[key] += 1
        if failure.trouble is Trouble.FATAL or self._failures[key] >= ATTEMPTS:
            raise ProviderError(f"{what} failed: {failure} {remedy} The same command goes on from here.")

    def _locate(self, batch: Batch) -> Path:
        return self.ledger.folder / "batches" / f"{batch.name}.json"

    def _save(self, batch: Batch) -> Batch:
        write_atomically(self._locate(batch), json.dumps(vars(batch)), durably=True)
        return batch
