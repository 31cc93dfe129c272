"""Getting verdicts for callers that arrive one by one."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rejudge.buy.budget import Budget
from rejudge.buy.buyer import Buyer
from rejudge.buy.health import Health
from rejudge.buy.ledger import Ledger
from rejudge.buy.orders import is_stored, place_orders
from rejudge.buy.prices import Tariff
from rejudge.buy.progress import Progress
from rejudge.buy.providers.clients import Clients
from rejudge.errors import BatchPendingError, RejudgeError, StoreError
from rejudge.inputs.config import Config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import Judge
from rejudge.plan.requests import Request
from rejudge.store.answers import Reading, read_answer
from rejudge.store.verdicts import Store


@dataclass
class _Round:
    groups: list[list[Request]] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)
    callers: int = 0


class Caller:
    """Requests that arrive together are bought in one round, by the same buyer as the workflow's."""

    def __init__(self, project: Project, config: Config, judge: Judge, invocation: str) -> None:
        self._project, self._config, self._invocation = project, config, invocation
        self._tariffs = {judge: Tariff(judge, config.provider(judge.provider, "LlmJudge"))}
        self._health = {judge: Health(judge)}
        self._retries: dict[str, int] = {}  # each request is retried once in a judge's life
        self._open: _Round | None = None
        self._last: asyncio.Task[RejudgeError | None] | None = None

    @cached_property
    def _store(self) -> Store:
        return Store(self._project.verdicts)

    async def ask(self, requests: Sequence[Request]) -> list[Reading]:
        for request in requests if self._config.retry_unparsed and not self._config.no_calls else ():
            if request.key in self._store and not (reading := read_answer(self._store, request)).answer:
                self._retries.setdefault(request.key, reading.verdict.attempt + 1)
        if missing := self._find_missing(requests):
            if self._config.no_calls:
                raise StoreError(f"`no_calls` is set, and the verdict {missing[0].key} is missing.")
            if (error := await self._join_round(missing)) and self._find_missing(requests):
                raise error
        return [read_answer(self._store, request) for request in requests]

    def _find_missing(self, requests: Sequence[Request]) -> list[Request]:
        return [r for r in requests if not is_stored(self._store, r.key, self._retries.get(r.key, 1))]

    async def _join_round(self, requests: list[Request]) -> RejudgeError | None:
        if self._open is None or self._last is None or self._last.done():
            self._open = _Round()
            self._last = asyncio.create_task(self._buy(self._open, self._last))
        joined, task = self._open, self._last
        joined.groups.append([request for request in requests if request.key not in joined.keys])
        joined.keys.update(request.key for request in requests)
        joined.callers += 1
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            joined.callers -= 1
            if not joined.callers:  # nobody waits any more: stop buying, but store what is in flight
                if self._open is joined:
                    self._open = None
                task.cancel()
                await asyncio.wait([task])
            raise

    async def _buy(self, joined: _Round, previous: "asyncio.Task[RejudgeError | None] | None") -> RejudgeError | None:
        if previous and not previous.done():
            await asyncio.wait([previous])
        if self._open is joined:
            self._open = None
        try:
            self._store.check_writable()
            async with Clients(self._config.providers) as clients:
                clients.connect(judge.provider for judge in self._tariffs)
                with Ledger(self._project.scratch, self._store) as ledger:
                    for prefix in {key[:2] for key in joined.keys}:
                        self._store.scan(prefix)
                    buyer = Buyer(
                        Budget(ledger, self._invocation, self._config.max_cost_usd), clients, self._health, Progress()
                    )
                    cache = self._config.prompt_cache
                    await buyer.buy(
                        place_orders(g, self._store, self._tariffs, self._retries, cache) for g in joined.groups
                    )
        except RejudgeError as error:
            return error
        return (
            BatchPendingError("An open batch holds this request. Collect it with the workflow.")
            if buyer.in_batches
            else None
        )
