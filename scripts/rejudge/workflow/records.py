"""Knowing whether results are current, and making Snakemake rebuild them when they are not.

File times decide nothing. A finished build leaves a record: the hashes of its inputs, the code, the verdicts it
used and the files it wrote. If all still match, Snakemake is shown that build's own ticket and has nothing to do.
Otherwise it is shown a new ticket, which is newer than any result and tells the jobs what to do.
"""

import json
import os
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from hashlib import sha256
from pathlib import Path

import rejudge
from rejudge.errors import RejudgeError
from rejudge.files import write_atomically
from rejudge.hashing import hash_value
from rejudge.inputs.config import Config, build_config, load_config
from rejudge.inputs.documents import Document
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import CodeScorer, load_scorer
from rejudge.store.verdicts import Store
from rejudge.workflow.builds import Build, Built, JudgedBuild, RescoredBuild, open_build

_TICKET_SECONDS = 14 * 86400  # longer than any build waits for a batch
_VERDICTS_READ_IN_A_MOMENT = 20_000


@dataclass(frozen=True)
class Ticket:
    kind: str
    scorer_id: str
    key: str
    invocation: str
    config: Document
    shard_calls: list[int] = field(default_factory=list)
    judges: list[str] = field(default_factory=list)  # those with calls to make
    retries: dict[str, int] = field(default_factory=dict)

    def reopen(self, project: Project) -> Build | None:
        """The build that it was written for, unless the inputs have changed since."""
        build = open_build(self.kind, project, build_config(self.config), load_scorer(project, self.scorer_id))
        return build if find_key(build) == self.key else None


@dataclass(frozen=True)
class Record:
    ticket: str  # stored as the name of its folder, read as its path
    key: str
    facts: Document
    verdicts: str
    paths: list[str]
    files: str
    calls: dict[str, int]
    unparsed: int
    message: str
    requests: str  # their hashes, with spaces between


def hash_files(paths: list[Path], pattern: str = "*") -> str:
    digest = sha256()
    for top in paths:
        for path in sorted(top.rglob(pattern)) if top.is_dir() else [top]:
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(f"{path.relative_to(top)}:{path.stat().st_size}:".encode(errors="replace"))
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@cache
def _hash_code() -> str:
    """Snakemake does not see edits to imported code."""
    package = Path(rejudge.__file__).parent
    return hash_files(sorted(path for path in package.iterdir() if path.name not in ("bundle", "__pycache__")))


def find_key(build: Build) -> str:
    return hash_value([build.scorer.scorer_id, build.facts, _hash_code()])


def read_ticket(path: Path) -> Ticket:
    return Ticket(**json.loads(path.read_bytes()))


def write_ticket(build: Build, ticket: Ticket) -> Path:
    write_atomically(path := build.folder / ticket.invocation / "ticket.json", json.dumps(asdict(ticket)))
    for result in build.results.glob("*"):
        if result.stat().st_mtime > path.stat().st_mtime - 2:  # a clock ahead of ours must not pass it off as new
            os.utime(result, (earlier := path.stat().st_mtime - 2, earlier))
    return path


def read_record(folder: Path) -> Record | None:
    with suppress(FileNotFoundError, ValueError, TypeError):  # it only saves work, so a bad one is as none
        record = Record(**json.loads((folder / "record.json").read_bytes()))
        record = replace(record, ticket=str(folder / record.ticket / "ticket.json"))
        read_ticket(Path(record.ticket))
        return record
    return None


def write_record(build: Build, ticket: Path, built: Built, store: Store) -> None:
    requests = [request for account in built.accounts.values() for request in account.requests]
    record = Record(
        ticket.parent.name,
        find_key(build),
        build.facts,
        store.fingerprint(requests),
        [str(path) for path in built.paths],
        hash_files(list(built.paths)),
        {name: len(account.requests) for name, account in built.accounts.items()},
        sum(account.causes.total() for account in built.accounts.values()),
        built.message,
        " ".join(requests),
    )
    write_atomically(build.folder / "record.json", json.dumps(vars(record)))
    for old in build.folder.glob("*/"):
        if old != ticket.parent and old.stat().st_mtime < time.time() - _TICKET_SECONDS:
            shutil.rmtree(old, ignore_errors=True)


def _has_same_verdicts(record: Record, store: Store) -> bool:
    return record.verdicts == store.fingerprint(record.requests.split())


def is_current(record: Record, build: Build, store: Store) -> bool:
    """Raises for a damaged verdict behind current results, if the pass is small enough to read in a moment."""
    current = (
        record.key == find_key(build)
        and not (record.unparsed and build.config.retry_unparsed)
        and _has_same_verdicts(record, store)
        and record.files == hash_files([Path(path) for path in record.paths])
    )
    if current and sum(record.calls.values()) <= _VERDICTS_READ_IN_A_MOMENT:
        for request in record.requests.split():
            store.read(request)
    return current


def find_last_config(project: Project, scorer_id: str) -> Config:
    """The settings that a judge scorer was last built with here; otherwise the project's own."""
    record = read_record(project.scratch / JudgedBuild.kind / scorer_id)
    return build_config(read_ticket(Path(record.ticket)).config) if record else load_config(project)


def find_results(project: Project, scorer_id: str, reference_id: str | None = None) -> Path:
    """A scorer's derived runs, unless they are known to be stale. Those built elsewhere have no record to tell."""
    results, kind = project.judged(scorer_id), JudgedBuild.kind
    if (reference_id or not results.is_dir()) and isinstance(load_scorer(project, scorer_id), CodeScorer):
        results, kind = project.rescored(scorer_id, reference_id), RescoredBuild.kind
    build = f"Run `snakemake {kind}_runs --cores 8`"
    if not results.is_dir():
        raise RejudgeError(f"{results}: there are no results yet. {build}.")
    record = read_record(project.scratch / kind / results.name)
    if record and not (
        read_ticket(Path(record.ticket)).reopen(project) and _has_same_verdicts(record, Store(project.verdicts))
    ):
        raise RejudgeError(
            f"{results} is stale: its inputs, its verdicts or rejudge have changed. {build} or, to read it as it is, "
            f"set EVAL_RUNS_DIR={results} and leave out --scorer."
        )
    return results
