"""The jobs that the rules run: `python -m rejudge.workflow.jobs JOB LOG ARGUMENT...`.

A job's last words go to its log, and the front prints them after Snakemake's own.
"""

import asyncio
import gc
import json
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path

from rejudge.buy.progress import Progress
from rejudge.buy.purchase import Purchase
from rejudge.display import say, tell
from rejudge.errors import RejudgeError
from rejudge.files import lock, write_atomically
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import load_scorer
from rejudge.results.check import check_summary
from rejudge.store.verdicts import Store
from rejudge.workflow.builds import Build
from rejudge.workflow.records import Ticket, read_record, read_ticket, write_record

_PROJECT = Project()


def _reopen(ticket: Ticket) -> Build:
    if build := ticket.reopen(_PROJECT):
        return build
    raise RejudgeError(f"The inputs of `{ticket.scorer_id}` changed during the build. Run the same command again.")


def buy(words: list[str], ticket_file: str, shard: str, receipt: str) -> None:
    ticket, record = read_ticket(Path(ticket_file)), read_record(Path(ticket_file).parents[1])
    # A forced rerun of a finished build has the old ticket, whose settings must not buy anything.
    if ticket.shard_calls[int(shard)] and not (record and record.ticket == ticket_file):
        build = _reopen(ticket)
        assert build.plan
        build.prepare_to_buy()
        label = ticket.scorer_id + (f" (shard {shard})" if len(ticket.shard_calls) > 1 else "")
        progress = Progress(label, ticket.shard_calls[int(shard)])
        purchase = Purchase(_PROJECT, build.config, build.plan, ticket.invocation, ticket.retries, progress, int(shard))
        try:
            asyncio.run(_until_terminated(purchase.run(set(ticket.judges))))
        except BaseException:
            with lock(build.folder / "lock"):
                if read_record(build.folder) == record:  # unless another build has finished meanwhile
                    build.discard()
            raise
        finally:
            words.append(progress.close())
    write_atomically(Path(receipt), "")


async def _until_terminated(work: Coroutine[None, None, None]) -> None:
    """A cluster's SIGTERM, like Ctrl-C, cancels the work, which stores the replies in flight."""
    task = asyncio.current_task()
    assert task
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    await work


def write_results(words: list[str], ticket_file: str) -> None:
    build = _reopen(read_ticket(Path(ticket_file)))
    with lock(build.folder / "lock"):
        store = Store(_PROJECT.verdicts)
        try:
            built = build.write(store)
        except BaseException:
            build.discard()
            raise
        write_record(build, Path(ticket_file), built, store)
    words.append(built.message)


def check(words: list[str], *summary_files: str) -> None:
    failed = 0
    for summary in (json.loads(Path(path).read_bytes()) for path in summary_files):
        findings = list(check_summary(load_scorer(_PROJECT, summary["scorer_id"]), summary))
        failed += sum(not passed for passed, _ in findings)
        for passed, finding in findings or [(True, f"{summary['status']}; it has no `thresholds`")]:
            words.append(f"{'ok    ' if passed else 'FAILED'} {summary['scorer_id']}: {finding}")
    say("\n".join(words))
    if failed:
        raise RejudgeError(f"{failed} of the checks failed.")


def main(job: str, log: str, *arguments: str) -> int:
    jobs: dict[str, Callable[..., None]] = {"buy": buy, "results": write_results, "check": check}
    words: list[str] = []
    try:
        jobs[job](words, *arguments)
        return 0
    except (RejudgeError, OSError) as error:
        words.append(f"rejudge: {error}")
    except (KeyboardInterrupt, asyncio.CancelledError):
        words.append("rejudge: interrupted. All that was bought is kept; the same command goes on from here.")
    finally:
        with suppress(OSError):
            write_atomically(Path(log), "\n".join(words))
    tell(words[-1])
    return 1


if __name__ == "__main__":
    gc.set_threshold(50_000)  # by default a tenth of a job goes into scanning objects that are still in use
    sys.exit(main(*sys.argv[1:]))
