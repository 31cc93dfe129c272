"""The jobs that the rules run: `python -m rejudge.workflow.jobs ROOT JOB KIND NAME LOG PATH...`.

Each imports only what it needs. What it has to tell the user goes to its log, which is printed when Snakemake ends.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from rejudge.display import say, tell
from rejudge.errors import RejudgeError
from rejudge.files import dump_json, write_atomically, write_folder
from rejudge.garbage import collect_garbage_rarely
from rejudge.inputs.project import Project
from rejudge.workflow import publishing
from rejudge.workflow.index import write_index
from rejudge.workflow.job import Job
from rejudge.workflow.stages import SUMMARY_CODE, Stages, hash_code, remove_old_stages


def freeze_set(job: Job, manifest: Path) -> None:
    write_atomically(manifest, dump_json(job.open_build(manifest).manifest))


def buy_verdicts(job: Job, lock: Path) -> None:
    from rejudge.workflow.buying import buy_shard

    buy_shard(job, lock)


def read_verdicts(job: Job, table: Path) -> None:
    from rejudge.score.reading import read_judgements
    from rejudge.store.verdicts import Store
    from rejudge.workflow.locks import PLAN, read_verdict_names

    build = job.open_judge_build(table)
    names, items = read_verdict_names(table.parents[1]), [*build.list_looks()][-1] if build.has_looks else None
    read_judgements(build.plan, Store(job.project.verdicts), build.pass_folder / PLAN, names, items).save(table)


def score_with_code(job: Job, table: Path, lock: Path) -> None:
    from rejudge.workflow.locks import list_file_hashes
    from rejudge.workflow.rescored import RescoredBuild

    build = job.open_build(table)
    assert isinstance(build, RescoredBuild)
    judgements, used = build.score()
    judgements.save(table)
    write_atomically(lock, "".join(list_file_hashes(job.project.root, used)))


def summarise(job: Job, table: Path, summary: Path, files: Path) -> None:
    from rejudge.score.judgements import Judgements

    build = job.open_build(summary)
    found = build.summarise(Judgements.load(table))
    origin: dict[str, object] = {"summary_id": build.summary_id, "selection": build.selection, "facts": build.facts}
    origin |= {"code": hash_code(SUMMARY_CODE), "status": found.summary.get("status")}
    parts = {"results": {**found.results, "origin.json": dump_json(origin)}, "data": found.data}
    named = {f"{part}/{name}": content for part, contents in parts.items() for name, content in contents.items()}
    write_folder(files, named | {"message.txt": found.message})
    write_atomically(summary, dump_json(found.summary))


def render_report(job: Job, table: Path, summary: Path, page: Path) -> None:
    from rejudge.score.judgements import Judgements

    write_atomically(page, job.open_build(page).render(Judgements.load(table), json.loads(summary.read_bytes())))


def publish(job: Job, table: Path, summary: Path, *others: Path) -> None:
    page = next((path for path in others if path.suffix == ".html"), None)
    publishing.publish(job.project, job.kind, job.results, Stages(table, summary, page))
    remove_old_stages(job.project.builds(job.kind, job.name), (page or summary).parent)


def publish_run(job: Job, files: Path, target: Path) -> None:
    if not (source := files / "results" / target.relative_to(job.results)).is_file():
        arms = ", ".join(sorted(path.name for path in (files / "results").glob("*/")))
        raise RejudgeError(f"{target}: these results have no such arm. Their folders are: {arms}.")
    write_atomically(target, source.read_bytes())


def render_index(job: Job) -> None:
    write_index(job.project, least=0)


def check(job: Job, *summaries: Path) -> None:
    from rejudge.decide.checks import format_checks
    from rejudge.workflow.checking import read_checks

    checks = read_checks(job.project, summaries)
    job.log.append(format_checks(checks))
    say(job.log[-1])
    if failed := sum(bool(check.exit_code) for check in checks):
        raise RejudgeError(f"{failed} of the checks failed.")


_STAGES = (freeze_set, buy_verdicts, read_verdicts, score_with_code, summarise, render_report)
_JOBS: dict[str, Any] = {work.__name__: work for work in (*_STAGES, publish, publish_run, render_index, check)}


# More threads cost more to start than they save here. Memory that polars returns to the system, and takes back a page
# at a time, would be a fifth of a large job.
_TUNING = {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1", "_RJEM_MALLOC_CONF": "dirty_decay_ms:-1,narenas:1"}


def main(root: str, work: str, kind: str, name: str, log: str, *paths: str) -> int:
    job = Job(Project(Path(root)), kind, name)
    try:
        try:
            _JOBS[work](job, *map(Path, paths))
        except BaseException:
            if _JOBS[work] in _STAGES:
                publishing.withdraw(job.project, kind, job.results)
            raise
        return 0
    except (RejudgeError, OSError) as error:
        job.log.append(f"rejudge: {error}")
    except KeyboardInterrupt:
        job.log.append("rejudge: interrupted. All that was bought is kept; the same command goes on from here.")
    finally:
        with suppress(OSError):
            write_atomically(Path(log), "\n".join(job.log))
    tell(job.log[-1])
    return 1


if __name__ == "__main__":
    os.environ.update(_TUNING | os.environ)
    collect_garbage_rarely()
    sys.exit(main(*sys.argv[1:]))
