"""Getting verdicts for callers that arrive one by one, from any thread or event loop."""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property

from rejudge.buy.budget import Budget
from rejudge.buy.buyer import Buyer
from rejudge.buy.health import Health
from rejudge.buy.ledger import Ledger
from rejudge.buy.orders import Order, is_stored, place_orders
from rejudge.buy.prices import Tariff
from rejudge.buy.progress import Progress
from rejudge.buy.providers.clients import Clients
from rejudge.buy.review import explain_limit, require_answers, store_rejections
from rejudge.errors import BatchPendingError, StoreError
from rejudge.inputs.config import Config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import Judge
from rejudge.plan.requests import Request
from rejudge.store.answers import Reading, read_answer
from rejudge.store.verdicts import Store

_LONGEST_DOUBT = 10  # seconds for which a failed request waits for the judge to fall idle before it is reviewed

_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process, since a fork takes no thread along
_starting = threading.Lock()


def _find_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        if os.getpid() not in _loops:
            _loops[os.getpid()] = loop = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="rejudge", daemon=True).start()
        return _loops[os.getpid()]


@dataclass(eq=False)
class _Ask:
    requests: Sequence[Request]
    result: "Future[list[Reading]]" = field(default_factory=Future)
    awaited: set[str] = field(default_factory=set)
    is_withdrawn: bool = False


class _Arrivals(deque[list[Order]]):
    """A stream of orders that can run dry and then give more."""

    def __iter__(self) -> Iterator[list[Order]]:
        return self

    def __next__(self) -> list[Order]:
        if not self:
            raise StopIteration
        return self.popleft()


