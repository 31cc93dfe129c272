"""Buying a pass, or a shard of one: live calls and batches, round after round until nothing is missing."""

import asyncio
from collections.abc import Iterator, Mapping
from functools import partial

from rejudge.buy.batches import Batches
from rejudge.buy.first_batch import limit_orders, survey_replies
from rejudge.buy.health import explain_truncation
from rejudge.buy.live import LivePass
from rejudge.buy.orders import Order, build_tariffs, order_again, place_orders
from rejudge.buy.prices import Tariff
from rejudge.errors import BatchPendingError, CostCapError, name_some
from rejudge.inputs.config import Config
from rejudge.inputs.scorer import Judge
from rejudge.plan.passes import Pass
from rejudge.plan.requests import Request


class Rounds:
    """`lacking` and `retries` are as in `Wanted`."""

    def __init__(self, live: LivePass, config: Config, lacking: Pass, retries: Mapping[str, int]) -> None:
        self.live, self.config, self.lacking, self.retries = live, config, lacking, retries
        self.plan, self.buyer, self.ledger, self.store = live.plan, live.buyer, live.buyer.ledger, live.store
        self.tariffs = build_tariffs(self.plan.judges, config, self.plan.scorer.path)
        self.batched = {judge for judge, tariff in self.tariffs.items() if tariff.batch}
        self.batches = Batches(self.buyer, live.admit)
        self._pause = 0.25

    async def buy(self) -> None:
        await self.batches.collect()
        for judge in self.plan.judges:
            await self.live.probe(judge, partial(self._has_orders, judge))
        while True:
            refusal = await self._buy_round()
            if not (awaited := self.buyer.in_batches):
                if not refusal:
                    return await self._raise_limits()
                # Other jobs' batches will settle below what they reserved, and make room.
                awaited = {
                    key for key, hold in self.ledger.holds.items() if self.buyer.clients.can_reach(hold.provider)
                }
                if not (awaited and self.config.batch):
                    raise refusal
            await self._await_batches(awaited)

    async def _buy_round(self) -> CostCapError | None:
        self.buyer.in_batches.clear()
        try:
            if self.batches.for_live:  # first, since a wrong setting would fail the next batch too
                await self.live.buy(self._list_live_orders)
            refusal = await self.batches.submit(self._list_batch_orders()) if self.batched else None
            await self.live.buy(self._list_live_orders)
        except CostCapError as error:
            return error
        return refusal

    async def _raise_limits(self) -> None:
        """Replies that were cut off in a batch are asked again live: another batch would cost a day."""
        surveys = survey_replies(self._list_requests(self.plan, self.batched), self.store)
        for judge, survey in surveys.items():
            if survey.to_raise and (error := explain_truncation(judge, survey.truncated, survey.replies)):
                raise error
        for requests in self._list_requests(self.plan, {judge for judge, survey in surveys.items() if survey.to_raise}):
            for request in [request for request in requests if request.key in surveys[request.judge].to_raise]:
                order = order_again(request, self.live.tariffs[request.judge], self.store.read(request.key)[-1])
                order.is_optional = True
                self.buyer.health[request.judge].cut_off.append(order)
        await self.live.buy(tuple)

    async def _await_batches(self, awaited: set[str]) -> None:
        """Return once some of these requests are no longer held. The pause between looks grows to a minute."""
        records = self.batches.records
        while True:
            if not (self.config.batch and self.config.batch_wait) and (batches := records.read()):
                names = name_some(batch.remote_id or batch.name for batch in batches)
                raise BatchPendingError(
                    f"{len(awaited):,} calls are waiting in the batches {names}, "
                    "which take up to 24 hours. Run the same command later to collect them, "
                    "or wait for them with `--config batch=true batch_wait=true`. "
                    f"They are paid for: commit {records.folder}/ with the verdicts, so that no checkout loses them."
                )
            self.buyer.progress.show()
            self._pause = min(self._pause * 1.3, 60)
            await asyncio.sleep(self._pause)
            await self.batches.collect()
            with self.ledger.turn():
                if not awaited <= self.ledger.holds.keys():
                    self._pause = min(self._pause, 0.25)
                    return

    def _list_requests(self, plan: Pass, judges: set[Judge]) -> Iterator[list[Request]]:
        for _, requests in plan.requests(self.live.own if judges else ()):
            yield [request for request in requests if request.judge in judges]

    def _place(self, requests: list[Request], tariffs: Mapping[Judge, Tariff]) -> list[Order]:
        return place_orders(requests, self.store, tariffs, self.retries, self.config.prompt_cache)

    def _has_orders(self, judge: Judge) -> bool:
        orders = (o for own in self._list_requests(self.lacking, {judge}) for o in self._place(own, self.tariffs))
        return not all(self.ledger.is_in_batch(order.request.key) for order in orders)

    def _list_batch_orders(self) -> Iterator[list[Order]]:
        surveys = survey_replies(self._list_requests(self.plan, self.batched), self.store)
        items = (self._place(requests, self.tariffs) for requests in self._list_requests(self.lacking, self.batched))
        wanted = ([order for order in own if order.request.key not in self.batches.for_live] for own in items)
        return limit_orders(wanted, surveys, len(self.live.own))

    def _list_live_orders(self) -> Iterator[list[Order]]:
        for_live = self.batches.for_live
        judges = {judge for judge in self.plan.judges if for_live or judge not in self.batched}
        for requests in self._list_requests(self.lacking, judges):
            own = [request for request in requests if request.judge not in self.batched or request.key in for_live]
            yield self._place(own, self.live.tariffs)
