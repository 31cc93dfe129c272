"""The order in which calls go out."""

import heapq
from collections.abc import Callable, Iterable, Sequence

from rejudge.buy.orders import Order


class Queue:
    """Item order, with one exception: a call that warms a prefix goes ahead, and its followers wait for it.

    Items are read only a little ahead, so memory does not grow with the pass. Near a cap they are read one at
    a time, so that a stop leaves one item partly bought.
    """

    def __init__(self, items: Iterable[Sequence[Order]], width: int, head_start: int, fits: Callable[[float], bool]):
        self._items = iter(items)
        self._window, self._head_start, self._fits = 4 * width, head_start, fits
        self._ready: list[tuple[int, int, Order]] = []
        self._placed = 0
        self._waiting = 0  # ready, or behind a leader
        self._waiting_usd = 0.0

    def __bool__(self) -> bool:
        return self._waiting > 0

    def pop(self) -> Order | None:
        while not self._waiting or (self._waiting < self._window and self._fits(self._waiting_usd)):
            if (orders := next(self._items, None)) is None:
                break
            self.add(orders)
        if not self._ready:
            return None
        self._count(order := heapq.heappop(self._ready)[2], -1)
        return order

    def add(self, orders: Sequence[Order]) -> None:
        for order in orders:
            order.place = self._placed = self._placed + 1
            self._count(order, 1)
            if not order.leader:
                self._push(order)

    def drain(self) -> list[Order]:
        """The orders that are ready, when the queue is given up."""
        return [order for _, _, order in self._ready]

    def put_back(self, order: Order) -> None:
        self._count(order, 1)
        self._push(order)

    def finish(self, order: Order) -> None:
        while order.followers:
            self._push(order.followers.pop())

    def _count(self, order: Order, sign: int) -> None:
        self._waiting += sign
        self._waiting_usd += sign * order.worst_usd

    def _push(self, order: Order) -> None:
        heapq.heappush(self._ready, (order.place - self._head_start * bool(order.followers), order.place, order))
