"""Buying a pass, or a shard of one: live calls and batches, round after round until nothing is missing."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rejudge.buy.batches import BatchDesk, list_batches
from rejudge.buy.budget import Budget
from rejudge.buy.buyer import Buyer
from rejudge.buy.health import Health
from rejudge.buy.ledger import Ledger
from rejudge.buy.orders import Order, build_tariffs, place_orders
from rejudge.buy.progress import Progress
from rejudge.buy.providers.clients import Clients
from rejudge.errors import BatchPendingError, CostCapError, name_some
from rejudge.inputs.config import Config
from rejudge.inputs.project import Project
from rejudge.plan.passes import Pass
from rejudge.store.verdicts import Store


@dataclass(frozen=True)
class Purchase:
    project: Project
    config: Config
    plan: Pass
    invocation: str
    retries: Mapping[str, int]
    progress: Progress
    shard: int = 0  # of `config.shards`: it takes the items whose index leaves this remainder
    items: Sequence[int] | None = None  # indexes into the judging set, over all shards; None is all of them

    async def run(self, judges: set[str]) -> None:
        """`judges` are those that have calls to make, and so need a key."""
        scorer = self.plan.scorer
        store = Store(self.project.verdicts)
        store.check_writable()
        async with Clients(self.config.providers) as clients:
            clients.connect(judge.provider for judge in scorer.judges if judge.name in judges)
            with Ledger(self.project.scratch, store) as ledger:
                store.scan()  # after the ledger, so that no verdict falls between the two
                if scorer.cost_cap_usd is not None:
                    ledger.watch({request.key for _, requests in self.plan.requests() for request in requests})
                caps = self.config.max_cost_usd, scorer.cost_cap_usd
                await self._buy(Budget(ledger, self.invocation, *caps, str(scorer.path)), clients)

    async def _buy(self, budget: Budget, clients: Clients) -> None:
        desk = BatchDesk(budget, clients, self.progress)
        health = {judge: Health(judge) for judge in self.plan.judges}
        await desk.collect()
        pause = 0.25
        while True:
            desk.in_batches.clear()
            refusal = await desk.submit(self._list_orders(budget, batch=True)) if self.config.batch else None
            buyer = Buyer(budget, clients, health, self.progress)
            try:
                await buyer.buy(self._list_orders(budget, batch=False))
            except CostCapError as error:
                refusal = error
            if not (awaited := desk.in_batches | buyer.in_batches):
                if not refusal:
                    return
                # Other jobs' batches will settle below what they reserved, and make room.
                awaited = {request for request, hold in budget.ledger.holds.items() if clients.can_reach(hold.provider)}
                if not (awaited and self.config.batch):
                    raise refusal
            pause = await self._await_batches(desk, awaited, pause)

    async def _await_batches(self, desk: BatchDesk, awaited: set[str], pause: float) -> float:
        """Return once some of these requests are no longer held. The pause between looks grows to a minute."""
        while True:
            if not (self.config.batch and self.config.batch_wait) and (batches := list_batches(self.project.scratch)):
                names = name_some(batch.remote_id or batch.name for batch in batches)
                raise BatchPendingError(
                    f"{len(awaited):,} calls are waiting in the batches {names}, "
                    "which take up to 24 hours. Run the same command later to collect them, "
                    "or wait for them with `--config batch=true batch_wait=true`."
                )
            self.progress.show()
            await asyncio.sleep(pause := min(pause * 1.3, 60))
            await desk.collect()
            with desk.ledger.turn():
                if not awaited <= desk.ledger.holds.keys():
                    return pause

    def _list_orders(self, budget: Budget, batch: bool) -> Iterator[list[Order]]:
        tariffs = build_tariffs(self.plan.judges, self.config, self.plan.scorer.path)
        if judges := {judge for judge, tariff in tariffs.items() if tariff.batch == batch}:
            wanted = range(len(self.plan.judging_set.items)) if self.items is None else self.items
            items = [item for item in wanted if item % self.config.shards == self.shard]
            for _, requests in self.plan.requests(items):
                own = [request for request in requests if request.judge in judges]
                yield place_orders(own, budget.ledger.store, tariffs, self.retries, self.config.prompt_cache)
