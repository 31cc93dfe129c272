"""A tiny call that holds none of the user's text, to learn whether a judge answers at all."""

import asyncio
import os

from rejudge.buy.budget import Budget
from rejudge.buy.calls import describe_reply
from rejudge.buy.orders import Order, build_order
from rejudge.buy.pacing import POLL_SECONDS
from rejudge.buy.prices import Tariff
from rejudge.buy.providers.base import Failure, Outcome
from rejudge.buy.providers.clients import Clients
from rejudge.inputs.dataset import Item
from rejudge.inputs.task import build_task
from rejudge.modes import build_mode
from rejudge.plan.prompts import ItemPrompts, Question
from rejudge.plan.requests import build_request

_RUBRIC = {"name": "correct", "version": 1, "criterion": "Is the answer correct?", "levels": {1: "No.", 2: "Yes."}}


def order_trial(tariff: Tariff, max_tokens: int | None = None) -> Order:
    """Nothing looks its reply up, so its key only has to be unique in the ledger."""
    question = Question(build_mode("grade", build_task({"rubric": _RUBRIC})))
    prompt = ItemPrompts(question, Item("trial", "What is the capital of France?"), ["It is Paris."]).render([0])
    request = build_request(tariff.judge, prompt)._replace(key=os.urandom(16).hex())
    return build_order(request, tariff, max_tokens=max_tokens)


async def send_trial(order: Order, budget: Budget, clients: Clients) -> tuple[Outcome, float]:
    """Send it once, inside the caps. Returns what came of it, and what it cost at most."""
    ledger = budget.ledger
    while True:
        with ledger.turn():
            if budget.fits(order.worst_usd):
                budget.reserve(order)
                break
            if not ledger.in_flight.total():
                raise budget.refuse(order.worst_usd)
        await asyncio.sleep(POLL_SECONDS)
    outcome: Outcome
    try:
        outcome = await clients[order.request.judge.provider].send(order)
        usd = describe_reply(order, outcome).cost_usd
    except Failure as failure:
        outcome, usd = failure, order.worst_usd * failure.billed
    ledger.settle("paid", order.request.key, usd)
    return outcome, usd
