"""The two cost caps."""

import os
from dataclasses import dataclass

from rejudge.buy.ledger import Ledger
from rejudge.buy.orders import Order
from rejudge.display import format_usd
from rejudge.errors import CostCapError

_DUST = 1e-12


@dataclass(frozen=True)
class Budget:
    """`pass_cap` applies to the requests that the ledger watches."""

    ledger: Ledger
    invocation: str
    invocation_cap: float
    pass_cap: float | None = None
    scorer_file: str = ""

    @property
    def used(self) -> float:
        """By this invocation, and by batches that earlier ones left open."""
        left_open = sum([usd for invocation, usd in self.ledger.in_batches.items() if invocation != self.invocation])
        return max(self.ledger.committed[self.invocation] + left_open, 0)

    def fits(self, usd: float) -> bool:
        return usd == 0 or (self.used + usd <= self.invocation_cap + _DUST and self._fits_pass(usd))

    def _fits_pass(self, usd: float) -> bool:
        return self.pass_cap is None or self.ledger.watched_usd + usd <= self.pass_cap + _DUST

    def reserve(self, order: Order, owner: str | None = None) -> None:
        ledger, key = self.ledger, order.request.key
        held = owner or ledger.owner, self.invocation, order.tariff.provider.name, order.worst_usd
        ledger.record("hold", key, *held, len(ledger.store.names(key)))

    def refuse(self, usd: float) -> CostCapError:
        if self.pass_cap is not None and not self._fits_pass(usd):
            name, cap, used = "cost_cap_usd", self.pass_cap, self.ledger.watched_usd
            remedy = f"raise `cost_cap_usd` in {self.scorer_file}, and run the same command again"
        else:
            name, cap, used = "max_cost_usd", self.invocation_cap, self.used
            remedy = "run it again, which may spend as much again, or raise `max_cost_usd`"
            remedy += " and EVAL_MAX_COST_USD, of which the lower holds" if os.environ.get("EVAL_MAX_COST_USD") else ""
        return CostCapError(
            f"Stopped at the cost cap: {name} is {format_usd(cap)}, {format_usd(used)} is spent or reserved, and the "
            f"next call could cost {format_usd(usd)}. All that was bought is kept. To go on, {remedy}."
        )
