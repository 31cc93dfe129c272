"""How fast one provider is called."""

import math
import random
import time

from rejudge.buy.ledger import Ledger
from rejudge.buy.orders import Order
from rejudge.inputs.providers import Provider

POLL_SECONDS = 0.02  # how soon to look again at what another process holds
ATTEMPTS = 8


class Throttle:
    """Concurrency and per-minute limits hold over all jobs, through the ledger. Backing off is this job's own."""

    def __init__(self, provider: Provider) -> None:
        self.provider = provider
        self.sending = self.resting = 0  # calls in flight, and calls that wait to be sent again
        self.limit = float(provider.concurrency)
        self.last_success = self.resume_at = 0.0
        self._last_cut = 0.0
        self._is_exclusive = False

    @property
    def is_paced(self) -> bool:
        return bool(self.provider.requests_per_minute or self.provider.tokens_per_minute)

    def find_delay(self, ledger: Ledger, order: Order) -> float:
        """Seconds until a call may start; infinite if only the end of one of our own will allow it."""
        if self.sending + self.resting >= int(self.limit) or (
            self.sending and (self._is_exclusive or _goes_alone(order))
        ):
            return math.inf
        if ledger.in_flight[self.provider.name] >= self.provider.concurrency:
            return POLL_SECONDS
        paced = ledger.next_call.get(self.provider.name, 0) - time.time() if self.is_paced else 0
        return max(paced, self.resume_at - time.monotonic())

    def start(self, ledger: Ledger, order: Order) -> None:
        """Calls are spaced evenly, which keeps within the limit whatever window the provider counts over."""
        self.sending += 1
        self._is_exclusive = _goes_alone(order)
        if self.is_paced:
            tokens = order.tariff.estimate_tokens(order.request.prompt.total_bytes) + order.max_tokens
            limits = ((1, self.provider.requests_per_minute), (tokens, self.provider.tokens_per_minute))
            ledger.record("pace", self.provider.name, time.time() + max(60 * n / rate for n, rate in limits if rate))

    def speed_up(self) -> None:
        self.last_success = time.monotonic()
        self.limit = min(self.limit + self.limit**-0.5, self.provider.concurrency)

    def back_off(self, sent: float) -> None:
        """Halve once for each wave: calls sent before the last cut say nothing about the new limit."""
        if sent >= self._last_cut:
            self._last_cut, self.limit = time.monotonic(), max(self.limit / 2, 1)

    def pause(self, seconds: float) -> bool:
        """Start no call for so long. Returns whether that is a second or more beyond the pause so far."""
        before = max(self.resume_at, now := time.monotonic())
        self.resume_at = max(before, now + seconds)
        return self.resume_at >= before + 1


def _goes_alone(order: Order) -> bool:
    """llama.cpp's calls share one context, so prompts that each fit can fail together for ever."""
    return order.failures == ATTEMPTS // 2 + 1


def find_backoff(failures: int) -> float:
    return float(0.125 * 2**failures * random.uniform(0.75, 1.25))
