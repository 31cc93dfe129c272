"""The job `buy_verdicts`: buy what one shard of a pass lacks, and name its verdicts in a lock."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rejudge.errors import StoreError
from rejudge.store.packing import pack_store
from rejudge.store.verdicts import Store
from rejudge.workflow.job import Job
from rejudge.workflow.locks import PLAN, Blocks, count_shards, find_lacking, name_locks, read_requests, write_lock
from rejudge.workflow.publishing import mark_out_of_date


def buy_shard(job: Job, lock: Path) -> None:
    shard, shards, config = name_locks(lock.parent).index(lock), count_shards(lock.parent.name), job.settings["config"]
    plan = lock.parents[1] / PLAN

    def finish(items: Sequence[int] | None = None) -> bool:
        if config["pack"] and not config["no_calls"]:
            pack_store(job.project.verdicts)
        requests = (request for item, _, request in read_requests(plan, items) if item % shards == shard)
        return write_lock(lock, requests, Store(job.project.verdicts))

    # With nothing to buy, neither the users' files nor an SDK is loaded.
    if not (config["retry_unparsed"] or job.settings["has_looks"]) and finish():
        return
    missing, blocks = find_lacking(plan, Store(job.project.verdicts), lambda item: item % shards == shard)
    if not finish(_buy(job, lock, shard, missing, blocks)):
        raise StoreError(f"{job.project.verdicts}: verdicts went missing during the build. Run the same command again.")


def _buy(job: Job, lock: Path, shard: int, missing: Counter[int], blocks: Blocks | None) -> Sequence[int] | None:
    """`missing` is by the place of the judge. Returns the items that were needed, if they are not simply all."""
    from rejudge.buy.purchase import Purchaser, Wanted, find_wanted

    build, shards = job.open_judge_build(lock), count_shards(lock.parent.name)
    config, plan = build.config, build.plan
    label = job.name + (f" (shard {shard})" if shards > 1 else "")
    purchaser, done = Purchaser(job.project, config, job.settings["invocation"], label, job.log.append), set[int]()
    for items in build.list_looks():
        new = [item for item in items if item not in done]
        if build.has_looks or config.retry_unparsed or config.no_calls:
            wanted = find_wanted(job.project, config, plan, [item for item in new if item % shards == shard])
        else:
            lacking = replace(plan, lay_out=blocks.__getitem__) if blocks else None
            wanted = Wanted({plan.judges[judge].name: count for judge, count in missing.items()}, lacking=lacking)
        if wanted.calls:
            mark_out_of_date(job.kind, job.results)
        purchaser.buy(plan, new, wanted, (shard, shards))
        done.update(new)
    return items if build.has_looks else None
