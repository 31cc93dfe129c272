"""The job `buy_verdicts`: buy what one shard of a pass lacks, and name its verdicts in a lock."""

from collections import Counter
from collections.abc import Coroutine, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rejudge.errors import StoreError
from rejudge.files import write_atomically
from rejudge.store.verdicts import Store
from rejudge.workflow.job import Job
from rejudge.workflow.locks import PLAN, count_shards, name_locks, read_requests
from rejudge.workflow.publishing import mark_out_of_date

if TYPE_CHECKING:  # a job with nothing to buy imports no more than the store
    from rejudge.workflow.build import JudgeBuild


def buy_shard(job: Job, lock: Path) -> None:
    shard, shards, config = name_locks(lock.parent).index(lock), count_shards(lock.parent.name), job.settings["config"]

    def list_requests() -> Iterator[tuple[int, str]]:
        planned = read_requests(lock.parents[1] / PLAN)
        return ((judge, request) for item, judge, request in planned if item % shards == shard)

    store = Store(job.project.verdicts)
    missing = Counter(judge for judge, request in list_requests() if request not in store)
    if missing and config["no_calls"]:
        raise StoreError(
            f"`no_calls` is set, and verdicts of `{job.name}` went missing during the build. Run it again."
        )
    if missing or (config["retry_unparsed"] and not config["no_calls"]):
        del store  # the purchase opens its own
        build = job.open_judge_build(lock)
        label = job.name + (f" (shard {shard})" if shards > 1 else "")
        buy_items(job, build, range(len(build.judging_set.items)), missing, label, (shard, shards))
        store = Store(job.project.verdicts)
    names = store.list_names(request for _, request in list_requests())
    write_atomically(lock, (f"{name}\n".encode() for name in names))
    if config["pack"] and not config["no_calls"]:
        from rejudge.store.packing import pack_store

        pack_store(job.project.verdicts)


def buy_items(
    job: Job,
    build: "JudgeBuild",
    items: Sequence[int],
    missing: Counter[int],
    label: str,
    part: tuple[int, int] = (0, 1),
) -> None:
    """`missing` counts the requests without a verdict, by the place of their judge. `part` is a shard, of how many."""
    import asyncio

    from rejudge.buy.ledger import Ledger
    from rejudge.buy.preview import preview_pass
    from rejudge.buy.progress import Progress
    from rejudge.buy.purchase import Purchase
    from rejudge.keyset import KeySet

    config = replace(build.config, shards=part[1])
    judges, retries = {build.plan.judges[judge].name for judge in missing}, {}
    if build.config.retry_unparsed:
        ledger = Ledger(job.project.scratch, Store(job.project.verdicts)).replay()
        preview = preview_pass(build.plan, config, ledger, KeySet(), items[part[0] :: part[1]])
        judges, retries = {name for name, line in preview.lines.items() if line.stored < line.calls}, preview.retries
    if not judges:
        return
    mark_out_of_date(job.kind, job.results)
    progress = Progress(label, missing.total() + len(retries))
    purchase = Purchase(job.project, config, build.plan, job.settings["invocation"], retries, progress, part[0], items)
    try:
        asyncio.run(_until_terminated(purchase.run(judges)))
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    finally:
        job.log.append(progress.close())


async def _until_terminated(work: Coroutine[None, None, None]) -> None:
    """A cluster's SIGTERM, like Ctrl-C, cancels the work, which stores the replies in flight."""
    import asyncio
    import signal

    task = asyncio.current_task()
    assert task
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    await work
