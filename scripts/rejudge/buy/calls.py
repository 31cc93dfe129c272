"""One live call whose cost is reserved: storing its reply, or deciding what its failure means for now."""

import time

from rejudge.buy.budget import Budget
from rejudge.buy.health import Health
from rejudge.buy.orders import Order, order_again
from rejudge.buy.pacing import ATTEMPTS, Throttle, find_backoff
from rejudge.buy.progress import Progress
from rejudge.buy.providers.base import Failure, Reply, Trouble
from rejudge.buy.providers.clients import Clients
from rejudge.buy.receipts import build_verdict, check_prompt_read
from rejudge.display import tell
from rejudge.errors import SchemaViolationError, StoreError
from rejudge.modes.replies import TRUNCATED
from rejudge.store.answers import read_verdict
from rejudge.store.verdicts import Verdict

_LONGEST_WAIT = 3600  # seconds; a longer one is a day's quota, and nobody expects a build to sit through that
_WEIGHTS = {Trouble.REJECTED: ATTEMPTS, Trouble.TIMEOUT: ATTEMPTS // 2}  # of one failure, in attempts


class Calls:
    def __init__(self, budget: Budget, clients: Clients, progress: Progress) -> None:
        self.clients, self.progress = clients, progress
        self.ledger, self.store = budget.ledger, budget.ledger.store

    async def make(self, order: Order, health: Health, throttle: Throttle) -> float | None:
        """Returns the seconds after which to send it again, if it is to be."""
        sent = time.monotonic()
        try:
            reply = await self.clients[order.request.judge.provider].send(order)
        except Failure as failure:
            self.settle(order, order.worst_usd if failure.billed else 0)
            return self._weigh(order, failure, health, throttle, sent)
        finally:
            throttle.sending -= 1
        throttle.speed_up()
        health.note_success(sent)
        self._receive(order, reply, health)
        return None

    def settle(self, order: Order, lost_usd: float) -> None:
        """End the hold of a call that gave no verdict."""
        self.ledger.settle(*(("lost", order.request.key, lost_usd) if lost_usd else ("free", order.request.key)))
        self.progress.lost_usd += lost_usd

    def _receive(self, order: Order, reply: Reply, health: Health) -> None:
        request, verdict = order.request, describe_reply(order, reply)
        if verdict.cost_usd > order.worst_usd:
            order.tariff.overrun_usd = max(order.tariff.overrun_usd, verdict.cost_usd)
        if error := check_prompt_read(reply, request.prompt, order.tariff):
            self.settle(order, verdict.cost_usd)
            raise error
        self.progress.count(order, verdict.cost_usd)
        if request.repeat >= 0 and not health.accepts(reply.model):
            self.ledger.settle("paid", request.key, verdict.cost_usd)
            health.withheld.append((order, verdict))
        else:
            self.keep(order, verdict, health, verdict.cost_usd)

    def keep(self, order: Order, verdict: Verdict, health: Health, unsettled_usd: float) -> None:
        self.write(order, verdict, unsettled_usd)
        try:
            read_verdict(order.request, verdict)
            cause = None
        except SchemaViolationError as error:
            cause = error.cause
        if order.is_optional or order.request.repeat < 0:
            return
        health.observe(order, cause)
        if cause == TRUNCATED and order.attempt == 1:
            again = order_again(order.request, order.tariff, verdict)
            again.is_optional = True
            health.cut_off += [again] if again.max_tokens > order.max_tokens else []

    def write(self, order: Order, verdict: Verdict, unsettled_usd: float) -> None:
        try:
            name = self.store.write(order.request.key, verdict)
        except StoreError:
            self.ledger.settle("lost", order.request.key, unsettled_usd)
            raise
        self.ledger.settle("stored", order.request.key, name, unsettled_usd)

    def _weigh(self, order: Order, failure: Failure, health: Health, throttle: Throttle, sent: float) -> float | None:
        is_limited = failure.trouble is Trouble.RATE_LIMIT
        if is_limited or (failure.status >= 500 and not order.failures):
            throttle.back_off(sent)
        # A rate limit that lets other calls through is no outage.
        if not (is_limited and throttle.last_success > order.last_failure > 0):
            order.failures += ATTEMPTS if order.is_last_try and not is_limited else _WEIGHTS.get(failure.trouble, 1)
        order.last_failure = time.monotonic()
        if failure.trouble is Trouble.FATAL:
            raise health.explain(failure)
        if order.failures < ATTEMPTS:
            return self._find_wait(order, failure, health, throttle)
        if failure.trouble is Trouble.UNREACHABLE:
            raise health.explain(failure)
        if not order.is_optional:
            # A server rejects on arrival, so a call that it took after this one shows that it was still working.
            health.set_aside(order, failure, sent if failure.trouble is Trouble.REJECTED else order.last_failure)
        return None

    def _find_wait(self, order: Order, failure: Failure, health: Health, throttle: Throttle) -> float:
        is_limited = failure.trouble is Trouble.RATE_LIMIT
        if (wait := failure.retry_after) is None:
            return find_backoff(order.failures + is_limited)  # so that the waits for a rate limit outlast a minute
        if wait > _LONGEST_WAIT:
            raise health.explain(f"{failure.message} It asks for a wait of {wait:,.0f} s.")
        if throttle.pause(wait) if is_limited else wait >= 10:
            tell(f"{self.progress.label or 'rejudge'}: waiting {wait:,.0f} s, as asked. {failure.message}")
        return wait


def describe_reply(order: Order, reply: Reply) -> Verdict:
    asked = order.request.asked()
    return build_verdict(asked, order.attempt, order.max_tokens, reply, order.tariff, order.worst_usd, time.time())
