"""Submitting batches, and collecting those that have ended."""

import os
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import asdict

from rejudge.buy.batch_records import BATCH, Batch, Entry
from rejudge.buy.batch_results import read_results
from rejudge.buy.buyer import Buyer
from rejudge.buy.health import JudgeChangedError
from rejudge.buy.orders import Order, is_stored
from rejudge.buy.pacing import ATTEMPTS
from rejudge.buy.prices import Tariff
from rejudge.buy.providers.base import Failure, Outcome, Trouble
from rejudge.buy.receipts import count_fewest_tokens, withhold
from rejudge.display import tell
from rejudge.errors import CostCapError, ProviderError
from rejudge.files import lock
from rejudge.inputs.scorer import Judge

_MAX_BYTES = 100_000_000  # half of the smaller vendor limit, since a batch is built in memory
_SECONDS_TO_APPEAR = 5  # and a second for every 200 kB: until then a batch that is not listed may be on its way
_BATCHES_A_REQUEST = 3

Bodies = list[tuple[str, bytes]]


class Batches:
    """`admit(judge, models)` is awaited before verdicts by these models are stored, and may refuse them."""

    def __init__(self, buyer: Buyer, admit: Callable[[Judge, set[str]], Awaitable[None]]) -> None:
        self.budget, self.clients, self.progress, self._admit = buyer.budget, buyer.clients, buyer.progress, admit
        self.ledger, self.store, self.records = buyer.ledger, buyer.store, buyer.ledger.batch_records
        self.in_batches = buyer.in_batches
        self.for_live: set[str] = set()  # requests that failed so that only live calls can tell whose fault it is
        self._lock = self.ledger.folder / "batches.lock"
        self._failures: Counter[str] = Counter()
        self._quotas: dict[tuple[str, str], int] = {}

    async def submit(self, items: Iterable[Sequence[Order]]) -> CostCapError | None:
        """Submit orders until one does not fit under a cap, and return that refusal."""
        filling: dict[Tariff, tuple[Batch, Bodies]] = {}
        with lock(self._lock):
            refusal, waiting = None, self._find_waiting()
            for order in (order for orders in items for order in orders):
                judge, tariff = order.request.judge, order.tariff
                if (model := (judge.provider, judge.model)) in waiting:
                    continue
                body = self.clients.batching(judge.provider).encode(order)
                if tariff in filling and not _has_room(filling[tariff][0], tariff, len(body)):
                    await self._send(*filling.pop(tariff))
                    if model in self._quotas:
                        waiting.add(model)
                        continue
                if tariff not in filling:
                    batch = Batch(BATCH + os.urandom(6).hex(), asdict(judge), quota=self._quotas.get(model))
                    filling[tariff] = self.records.save(batch), []
                if refusal := self._add(order, body, *filling[tariff]):
                    break
            for entry in filling.values():
                await self._send(*entry)
        return refusal

    def _find_waiting(self) -> set[tuple[str, str]]:
        """The models that have a quota and an open batch: their batches go one at a time."""
        batches = self.records.read()
        self._quotas = {batch.model: batch.quota for batch in batches if batch.quota} | self._quotas
        queued = [batch for batch in batches if batch.model in self._quotas]
        self.in_batches.update(key for batch in queued for key in batch.requests)
        return {batch.model for batch in queued if batch.requests}

    def _add(self, order: Order, body: bytes, batch: Batch, bodies: Bodies) -> CostCapError | None:
        key, prompt = order.request.key, order.request.prompt
        with self.ledger.turn():
            if order.is_filled(self.store):
                return None
            if key not in self.ledger.holds:
                if not self.budget.fits(order.worst_usd):
                    return self.budget.refuse(order.worst_usd)
                self.budget.reserve(order, batch.name)
                asked = prompt.digest, order.request.repeat, order.attempt, order.worst_usd, order.max_tokens
                batch.requests[key] = Entry(*asked, count_fewest_tokens(prompt))
                batch.size += len(body)
                # With the batch's name in it, an id cannot be mistaken for one in an earlier batch.
                bodies.append((f"{key}-{batch.name}", body))
        self.in_batches.add(key)
        return None

    async def collect(self) -> None:
        """Store the results of every batch that has ended."""
        if not self.records.read():
            return
        with lock(self._lock):
            self.records.move_old()
            errors = []
            for batch in self.records.read():
                if self.clients.can_reach(batch.judge["provider"]):
                    try:
                        await self._try_to_collect(batch)
                    except ProviderError as error:  # the other batches are paid for too
                        errors.append(error)
        if errors:
            raise errors[0]

    async def _try_to_collect(self, batch: Batch) -> None:
        try:
            await self._collect(batch)
            self._failures[batch.name] = 0
        except Failure as failure:
            remedy = (
                f"If it is gone for good, delete {self.records.locate(batch.name)}; its calls are then bought again."
            )
            self._count_failure(batch.name, failure, f"The batch {batch.remote_id or batch.name}", remedy)

    async def _send(self, batch: Batch, bodies: Bodies) -> None:
        if not bodies:
            return self._close(batch)
        client = self.clients.batching(batch.judge["provider"])
        try:
            upload = await client.prepare_batch(batch.name, bodies)
            self.ledger.sync()
            batch.sent_at = time.time()
            self.records.save(batch)
            batch.remote_id = await client.create_batch(batch.name, upload)
            self.records.save(batch)
            tell(f"{self.progress.label}: {len(bodies):,} calls are in batch {batch.remote_id}.")
        except Failure as failure:
            if batch.sent_at is None or not failure.billed:
                self._close(batch)
            if failure.status == 413 or (failure.status in (400, 429) and "token" in failure.words.lower()):
                return self._split(batch, failure)
            remedy = f"If this server has no Batch API, set `providers.{batch.judge['provider']}.batch: false`."
            self._count_failure(batch.judge["name"], failure, "Submitting a batch", remedy)

    def _split(self, batch: Batch, failure: Failure) -> None:
        """Halve the size or, where the server states its limit in tokens, go straight below that."""
        if len(batch.requests) == 1:
            raise ProviderError(
                f"A batch of one call failed. {failure} Run the same command later, or without `batch`."
            )
        stated = re.search(r"limit\D{0,6}(\d[\d,]{2,})", failure.words, re.I)
        sizes = [batch.size // 2, self._quotas.get(batch.model), stated and 3 * int(stated[1].replace(",", ""))]
        self._quotas[batch.model] = min(size for size in sizes if size)
        tell(f"{self.progress.label}: {failure.message} It is split, and the parts are sent in turn.")

    async def _collect(self, batch: Batch) -> None:
        client = self.clients.batching(batch.judge["provider"])
        if batch.quota:
            self._quotas.setdefault(batch.model, batch.quota)
        if batch.sent_at is not None and batch.remote_id is None:
            overdue = time.time() > batch.sent_at + _SECONDS_TO_APPEAR + batch.size / 200_000
            batch.remote_id, certain = await client.find_batch(batch.name, batch.sent_at, len(batch.requests))
            if batch.remote_id:
                self.records.save(batch)
            elif not (certain and overdue):
                return
        # A merge can bring back the record of a batch that was collected elsewhere.
        if batch.remote_id is None or all(is_stored(self.store, key, e.attempt) for key, e in batch.requests.items()):
            self._close(batch)
        elif (outcomes := await client.fetch_batch(batch.remote_id)) is not None:
            await self._keep(batch, outcomes)

    async def _keep(self, batch: Batch, outcomes: dict[str, Outcome]) -> None:
        """Writing a result twice is harmless: the same content gets the same name."""
        judge = Judge(**batch.judge)
        results = read_results(batch, outcomes, Tariff(judge, self.clients.providers[judge.provider], batch=True))
        events: list[tuple[object, ...]] = [("lost", key, usd) for key, usd in results.lost.items()]
        self.progress.lost_usd += sum(results.lost.values())
        try:
            await self._admit(judge, {verdict.model for verdict in results.verdicts.values()})
        except JudgeChangedError:
            withhold(self.store, results.verdicts.values())
            self._close(batch, events + [("paid", key, verdict.cost_usd) for key, verdict in results.verdicts.items()])
            raise
        for key, verdict in results.verdicts.items():
            events.append(("stored", key, self.store.write(key, verdict), verdict.cost_usd))
            self.progress.count(None, verdict.cost_usd)
        self.store.sync()
        self._close(batch, events)
        if results.error:
            raise results.error
        if isinstance(whole := outcomes.get(""), Failure) and whole.trouble is Trouble.TOO_LARGE:
            return self._split(batch, whole)
        for key, failure in results.failures.items():
            what = f"A call of `{judge.name}` in batch {batch.remote_id}"
            if failure.trouble is Trouble.REJECTED or (
                failure.status and self._failures[key] + 1 >= _BATCHES_A_REQUEST
            ):
                self.for_live.add(key)
            else:
                self._count_failure(key, failure, what, "")

    def _close(self, batch: Batch, events: Iterable[tuple[object, ...]] = ()) -> None:
        """End a batch's holds by these events, and free the rest."""
        outcomes = {event[1]: event for event in events}
        with self.ledger.turn():
            for key in [key for key, hold in self.ledger.holds.items() if hold.owner == batch.name]:
                self.ledger.record(*outcomes.get(key, ("free", key)))
            self.records.locate(batch.name).unlink()  # in the turn, or a job that starts now would hold it anew

    def _count_failure(self, key: str, failure: Failure, what: str, remedy: str) -> None:
        self._failures[key] += 1
        if failure.trouble in (Trouble.FATAL, Trouble.REJECTED) or self._failures[key] >= ATTEMPTS:
            raise ProviderError(f"{what} failed: {failure} {remedy} The same command goes on from here.")


def _has_room(batch: Batch, tariff: Tariff, size: int) -> bool:
    fits = batch.size + size <= (batch.quota or _MAX_BYTES)
    return not batch.requests or (fits and len(batch.requests) < tariff.provider.batch_size)
