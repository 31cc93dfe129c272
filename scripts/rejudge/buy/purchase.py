"""Buying what some items of a pass lack, for a job or for a command."""

import asyncio
import signal
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from rejudge.buy.budget import Budget
from rejudge.buy.buyer import Buyer
from rejudge.buy.health import Health
from rejudge.buy.ledger import Ledger
from rejudge.buy.live import LivePass
from rejudge.buy.preview import preview_pass
from rejudge.buy.progress import Progress
from rejudge.buy.providers.clients import Clients
from rejudge.buy.rounds import Rounds
from rejudge.inputs.config import Config
from rejudge.inputs.project import Project
from rejudge.keyset import KeySet
from rejudge.plan.passes import Pass
from rejudge.store.verdicts import Store

Shard = tuple[int, int]  # its number, and how many there are


@dataclass(frozen=True)
class Wanted:
    calls: Mapping[str, int]  # by judge, for those that have any
    retries: Mapping[str, int] = field(default_factory=dict)  # the attempt that each unparsed request needs
    lacking: Pass | None = None  # the pass less blocks that are known to be stored, whose prompts need not be made


def find_wanted(project: Project, config: Config, plan: Pass, items: Sequence[int] | None = None) -> Wanted:
    """With `no_calls`, a missing verdict is an error."""
    preview = preview_pass(plan, config, Ledger(project.scratch, Store(project.verdicts)).replay(), KeySet(), items)
    preview.refuse_missing(plan)
    return Wanted({} if config.no_calls else preview.unstored, preview.retries)


@dataclass(frozen=True)
class Purchaser:
    """All purchases with the same `invocation` share `max_cost_usd`. `log` is given each one's closing line."""

    project: Project
    config: Config
    invocation: str
    label: str
    log: Callable[[str], None]

    def buy(
        self, plan: Pass, items: Sequence[int] | None = None, wanted: Wanted | None = None, shard: Shard = (0, 1)
    ) -> None:
        """By default all items, and what a preview of them finds missing."""
        items = range(len(plan.judging_set.items)) if items is None else items
        own = [item for item in items if item % shard[1] == shard[0]]
        if not (wanted := wanted or find_wanted(self.project, self.config, plan, own)).calls:
            return
        progress = Progress(self.label, sum(wanted.calls.values()))
        try:
            asyncio.run(self._buy(plan, items, own, wanted, progress))
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None
        finally:
            self.log(progress.close())

    async def _buy(
        self, plan: Pass, items: Sequence[int], own: Sequence[int], wanted: Wanted, progress: Progress
    ) -> None:
        if task := asyncio.current_task():  # a cluster's SIGTERM, like Ctrl-C, then stores the replies in flight
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        scorer, store = plan.scorer, Store(self.project.verdicts)
        store.check_writable()
        async with Clients(self.config.providers) as clients:
            clients.connect(judge.provider for judge in plan.judges if judge.name in wanted.calls)
            with Ledger(self.project.scratch, store) as ledger:
                store.scan()  # after the ledger, so that no verdict falls between the two
                if scorer.cost_cap_usd is not None:
                    ledger.watch(request.key for _, requests in plan.requests() for request in requests)
                caps = self.config.max_cost_usd, scorer.cost_cap_usd
                budget = Budget(ledger, self.invocation, *caps, str(scorer.path))
                buyer = Buyer(budget, clients, {judge: Health(judge) for judge in plan.judges}, progress)
                await Rounds(
                    LivePass(plan, items, own, buyer), self.config, wanted.lacking or plan, wanted.retries
                ).buy()
