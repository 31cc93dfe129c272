"""What every provider gives back: a reply, or a failure."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Protocol

from rejudge.buy.orders import Order
from rejudge.buy.prices import Usage

NO_TOKENS: Usage = {"input": 0, "cache_read": 0, "cache_write": 0, "output": 0}


class Reply(NamedTuple):
    text: str
    finish_reason: str
    model: str
    usage: Usage | None
    reasoning: str = ""
    cost_usd: float | None = None  # where the server reports it


class Trouble(Enum):
    TRANSIENT = auto()
    UNREACHABLE = auto()  # nothing was sent, so it says nothing about the request
    RATE_LIMIT = auto()
    TIMEOUT = auto()
    REJECTED = auto()  # the server will not take this request; whether it takes others remains to be seen
    TOO_LARGE = auto()  # of a whole batch
    FATAL = auto()


@dataclass(eq=False)
class Failure(Exception):
    """A call that gave no reply."""

    message: str
    trouble: Trouble
    billed: bool = False  # it may have been
    retry_after: float | None = None
    status: int = 0
    words: str = ""  # the server's own
    advice: str = ""  # what to change, should most calls meet it

    def __str__(self) -> str:
        return f"{self.message} {self.advice}".strip()


Outcome = Reply | Failure


@dataclass
class Habits:
    """What calls have shown of how a server treats one model. None of it enters a request's key."""

    token_limit_key: str
    rejected_limit_keys: set[str] = field(default_factory=set)
    takes_cache_options: bool = True
    context_tokens: int = 0
    # By size of reply: whether its schema was ever taken, and how often a call went through only without it.
    took_schema: set[int] = field(default_factory=set)
    refused_schema: dict[int, int] = field(default_factory=dict)

    def wants_schema(self, size: int) -> bool:
        """One refusal may be chance, and replies without a schema parse less often."""
        return size in self.took_schema or self.refused_schema.get(size, 0) < 2


class Client(Protocol):
    async def send(self, order: Order) -> Reply:
        """Make at most one call that may be billed, or raise a Failure."""

    async def close(self) -> None: ...