class Caller:
    """Buys with the workflow's buyer. All but `ask` runs on one loop in a thread of our own, so it needs no lock."""

    def __init__(self, project: Project, config: Config, judge: Judge, invocation: str) -> None:
        self._project, self._config, self._invocation = project, config, invocation
        self._tariffs = {judge: Tariff(judge, config.provider(judge.provider, "LlmJudge"))}
        self._health = Health(judge)
        self._clients = Clients(config.providers)
        self._retries: dict[str, int] = {}  # each request is retried once in a judge's life
        self._asks: dict[str, list[_Ask]] = {}  # by the request that they wait for
        self._orders: dict[str, Order] = {}
        self._arrivals = _Arrivals()
        self._scanned: set[str] = set()
        self._served: list[_Ask] = []
        self._buying: asyncio.Task[None] | None = None
        self._buyer: Buyer | None = None
        self._credit = 1  # how many more requests may be rejected before that is taken for a limit of the server

    @cached_property
    def _store(self) -> Store:
        return Store(self._project.verdicts)

    async def ask(self, requests: Sequence[Request]) -> list[Reading]:
        loop, ask = _find_loop(), _Ask(requests)
        result = asyncio.wrap_future(ask.result)
        loop.call_soon_threadsafe(self._add, ask)
        try:
            return await asyncio.shield(result)
        except asyncio.CancelledError:  # stop buying, but store what is in flight
            loop.call_soon_threadsafe(self._withdraw, ask)
            await asyncio.gather(result, return_exceptions=True)
            raise

    def _add(self, ask: _Ask) -> None:
        try:
            for request in ask.requests if self._config.retry_unparsed and not self._config.no_calls else ():
                if request.key in self._store and not (reading := read_answer(self._store, request)).answer:
                    self._retries.setdefault(request.key, reading.verdict.attempt + 1)
            if (missing := self._find_missing(ask.requests)) and self._config.no_calls:
                raise StoreError(f"`no_calls` is set, and the verdict {missing[0].key} is missing.")
            self._scan(request.key for request in missing if self._buyer)
            self._place([request for request in missing if request.key not in self._asks])
        except Exception as error:
            return ask.result.set_exception(error)
        ask.awaited = {request.key for request in ask.requests if request.key in self._orders}
        for key in ask.awaited:
            self._asks.setdefault(key, []).append(ask)
            self._orders[key].is_withdrawn = False
        if not ask.awaited:
            self._answer(ask)
        elif self._buyer:
            self._buyer.wake()
        elif not self._buying:
            self._buying = asyncio.create_task(self._buy())

    def _scan(self, keys: Iterable[str]) -> None:
        """Find what other processes bought before we joined the ledger. Of later verdicts the ledger tells."""
        for prefix in {key[:2] for key in keys} - self._scanned:
            self._scanned.add(prefix)
            self._store.scan(prefix)

    def _find_missing(self, requests: Sequence[Request]) -> list[Request]:
        return [r for r in requests if not is_stored(self._store, r.key, self._retries.get(r.key, 1))]

    def _place(self, requests: Sequence[Request]) -> None:
        orders = place_orders(requests, self._store, self._tariffs, self._retries, self._config.prompt_cache)
        self._orders |= {order.request.key: order for order in orders}
        self._arrivals += [orders] if orders else []

    def _withdraw(self, ask: _Ask) -> None:
        ask.is_withdrawn = True
        for key in list(ask.awaited):
            if any(not other.is_withdrawn for other in self._asks[key]):
                self._asks[key].remove(ask)
                ask.awaited.remove(key)
            else:
                self._orders[key].is_withdrawn = True
                if not (self._buyer and key in self._buyer.ledger.holds):  # it may be far back in the queue
                    self._end(key)
        if not (ask.awaited or ask.result.done() or ask in self._served):
            self._answer(ask)

    def _end_order(self, order: Order) -> None:
        if not order.is_withdrawn or order is self._orders.get(order.request.key):  # it may have been ordered anew
            self._end(order.request.key)

    def _end(self, key: str) -> None:
        """The last caller is answered only once the ledger is closed, since its process may then exit."""
        self._orders.pop(key, None)
        for ask in self._asks.pop(key, ()):
            ask.awaited.remove(key)
            if not ask.awaited:
                self._answer(ask) if self._asks else self._served.append(ask)
        if self._buyer and self._health.failed and time.monotonic() > self._health.last_failure + _LONGEST_DOUBT:
            self._buyer.pause()

    def _answer(self, ask: _Ask, error: Exception | None = None) -> None:
        try:
            if any(request.key not in self._store for request in ask.requests) or (
                error and self._find_missing(ask.requests)
            ):
                pending = BatchPendingError("An open batch holds this request. Collect it with the workflow.")
                raise error or self._health.stopped or pending
            self._credit += len(ask.requests)
            ask.result.set_result([read_answer(self._store, request) for request in ask.requests])
        except Exception as raised:
            ask.result.set_exception(raised)

    async def _buy(self) -> None:
        while self._asks or self._served:
            error = None
            try:
                self._store.check_writable()
                async with self._clients:
                    self._clients.connect([self._health.judge.provider])
                    with Ledger(self._project.scratch, self._store) as ledger:
                        await self._serve(Budget(ledger, self._invocation, self._config.max_cost_usd))
            except Exception as raised:
                error = raised
                self._health.failed.clear()
                self._health.forgive(afresh=True)
                self._served += {ask for asks in self._asks.values() for ask in asks}
                self._asks, self._orders, self._arrivals = {}, {}, _Arrivals()
            while self._served:
                (ask := self._served.pop()).awaited.clear()
                self._answer(ask, error)
        self._buying = None

    async def _serve(self, budget: Budget) -> None:
        health = self._health
        self._buyer = buyer = Buyer(budget, self._clients, {health.judge: health}, Progress())
        buyer.on_end = self._end_order
        try:
            self._scanned.clear()
            self._scan(list(self._asks))
            while self._asks:
                is_finished = await buyer.buy(self._arrivals)
                if health.failed:
                    await self._review(buyer, is_finished)
                self._renew()
        finally:
            self._buyer = None

    async def _review(self, buyer: Buyer, is_finished: bool) -> None:
        health = self._health
        await require_answers(buyer, health)
        if len(health.failed) <= self._credit:
            for key in await store_rejections(buyer, health):
                self._credit -= 2  # answering its caller gives one back
                self._end(key)
        elif is_finished or len(health.failed) >= 20:
            raise explain_limit(health)
        else:
            health.forgive()

    def _renew(self) -> None:
        """The buyer forgets its queue when it leaves off."""
        self._arrivals.clear()
        raising = {order.request.key for order in self._health.cut_off}
        for key, order in list(self._orders.items()):
            if order.is_withdrawn or (order.is_filled(self._store) and key not in raising):
                self._end(key)
            elif key not in self._health.failed:
                self._place([order.request])
