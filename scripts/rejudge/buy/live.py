"""A pass's live calls, with the reviews that failures and a change of model call for."""

from collections.abc import Callable, Iterable, Sequence

from rejudge.buy.buyer import Buyer
from rejudge.buy.health import Health
from rejudge.buy.orders import Order, build_order
from rejudge.buy.prices import Tariff
from rejudge.buy.probe import probe_doubtful, probe_other_model
from rejudge.buy.providers.base import Trouble
from rejudge.buy.receipts import withhold
from rejudge.buy.review import explain_limit, require_answers, store_rejections, try_elsewhere
from rejudge.buy.samples import draw_samples
from rejudge.errors import ProviderError
from rejudge.inputs.scorer import Judge
from rejudge.plan.passes import Pass

_SPREAD_ITEMS = 9


class LivePass:
    """`own` are this shard's items, and `items` those of all shards: a shard may hold nothing but one bad item."""

    def __init__(self, plan: Pass, items: Sequence[int], own: Sequence[int], buyer: Buyer) -> None:
        self.plan, self.items, self.own, self.buyer, self.store = plan, items, own, buyer, buyer.store
        self.tariffs = {judge: Tariff(judge, buyer.clients.providers[judge.provider]) for judge in plan.judges}
        self._samples = draw_samples(plan, self.store, plan.judges)
        self._given_up: set[str] = set()
        for judge, samples in self._samples.items():
            buyer.health[judge].models = {sample.verdict.model for sample in samples} - {""}

    async def probe(self, judge: Judge, has_orders: Callable[[], bool]) -> None:
        """Before the first verdict is added to old ones."""
        probe = probe_doubtful(self.store, self.tariffs[judge], self._samples.pop(judge, ()))
        if probe and has_orders():
            await probe.run(self.buyer, self.plan)
            self._accept(judge, {reply.model for reply in probe.replies.values()})

    async def admit(self, asked: Judge, models: set[str]) -> None:
        """Raises JudgeChangedError if one of these models is new to the pass and judges differently."""
        for judge in [judge for judge in self.plan.judges if judge.settings() == asked.settings()]:
            for model in sorted(model for model in models if not self.buyer.health[judge].accepts(model)):
                samples = draw_samples(self.plan, self.store, [judge])[judge]
                if probe := probe_other_model(self.store, self.tariffs[judge], samples, model):
                    await probe.run(self.buyer, self.plan)
                self._accept(judge, {model})

    def _accept(self, judge: Judge, models: set[str]) -> None:
        health = self.buyer.health[judge]
        health.models = (health.models or set()) | (models - {""})

    async def buy(self, list_orders: Callable[[], Iterable[list[Order]]]) -> None:
        """Until each request has a verdict, or waits in a batch."""
        healths = self.buyer.health.values()
        try:
            while True:
                is_finished = await self.buyer.buy(map(self._withdraw_failed, list_orders()))
                if is_finished and not any(health.failed or health.withheld for health in healths):
                    break
                for health in healths:
                    await self._review(health, is_finished)
        except BaseException:
            self._withhold_all()
            raise
        if stopped := [str(health.stopped) for health in healths if health.stopped]:
            raise ProviderError("\n".join(stopped))

    def _withdraw_failed(self, orders: list[Order]) -> list[Order]:
        for order in orders:
            key = order.request.key
            order.is_withdrawn = key in self.buyer.health[order.request.judge].failed or key in self._given_up
        return orders

    def _withhold_all(self) -> None:
        for health in self.buyer.health.values():
            withhold(self.store, (verdict for _, verdict in health.withheld))
            health.withheld.clear()

    async def _review(self, health: Health, is_finished: bool) -> None:
        for other in [other for other in self.buyer.health.values() if other.withheld]:
            await self.admit(other.judge, {verdict.model for _, verdict in other.withheld})
            while other.withheld:
                self.buyer.calls.keep(*other.withheld.pop(), other, 0)
        if health.stopped:
            health.failed.clear()
            health.forgive()
        elif health.failed and is_finished:
            await self._blame_requests(health)
        elif health.is_failing:
            if any(failure.trouble is not Trouble.REJECTED for _, failure in health.failed.values()):
                await require_answers(self.buyer, health)  # in an outage one call says as much as many
            await try_elsewhere(self.buyer, health, self._spread_orders(health.judge))

    def _spread_orders(self, judge: Judge) -> list[Order | None]:
        """A request without a verdict from each of a few items, evenly spaced: bad items often stand together."""
        count = min(len(self.items), _SPREAD_ITEMS)
        chosen = [self.items[(2 * place + 1) * len(self.items) // (2 * count)] for place in range(count)]
        firsts = [
            min((r for r in requests if r.judge is judge and self._is_open(r.key)), key=lambda r: r.key, default=None)
            for _, requests in self.plan.requests(chosen)
        ]
        return [request and build_order(request, self.tariffs[judge]) for request in firsts]

    def _is_open(self, key: str) -> bool:
        return key not in self.store and key not in self.buyer.ledger.holds

    async def _blame_requests(self, health: Health) -> None:
        """Each item weighs the same, by the share of its new requests that failed. A complete item weighs in favour."""
        shares = []
        for _, requests in self.plan.requests(self.own):
            if own := [request.key for request in requests if request.judge is health.judge]:
                lacking = sum(key in health.failed and key not in self.store for key in own)
                shares.append(lacking and lacking / (lacking + sum(key in health.answered for key in own)))
        if len(self.own) < min(len(self.items), _SPREAD_ITEMS):  # too small a shard to tell
            await try_elsewhere(self.buyer, health, self._spread_orders(health.judge))
        elif sum(shares) > len(shares) / 2:
            raise explain_limit(health)
        self._given_up.update(await store_rejections(self.buyer, health))
