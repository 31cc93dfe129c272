"""What the terminal shows while buying."""

import sys
import time
from contextlib import suppress
from datetime import timedelta

from rejudge.buy.orders import Order
from rejudge.display import format_usd, tell


class Progress:
    """One line that is redrawn on a terminal; elsewhere a plain line every ten seconds."""

    def __init__(self, label: str = "", total: int = 0) -> None:
        self.label, self.total = label, total
        self.done = 0
        self.spent_usd = self.lost_usd = 0.0
        self._on_terminal = sys.stderr.isatty()
        self._started = time.monotonic()
        self._next = self._started + (0.2 if self._on_terminal else 1)

    def count(self, order: Order | None, usd: float | None) -> None:
        """One more call is done: bought here at this price, or not. A batch's calls come without their order."""
        self.total += bool(order and (order.is_optional or order.request.repeat < 0))  # nobody could plan these
        self.done += 1
        self.spent_usd += usd or 0
        self.show()

    def show(self) -> None:
        if self.label and (now := time.monotonic()) >= self._next:
            self._next = now + (0.2 if self._on_terminal else 10)
            rate = self.done / (now - self._started)
            left = f"{timedelta(seconds=round(max(self.total - self.done, 0) / rate))} left" if rate else "waiting"
            line = f"{self.label}: {self.done:,}/{self.total:,} calls, {rate:,.1f}/s, {self._spend()}, {left}"
            self._redraw(line) if self._on_terminal else tell(line)

    def close(self) -> str:
        """The closing line."""
        if self._on_terminal:
            self._redraw("")
        seconds = time.monotonic() - self._started
        return f"{self.label}: {self.done:,}/{self.total:,} calls done in {seconds:,.1f} s, {self._spend()}."

    def _spend(self) -> str:
        lost = f" (and up to {format_usd(self.lost_usd)} on failed calls that may have been billed)"
        return f"{format_usd(self.spent_usd)} spent{lost if self.lost_usd else ''}"

    def _redraw(self, line: str) -> None:
        with suppress(OSError):
            print(f"\r\x1b[K\x1b[?7l{line}\x1b[?7h\r", end="", file=sys.stderr, flush=True)  # without wrapping
