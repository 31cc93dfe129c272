"""Whose fault it is that requests keep failing.

An error is stored as a request's verdict only if the request failed, the judge then answered another call, and the
request failed again. If most requests fail, the fault is a limit or a setting: stored, it would outlast its cure.
"""

import asyncio
import math
from collections import Counter

from rejudge.buy.buyer import Buyer
from rejudge.buy.calls import describe_reply
from rejudge.buy.health import Health
from rejudge.buy.orders import Order, build_order
from rejudge.buy.pacing import find_backoff
from rejudge.buy.providers.base import Failure, Trouble
from rejudge.buy.receipts import build_rejection, withhold
from rejudge.buy.trial import order_trial, send_trial
from rejudge.errors import ProviderError

_TRIALS = 3


async def require_answers(buyer: Buyer, health: Health) -> None:
    """Raise unless the judge has answered since its last failure. If no call has shown that, a tiny one does."""
    if not health.failed or health.last_success > health.last_failure:
        return
    tariff = next(iter(health.failed.values()))[0].tariff
    for tries in range(1, _TRIALS + 1):
        outcome, usd = await send_trial(order := order_trial(tariff), buyer.budget, buyer.clients)
        if not isinstance(outcome, Failure):
            withhold(buyer.store, [describe_reply(order, outcome)])
            buyer.progress.spent_usd += usd
            return health.note_success(health.last_failure + 1e-6)
        buyer.progress.lost_usd += usd
        if not health.replies or outcome.trouble not in (Trouble.TRANSIENT, Trouble.RATE_LIMIT) or tries == _TRIALS:
            raise health.explain(f"its calls kept failing, and so did a tiny one. {_find_usual(health)}")
        await asyncio.sleep(min(outcome.retry_after or find_backoff(tries), 60))


def explain_limit(health: Health) -> ProviderError:
    return health.explain(f"most of its calls kept failing, so no failure was stored. {_find_usual(health)}")


def _find_usual(health: Health) -> Failure:
    failures = [failure for _, failure in health.failed.values()]
    status = Counter(failure.status for failure in failures).most_common(1)[0][0]
    return next(failure for failure in failures if failure.status == status)


async def try_once(buyer: Buyer, health: Health, orders: list[Order]) -> None:
    """Send each once, however many of them fail."""
    patience, health.patience = health.patience, math.inf
    for order in orders:
        order.is_last_try = True
    while orders and not await buyer.buy([order] for order in orders):
        if any(other.withheld for other in buyer.health.values()):
            break  # that comes first
        orders = [order for order in orders if order.request.key not in health.failed]
    health.patience = patience


async def try_elsewhere(buyer: Buyer, health: Health, spread: list[Order | None]) -> None:
    """Raise if most of these orders fail. They are of items from all over the pass; None is one that is complete."""
    tried = 0
    while (failing := sum(bool(o and o.request.key in health.failed) for o in spread)) <= len(spread) / 2:
        if tried >= len(spread):
            await require_answers(buyer, health)
            return health.forgive()
        step = spread[tried : (tried := tried + len(spread) // 2 + 1 - failing)]
        await try_once(buyer, health, [order for order in step if order and order.request.key not in health.failed])
    raise explain_limit(health)


async def store_rejections(buyer: Buyer, health: Health) -> list[str]:
    """Ask the failed requests once more, now that the judge is known to answer, and store those that fail again."""
    await require_answers(buyer, health)
    earlier, health.failed = health.failed, {}
    await try_once(
        buyer, health, [build_order(o.request, o.tariff, o.attempt, o.max_tokens) for o, _ in earlier.values()]
    )
    lasting, health.failed = health.failed, {}
    health.forgive()
    for order, failure in lasting.values():
        if order.attempt == 1 and order.request.key not in buyer.store:  # a later attempt has a verdict to fall back on
            buyer.calls.write(order, describe_reply(order, build_rejection(failure)), 0)
        buyer.progress.count(order, None)
    return list(lasting)
