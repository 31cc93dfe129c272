"""Is it still the same judge? A hosted model can change under its name, and then arms get different judges.

The probe asks stored requests again. Its replies are stored under keys of their own, where no pass reads them, and
where a later build finds that the probe has passed.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from rejudge.buy.buyer import Buyer
from rejudge.buy.drift import FEWEST, LOOKS, Drift, Finding, Repeat, measure_drift
from rejudge.buy.health import JudgeChangedError
from rejudge.buy.orders import Order, build_order
from rejudge.buy.prices import Tariff
from rejudge.buy.review import require_answers
from rejudge.buy.samples import Sample, find_doubt
from rejudge.display import format_usd, tell
from rejudge.errors import SchemaViolationError
from rejudge.plan.passes import Pass
from rejudge.store.answers import read_verdict
from rejudge.store.verdicts import Store, Verdict


@dataclass
class Probe:
    store: Store
    tariff: Tariff  # of live calls
    samples: Sequence[Sample]  # the verdicts to compare with
    reason: str
    is_valid: Callable[[Verdict], bool]  # whether an earlier probe's reply speaks for today's judge

    def __post_init__(self) -> None:
        self.samples = self.samples[: LOOKS[-1]]
        stored = {s.request.key: verdicts[-1] for s in self.samples if (verdicts := self.store.read(s.probe.key))}
        self._attempts = {key: verdict.attempt for key, verdict in stored.items()}
        self.replies = {key: verdict for key, verdict in stored.items() if self.is_valid(verdict)}
        if (drift := self._conclude()) and drift.finding is Finding.CHANGED:  # the old judge may be back
            self.replies = {}

    def list_orders(self, size: int = LOOKS[0]) -> list[Order]:
        return [
            build_order(s.probe, self.tariff, self._attempts.get(s.request.key, 0) + 1, s.verdict.max_tokens)
            for s in self.samples[:size]
            if s.request.key not in self.replies
        ]

    def _measure(self, look: int) -> Drift:
        repeats = []
        for sample in (asked := self.samples[: LOOKS[look]]):
            with suppress(KeyError, SchemaViolationError):
                answer = read_verdict(sample.request, self.replies[sample.request.key])
                repeats.append(Repeat(sample.values, sample.twin, np.array(answer.values, dtype=float)))
        if len(repeats) <= len(asked) / 2:
            return Drift(Finding.CHANGED, np.nan, np.nan, None)
        return measure_drift(repeats, look)

    def _conclude(self) -> Drift | None:
        """By the replies at hand; None if a look lacks some."""
        for look, size in enumerate(LOOKS):
            if any(sample.request.key not in self.replies for sample in self.samples[:size]):
                return None
            if (drift := self._measure(look)).finding is not Finding.UNCLEAR:
                break
        return drift

    async def run(self, buyer: Buyer, plan: Pass) -> None:
        """Raises JudgeChangedError."""
        buyer.ledger.watch((sample.probe.key for sample in self.samples), more=True)  # so the pass's cap counts it
        asked = 0
        for look, size in enumerate(LOOKS):
            asked += await self._ask(buyer, size)
            if (drift := self._measure(look)).finding is not Finding.UNCLEAR:
                break
        if drift.finding is Finding.CHANGED:
            raise self._explain(drift, plan)
        if asked:
            tell(
                f"{buyer.progress.label}: judge `{self.tariff.judge.name}` was probed, because {self.reason}. "
                f"{asked} requests were asked again, and show no change beyond its own noise."
            )

    async def _ask(self, buyer: Buyer, size: int) -> int:
        health, orders = buyer.health[self.tariff.judge], self.list_orders(size)
        left = orders
        while left:
            await buyer.buy([order] for order in left)
            await require_answers(buyer, health)
            left = [
                order
                for order in left
                if not (health.failed.pop(order.request.key, None) or order.is_filled(self.store))
            ]
            if health.stopped:
                raise health.stopped
        filled = {order.request.key for order in orders if order.is_filled(self.store)}
        self.replies |= {s.request.key: self.store.read(s.probe.key)[-1] for s in self.samples if s.probe.key in filled}
        return len(orders)

    def _explain(self, drift: Drift, plan: Pass) -> JudgeChangedError:
        judge = self.tariff.judge
        calls = sum(request.judge is judge for _, requests in plan.requests() for request in requests)
        usd = calls * float(np.mean([v.cost_usd for v in self.replies.values() or (s.verdict for s in self.samples)]))
        old, new = (
            {v.model for v in given} - {""} for given in ((s.verdict for s in self.samples), self.replies.values())
        )
        noise = "" if drift.noise is None else f", against its own noise of {drift.noise:.2f}"
        found = f"its values moved by {drift.shift:+.2f} on average, and differ by {drift.change:.2f}{noise}"
        return JudgeChangedError(
            f"judge `{judge.name}` has changed, so no new verdict was added to the pass. It was probed because "
            f"{self.reason}. On {len(self.replies)} stored requests that were asked again, "
            f"{'most replies gave no verdict' if np.isnan(drift.shift) else found}. You have two choices:\n"
            f"- Go back to the old model ({', '.join(sorted(old)) or judge.model}): point `providers.{judge.provider}` "
            "at a server that still has it. The same command then probes again.\n"
            f"- Judge all again by the new one ({', '.join(sorted(new)) or judge.model}), in {calls:,} calls "
            f"for about {format_usd(usd)}: change the judge's `model` to that model's exact name, or give its "
            "provider another name in the config and the scorer. Then calibrate it again."
        )


def probe_doubtful(store: Store, tariff: Tariff, samples: Sequence[Sample]) -> Probe | None:
    """The probe that is due before anything is added to these verdicts."""
    doubts = [(sample, doubt) for sample in samples if (doubt := find_doubt(sample.verdict, tariff.provider))]
    if len(doubts) < FEWEST:
        return None
    reason = f"its stored verdicts {doubts[0][1]}"
    return Probe(store, tariff, [s for s, _ in doubts], reason, lambda reply: not find_doubt(reply, tariff.provider))


def probe_other_model(store: Store, tariff: Tariff, samples: Sequence[Sample], model: str) -> Probe | None:
    """The probe that is due before verdicts by this model are added."""
    if len(others := [sample for sample in samples if sample.verdict.model != model]) < FEWEST:
        return None

    def is_valid(reply: Verdict) -> bool:
        return reply.model == model and not find_doubt(reply, tariff.provider)

    return Probe(store, tariff, others, f"another model answered ({model})", is_valid)
