"""A judge's first batch is small, since replies that are cut off show only when a whole batch is paid for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import ceil

from rejudge.buy.health import TOLERATED_CUT_OFF, explain_truncation
from rejudge.buy.orders import Order
from rejudge.inputs.scorer import Judge
from rejudge.modes.replies import TRUNCATED, find_cause
from rejudge.plan.requests import Request
from rejudge.store.verdicts import Store

FIRST_BATCH = 20
_FROM_AN_ITEM = 4


@dataclass
class Survey:
    """Of one judge's stored replies in a pass."""

    replies: int = 0
    truncated: int = 0
    to_raise: set[str] = field(default_factory=set)  # cut off in a batch, and not yet asked again


def survey_replies(requests: Iterable[list[Request]], store: Store) -> Mapping[Judge, Survey]:
    surveys: defaultdict[Judge, Survey] = defaultdict(Survey)
    for request in (request for own in requests for request in own if request.key in store):
        last, survey = store.read(request.key)[-1], surveys[request.judge]
        survey.replies += 1
        if find_cause(last.finish_reason) == TRUNCATED:
            survey.truncated += 1
            if last.batch and last.attempt == 1 and last.bought_on:
                survey.to_raise.add(request.key)
    return surveys


def limit_orders(
    items: Iterable[list[Order]], surveys: Mapping[Judge, Survey], item_count: int
) -> Iterator[list[Order]]:
    """Until a judge's replies are known to be whole, let through as many as it has stored, from several items."""
    taken: Counter[Judge] = Counter()
    for orders in items:
        chosen: list[Order] = []
        from_item: Counter[Judge] = Counter()
        for order in orders:
            survey = surveys[judge := order.request.judge]
            if order.attempt == 1 and (error := explain_truncation(judge, survey.truncated, survey.replies)):
                raise error
            is_proven = survey.replies >= FIRST_BATCH // 2 and survey.truncated <= TOLERATED_CUT_OFF * survey.replies
            room = max(FIRST_BATCH, survey.replies)
            if is_proven or (taken[judge] < room and from_item[judge] < max(_FROM_AN_ITEM, ceil(room / item_count))):
                chosen.append(order)
                taken[judge] += 1
                from_item[judge] += 1
        yield chosen
