"""Live calls: concurrent, retried, and each reserved in the ledger before it is sent."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

from rejudge.buy.budget import Budget
from rejudge.buy.calls import Calls
from rejudge.buy.health import Health
from rejudge.buy.orders import Order
from rejudge.buy.pacing import POLL_SECONDS, Throttle
from rejudge.buy.progress import Progress
from rejudge.buy.providers.clients import Clients
from rejudge.buy.queue import Queue
from rejudge.display import tell
from rejudge.errors import RejudgeError, StoreError
from rejudge.inputs.scorer import Judge

_SYNC_SECONDS = 2


class Buyer:
    """Decides when each call starts. Requests that an open batch holds are passed over, and listed in `in_batches`."""

    def __init__(self, budget: Budget, clients: Clients, health: Mapping[Judge, Health], progress: Progress) -> None:
        self.budget, self.clients, self.health, self.progress = budget, clients, health, progress
        self.ledger, self.store = budget.ledger, budget.ledger.store
        self.calls = Calls(budget, clients, progress)
        self.in_batches: set[str] = set()
        self.on_end: Callable[[Order], None] = lambda order: None  # nothing more will be done about its request
        self._throttles = {judge.provider: Throttle(clients.providers[judge.provider]) for judge in health}
        self._tasks: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()
        self._stopping = asyncio.Event()
        self._error: BaseException | None = None

    async def buy(self, items: Iterable[Sequence[Order]]) -> bool:
        """Returns whether it got to the end. It leaves off when a judge needs a review, or after `pause`."""
        width = sum(throttle.provider.concurrency for throttle in self._throttles.values())
        # On a paced provider a prefix that is warmed early could expire before it is used.
        head_start = 0 if any(throttle.is_paced for throttle in self._throttles.values()) else 2 * width
        self._queue = Queue(items, width, head_start, self.budget.fits)
        self._error = None
        self._stopping.clear()
        syncing = asyncio.create_task(self._sync_regularly())
        try:
            await self._run()
        except (asyncio.CancelledError, RejudgeError) as error:
            if isinstance(error, asyncio.CancelledError) and self._tasks and self.progress.label:
                tell(f"\n{self.progress.label}: storing {len(self._tasks)} replies in flight. Ctrl-C again drops them.")
            self._stop(error)
        finally:
            syncing.cancel()
            is_finished = not self._stopping.is_set()
            self._stopping.set()
            if self._tasks:
                await asyncio.wait(self._tasks)
            self.store.sync()
        if self._error:
            raise self._error
        for order in self._queue.drain():
            self.health[order.request.judge].cut_off += [order] if order.is_optional else []
        return is_finished

    def wake(self) -> None:
        """The stream of items has more to give."""
        self._changed.set()

    def pause(self) -> None:
        self._stopping.set()
        self._changed.set()

    async def _run(self) -> None:
        while not self._stopping.is_set():
            delay = self._dispatch()
            is_idle = not (self._tasks or self._queue)
            raised = [order for health in self.health.values() for order in health.release_cut_off(is_idle)]
            if raised:
                self._queue.add(raised)
            elif is_idle:
                return
            else:
                await self._wait(delay)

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
        self.pause()

    def _dispatch(self) -> float:
        """Start all that may start. Returns the seconds after which more might, if no call ends first."""
        admitted, deferred, delay = [], [], math.inf
        with self.ledger.turn():
            while not self._stopping.is_set() and (order := self._queue.pop()):
                if self._passes_over(order):
                    self._queue.finish(order)
                    self.on_end(order)
                elif order.request.key in self.ledger.holds:  # another process is buying it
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

    def _passes_over(self, order: Order) -> bool:
        if order.is_filled(self.store):
            self.progress.count(order, None)
            return True
        if self.ledger.is_in_batch(order.request.key):
            self.in_batches.add(order.request.key)
            return True
        is_too_dear = order.is_optional and not self._tasks and not self.budget.fits(order.worst_usd)
        return order.is_withdrawn or is_too_dear or bool(self.health[order.request.judge].stopped)

    def _admit(self, order: Order) -> float:
        """Reserve a call, or say how long it has to wait."""
        throttle, health = self._throttles[order.request.judge.provider], self.health[order.request.judge]
        if health.must_wait:
            return math.inf
        if (delay := throttle.find_delay(self.ledger, order)) > 0:
            return delay
        order.worst_usd = max(order.worst_usd, order.tariff.overrun_usd)
        if not self.budget.fits(order.worst_usd):
            # What is in flight will mostly settle below its reservation, and make room.
            if not (self._tasks or self.ledger.in_flight.total() or order.is_optional):
                self._stop(self.budget.refuse(order.worst_usd))
            return POLL_SECONDS
        self.budget.reserve(order)
        throttle.start(self.ledger, order)
        health.busy += 1
        return 0

    def _end_task(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._changed.set()
        if not task.cancelled() and (error := task.exception()):
            self._stop(error)

    async def _call(self, order: Order) -> None:
        key, health = order.request.key, self.health[order.request.judge]
        throttle = self._throttles[order.request.judge.provider]
        try:
            wait = await self.calls.make(order, health, throttle)
            if wait is not None:
                return await self._rest(order, throttle, wait)
        except RejudgeError as error:
            return self._stop(error)
        finally:
            health.busy -= 1
        self._queue.finish(order)
        if health.withheld or health.is_failing:
            self.pause()
        if key not in health.failed and not (health.cut_off and health.cut_off[-1].request.key == key):
            self.on_end(order)

    async def _rest(self, order: Order, throttle: Throttle, seconds: float) -> None:
        """A call that waits keeps its place among the concurrent ones, or an outage would run through the pass."""
        self._changed.set()
        throttle.resting += 1
        until = time.monotonic() + seconds
        while not (order.is_withdrawn or self._stopping.is_set()) and (left := until - time.monotonic()) > 0:
            await asyncio.sleep(min(left, 0.1))
        throttle.resting -= 1
        self._queue.put_back(order)
