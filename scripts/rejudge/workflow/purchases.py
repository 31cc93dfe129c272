"""Buying what some items of a pass lack, for a job or for a command."""

import asyncio
import signal
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import dataclass, field

from rejudge.buy.ledger import Ledger
from rejudge.buy.preview import preview_pass
from rejudge.buy.progress import Progress
from rejudge.buy.purchase import Purchase
from rejudge.inputs.config import Config
from rejudge.inputs.project import Project
from rejudge.keyset import KeySet
from rejudge.plan.passes import Pass
from rejudge.store.verdicts import Store
from rejudge.workflow.previews import refuse_missing


@dataclass(frozen=True)
class Wanted:
    calls: Mapping[str, int]  # by judge, for those that have any
    retries: Mapping[str, int] = field(default_factory=dict)  # the attempt that each unparsed request needs


def find_wanted(project: Project, config: Config, plan: Pass, items: Sequence[int]) -> Wanted:
    preview = preview_pass(plan, config, Ledger(project.scratch, Store(project.verdicts)).replay(), KeySet(), items)
    refuse_missing(plan, preview)
    return Wanted({} if config.no_calls else preview.unstored, preview.retries)


@dataclass(frozen=True)
class Purchaser:
    project: Project
    config: Config
    invocation: str
    label: str
    log: list[str]

    def buy(self, plan: Pass, items: Sequence[int], wanted: Wanted, shard: int = 0) -> None:
        if not wanted.calls:
            return
        progress = Progress(self.label, sum(wanted.calls.values()))
        purchase = Purchase(self.project, self.config, plan, self.invocation, wanted.retries, progress, shard, items)
        try:
            asyncio.run(_until_terminated(purchase.run(set(wanted.calls))))
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None
        finally:
            self.log.append(progress.close())


async def _until_terminated(work: Coroutine[None, None, None]) -> None:
    """A cluster's SIGTERM, like Ctrl-C, cancels the work, which stores the replies in flight."""
    task = asyncio.current_task()
    assert task
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    await work
