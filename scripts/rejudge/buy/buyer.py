"""Live calls: concurrent, retried, and each reserved in the ledger before it is sent."""

import asyncio
import math
import time
from collections.abc import Iterable, Mapping, Sequence

from rejudge.buy.budget import Budget
from rejudge.buy.health import Health
from rejudge.buy.orders import Order
from rejudge.buy.pacing import ATTEMPTS, POLL_SECONDS, Lane, find_backoff
from rejudge.buy.progress import Progress
from rejudge.buy.providers.base import Failure, Reply, Trouble, build_verdict
from rejudge.buy.providers.clients import Clients
from rejudge.buy.queue import Queue
from rejudge.display import tell
from rejudge.errors import ProviderError, RejudgeError, SchemaViolationError, StoreError
from rejudge.inputs.scorer import Judge
from rejudge.modes.replies import INPUT_TOO_LONG
from rejudge.store.answers import read_verdict

_LONGEST_WAIT = 120  # seconds; a provider that asks for more ends the run
_GIVEN_UP_IN_A_ROW = 3
_SYNC_SECONDS = 2


class Buyer:
    """Buys one stream of orders. Requests that an open batch holds are passed over, and listed in `in_batches`."""

    def __init__(self, budget: Budget, clients: Clients, health: Mapping[Judge, Health], progress: Progress) -> None:
        self.budget, self.clients, self.health, self.progress = budget, clients, health, progress
        self.ledger, self.store = budget.ledger, budget.ledger.store
        self.in_batches: set[str] = set()
        self._lanes = {judge.provider: Lane(clients.providers[judge.provider]) for judge in health}
        self._tasks: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()
        self._stopping = asyncio.Event()
        self._error: BaseException | None = None
        self._given_up: list[str] = []
        self._given_up_in_a_row = 0

    async def buy(self, items: Iterable[Sequence[Order]]) -> None:
        width = sum(lane.provider.concurrency for lane in self._lanes.values())
        # On a paced provider a prefix that is warmed early could expire before it is used.
        head_start = 0 if any(lane.is_paced for lane in self._lanes.values()) else 2 * width
        self._queue = Queue(items, width, head_start, self.budget.fits)
        syncing = asyncio.create_task(self._sync_regularly())
        try:
            while True:
                delay = self._dispatch()
                if self._error or not (self._tasks or self._queue):
                    break
                await self._wait(delay)
        except (asyncio.CancelledError, RejudgeError) as error:
            if isinstance(error, asyncio.CancelledError) and self._tasks and self.progress.label:
                tell(f"\n{self.progress.label}: storing {len(self._tasks)} replies in flight. Ctrl-C again drops them.")
            self._stop(error)
        finally:
            syncing.cancel()
            self._stopping.set()
            if self._tasks:
                await asyncio.wait(self._tasks)
            self.store.sync()
        self._raise_what_went_wrong()

    def _raise_what_went_wrong(self) -> None:
        if self._error:
            raise self._error
        problems = [str(health.stopped) for health in self.health.values() if health.stopped] + self._given_up[-1:]
        if problems:
            raise ProviderError("\n".join(problems))

    async def _wait(self, delay: float) -> None:
        timer = asyncio.get_running_loop().call_later(min(delay, 1), self._changed.set)
        await self._changed.wait()
        self._changed.clear()
        timer.cancel()
        self.progress.show()

    async def _sync_regularly(self) -> None:
        while True:
            await asyncio.sleep(_SYNC_SECONDS)
            try:
                self.ledger.sync()
            except StoreError as error:
                self._stop(error)
            await asyncio.to_thread(self.store.sync)

    def _stop(self, error: BaseException) -> None:
        self._error = self._error or error
        self._stopping.set()
        self._changed.set()

    def _dispatch(self) -> float:
        """Start all that may start. Returns the seconds after which more might, if no call ends first."""
        admitted, deferred, delay = [], [], math.inf
        with self.ledger.turn():
            while not self._error and (order := self._queue.pop()):
                hold = self.ledger.holds.get(order.request.key)
                if filled := order.is_filled(self.store):
                    self.progress.count(None)
                elif hold and hold.is_batch:
                    self.in_batches.add(order.request.key)
                if filled or (hold and hold.is_batch) or self.health[order.request.judge].stopped:
                    self._queue.finish(order)
                elif hold:  # another process is buying it
                    deferred.append(order)
                    delay = POLL_SECONDS
                elif (wait := self._admit(order)) > 0:
                    deferred.append(order)
                    delay = min(delay, wait)
                    break
                else:
                    admitted.append(order)
        for order in deferred:
            self._queue.put_back(order)
        for order in admitted:  # only now that their holds are written
            self._tasks.add(task := asyncio.create_task(self._call(order)))
            task.add_done_callback(self._end_task)
        return delay

    def _admit(self, order: Order) -> float:
        """Reserve a call, or say how long it has to wait."""
        lane, health = self._lanes[order.request.judge.provider], self.health[order.request.judge]
        if health.must_wait:
            return math.inf
        if (delay := lane.find_delay(self.ledger)) > 0:
            return delay
        if not self.budget.fits(order.worst_usd):
            # What is in flight will mostly settle below its reservation, and make room.
            if not self._tasks and not self.ledger.in_flight.total():
                self._stop(self.budget.refuse(order.worst_usd))
            return POLL_SECONDS
        self.budget.reserve(order)
        lane.start(self.ledger, order)
        health.busy += 1
        return 0

    def _end_task(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._changed.set()
        if not task.cancelled() and (error := task.exception()):
            self._stop(error)

    async def _call(self, order: Order) -> None:
        judge = order.request.judge
        lane, sent = self._lanes[judge.provider], time.monotonic()
        try:
            self._keep(order, await self.clients[judge.provider].send(order.request, order.cache))
            lane.speed_up()
            self._given_up_in_a_row = 0
            self._queue.finish(order)
        except Failure as failure:
            await self._handle(order, failure, sent)
        finally:
            lane.busy -= 1
            self.health[judge].busy -= 1

    def _keep(self, order: Order, reply: Reply) -> None:
        request = order.request
        verdict = build_verdict(request.asked(), order.attempt, reply, order.tariff, order.worst_usd)
        try:
            name = self.store.write(request.key, verdict)
        except StoreError as error:
            self._lose(order, verdict.cost_usd)
            self._stop(error)
            return
        self.ledger.settle("stored", request.key, name, verdict.cost_usd)
        self.progress.count(verdict.cost_usd)
        if reply.finish_reason != INPUT_TOO_LONG:
            try:
                read_verdict(request, verdict)
                self.health[request.judge].observe(None)
            except SchemaViolationError as error:
                self.health[request.judge].observe(error.cause)

    def _lose(self, order: Order, usd: float) -> None:
        self.ledger.settle("lost", order.request.key, usd)
        self.progress.lost_usd += usd

    async def _handle(self, order: Order, failure: Failure, sent: float) -> None:
        judge = order.request.judge
        lane = self._lanes[judge.provider]
        self._lose(order, order.worst_usd) if failure.billed else self.ledger.settle("free", order.request.key)
        self._changed.set()
        if failure.trouble is Trouble.RATE_LIMIT:
            lane.back_off(sent)
        # A rate limit that lets other calls through is no outage, and a silent server gets two sends in all.
        if not (failure.trouble is Trouble.RATE_LIMIT and lane.last_success > order.last_failure > 0):
            order.failures += ATTEMPTS // 2 if failure.trouble is Trouble.TIMEOUT else 1
        order.last_failure = time.monotonic()
        wait = find_backoff(order.failures) if failure.retry_after is None else failure.retry_after
        resume = "All that was bought is kept; the same command goes on from here."
        if failure.trouble is Trouble.FATAL:
            self._stop(ProviderError(f"judge `{judge.name}`: {failure} {resume}"))
        elif wait > _LONGEST_WAIT:
            self._stop(ProviderError(f"judge `{judge.name}`: {failure} It asks for a wait of {wait:,.0f} s. {resume}"))
        elif order.failures >= ATTEMPTS:
            self._given_up.append(f"judge `{judge.name}`: a call kept failing, and was given up: {failure} {resume}")
            self._given_up_in_a_row += 1
            self._queue.finish(order)
            if self._given_up_in_a_row >= _GIVEN_UP_IN_A_ROW or not lane.last_success:
                self._stop(ProviderError(self._given_up[-1]))
        else:
            try:
                await asyncio.wait_for(self._stopping.wait(), wait)
            except TimeoutError:
                self._queue.put_back(order)
