"""Which requests have to be bought, and which of them can share a cached prefix."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rejudge.buy.prices import Tariff
from rejudge.inputs.config import Config
from rejudge.inputs.scorer import Judge
from rejudge.modes.replies import TRUNCATED, find_cause
from rejudge.plan.requests import Request
from rejudge.store.verdicts import Store, Verdict

_RAISE = 4  # the factor by which a token limit that cut a reply off is raised
_HIGHEST_LIMIT = 64_000  # many models reject more


@dataclass(slots=True, eq=False)
class Order:
    """One attempt at a request that is to be bought."""

    request: Request
    tariff: Tariff
    attempt: int
    max_tokens: int
    worst_usd: float
    cache: bool = False
    leader: "Order | None" = None  # the call that warms this one's prefix
    followers: "list[Order]" = field(default_factory=list)
    place: int = 0  # in the queue
    failures: int = 0
    last_failure: float = 0
    is_last_try: bool = False  # only a rate limit gets it sent again
    is_optional: bool = False  # the request has a verdict, so the pass can finish without this attempt
    is_withdrawn: bool = False
    is_dense: bool = False  # its text may take a token for every byte

    def is_filled(self, store: Store) -> bool:
        return is_stored(store, self.request.key, self.attempt)


def is_stored(store: Store, request: str, attempt: int) -> bool:
    return request in store and (attempt == 1 or store.read(request)[-1].attempt >= attempt)


def build_tariffs(judges: Iterable[Judge], config: Config, origin: object) -> dict[Judge, Tariff]:
    return {judge: Tariff(judge, config.provider(judge.provider, origin), config.batch) for judge in judges}


def build_order(request: Request, tariff: Tariff, attempt: int = 1, max_tokens: int | None = None) -> Order:
    limit = max_tokens or request.judge.max_tokens
    return Order(request, tariff, attempt, limit, tariff.find_worst(request.prompt.total_bytes, limit))


def order_again(request: Request, tariff: Tariff, last: Verdict) -> Order:
    """The next attempt, with a higher limit if the last one was cut off."""
    limit = last.max_tokens or request.judge.max_tokens
    is_cut_off = find_cause(last.finish_reason) == TRUNCATED
    return build_order(request, tariff, last.attempt + 1, raise_limit(limit) if is_cut_off else limit)


def raise_limit(limit: int) -> int:
    return max(min(limit * _RAISE, _HIGHEST_LIMIT), limit)


def place_orders(
    requests: Sequence[Request], store: Store, tariffs: Mapping[Judge, Tariff], retries: Mapping[str, int], cache: bool
) -> list[Order]:
    """Orders for those of one item's requests that are not stored. `retries` gives the attempt that some need."""
    orders = []
    sharing = defaultdict(list)
    for request in requests:
        if not is_stored(store, request.key, attempt := retries.get(request.key, 1)):
            tariff = tariffs[request.judge]
            earlier = store.read(request.key) if attempt > 1 else ()
            orders.append(order_again(request, tariff, earlier[-1]) if earlier else build_order(request, tariff))
            sharing[tariff, request.prompt.size].append(orders[-1])  # another reply schema is another prefix
    for (tariff, _), (leader, *followers) in sharing.items():
        if cache and followers and _is_worth_caching(tariff, leader.request.prompt.prefix_bytes):
            leader.cache, leader.followers = True, followers
            for follower in followers:
                follower.cache, follower.leader = True, leader
    return orders


def _is_worth_caching(tariff: Tariff, prefix_bytes: int) -> bool:
    """A prefix just short of the minimum is not cached and costs nothing extra, so the estimate may err low.

    In a batch nothing orders the calls, and every one might pay for a write. Claude caches only what is marked.
    """
    if tariff.batch or tariff.estimate_tokens(prefix_bytes) < 0.75 * tariff.cacheable_tokens:
        return False
    rates = tariff.rates(0)
    return bool(tariff.cache_mark) or ("claude" not in tariff.judge.model and rates["cache_read"] < rates["input"])
