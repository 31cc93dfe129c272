"""Which requests have to be bought, and which of them can share a cached prefix."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rejudge.buy.prices import Tariff, caches_explicitly
from rejudge.inputs.config import Config
from rejudge.inputs.scorer import Judge
from rejudge.plan.requests import Request
from rejudge.store.verdicts import Store


@dataclass(slots=True, eq=False)
class Order:
    request: Request
    tariff: Tariff
    attempt: int
    worst_usd: float
    cache: bool = False
    leader: "Order | None" = None  # the call that warms this one's prefix
    followers: "list[Order]" = field(default_factory=list)
    place: int = 0  # in the queue
    failures: int = 0
    last_failure: float = 0

    def is_filled(self, store: Store) -> bool:
        return is_stored(store, self.request.key, self.attempt)


def is_stored(store: Store, request: str, attempt: int) -> bool:
    return request in store and (attempt == 1 or store.read(request)[-1].attempt >= attempt)


def build_tariffs(judges: Iterable[Judge], config: Config, origin: object) -> dict[Judge, Tariff]:
    return {judge: Tariff(judge, config.provider(judge.provider, origin), config.batch) for judge in judges}


def place_orders(
    requests: Sequence[Request], store: Store, tariffs: Mapping[Judge, Tariff], retries: Mapping[str, int], cache: bool
) -> list[Order]:
    """Orders for those of one item's requests that are not stored. `retries` gives the attempt that some need."""
    orders = []
    sharing = defaultdict(list)
    for request in requests:
        if not is_stored(store, request.key, attempt := retries.get(request.key, 1)):
            tariff = tariffs[request.judge]
            orders.append(order := Order(request, tariff, attempt, tariff.find_worst(request.prompt)))
            sharing[tariff, len(request.prompt.shown)].append(order)  # another reply schema is another prefix
    for (tariff, _), (leader, *followers) in sharing.items():
        if cache and followers and _is_worth_caching(tariff, leader.request.prompt.prefix_bytes):
            leader.cache, leader.followers = True, followers
            for follower in followers:
                follower.cache, follower.leader = True, leader
    return orders


def _is_worth_caching(tariff: Tariff, prefix_bytes: int) -> bool:
    """A prefix just short of the minimum is not cached and costs nothing extra, so the estimate may err low.

    In a batch nothing orders the calls, and every one might pay for a write.
    """
    if tariff.batch or tariff.estimate_tokens(prefix_bytes) < 0.75 * tariff.cacheable_tokens:
        return False
    rates = tariff.rates(0)
    return caches_explicitly(tariff.provider, tariff.judge.model) or rates["cache_read"] < rates["input"]
