"""What every provider gives back: a reply, or a failure."""

from enum import Enum, auto
from typing import NamedTuple, Protocol

from rejudge.buy.prices import Tariff, Usage, charge
from rejudge.inputs.documents import Document
from rejudge.plan.requests import Request
from rejudge.store.verdicts import Verdict

NO_TOKENS: Usage = {"input": 0, "cache_read": 0, "cache_write": 0, "output": 0}


class Reply(NamedTuple):
    text: str
    finish_reason: str
    model: str
    usage: Usage | None


class Trouble(Enum):
    TRANSIENT = auto()
    RATE_LIMIT = auto()
    TIMEOUT = auto()
    FATAL = auto()


class Failure(Exception):
    """A call that gave no reply. It is never stored. `billed` means that it may have been."""

    def __init__(self, message: str, trouble: Trouble, *, billed: bool = False, retry_after: float | None = None):
        super().__init__(message)
        self.trouble, self.billed, self.retry_after = trouble, billed, retry_after


Outcome = Reply | Failure


class Client(Protocol):
    async def send(self, request: Request, cache: bool) -> Reply:
        """Send once, or raise a Failure. With `cache`, the prefix is marked for reuse."""

    async def close(self) -> None: ...


def build_verdict(asked: Document, attempt: int, reply: Reply, tariff: Tariff, worst_usd: float) -> Verdict:
    """A reply without usage is charged its reservation, never nothing."""
    rates = tariff.rates(reply.usage["input"] if reply.usage else 0)
    cost = charge(reply.usage, rates) if reply.usage else round(worst_usd, 12)
    return Verdict(asked, attempt, reply.text, reply.finish_reason, reply.model, reply.usage, rates, cost, tariff.batch)
