"""What the rules ask while Snakemake builds its graph: which files a target needs, and from which ticket."""

import atexit
import os
import shlex
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from rejudge.buy.ledger import Ledger
from rejudge.buy.preview import Line, Preview, format_previews, preview_pass
from rejudge.display import say, tell
from rejudge.errors import GateError, InputError, RejudgeError, StoreError
from rejudge.gate.gate import examine
from rejudge.inputs.config import Config, load_config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import CodeScorer, JudgeScorer, Scorer, choose_scorers, load_scorer
from rejudge.plan.validation import require_validation
from rejudge.store.verdicts import Store
from rejudge.workflow.builds import Build, JudgedBuild, open_build
from rejudge.workflow.changes import describe_changes
from rejudge.workflow.compat import is_dry_run
from rejudge.workflow.records import Record, Ticket, find_key, is_current, read_record, read_ticket, write_ticket

P = ParamSpec("P")
R = TypeVar("R")


def start_job(wildcards: object, input: object) -> str:
    """The start of a job's command. It runs this very copy of the package, with the project's files off its path.

    Snakemake does not track a param that takes `input`, so another path to Python rebuilds nothing.
    """
    packages = shlex.quote(str(Path(__file__).parents[2]))
    return (
        f"PYTHONPATH={packages}${{PYTHONPATH:+:$PYTHONPATH}} {shlex.quote(sys.executable)} -P -m rejudge.workflow.jobs"
    )


def _exiting(method: Callable[P, R]) -> Callable[P, R]:
    """Snakemake would show our errors as tracebacks, and lose their exit codes."""

    @wraps(method)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(*args, **kwargs)
        except (RejudgeError, OSError) as error:
            atexit.unregister(_close)
            tell(f"rejudge: {error}")
            sys.exit(getattr(error, "exit_code", 1))

    return run


@dataclass(frozen=True)
class _Decision:
    folder: Path
    ticket: Path
    shards: int  # buying jobs; none if nothing is missing
    preview: Preview | None
    current: Record | None

    @property
    def buys(self) -> bool:
        return bool(self.shards and not self.current)


class Front:
    """Nothing is read until a target asks, so a job on a cluster node that parses the Snakefile plans nothing."""

    def __init__(self, config: Mapping[str, Any], workflow: object) -> None:
        self._overrides = config
        self._project = Project()
        self._started = time.time()
        self._decisions: dict[tuple[str, str], _Decision] = {}
        self._to_buy: set[str] = set()
        self._dry_run = is_dry_run(workflow)
        self._invocation = "preview" if self._dry_run else os.urandom(6).hex()

    @cached_property
    def _config(self) -> Config:
        return load_config(self._project, self._overrides)

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self._project.scratch, Store(self._project.verdicts)).replay()

    # The input functions of the targets

    @_exiting
    def judged_runs(self, wildcards: object) -> list[str]:
        scorers = self._choose(JudgeScorer, "judge")
        self._apply_gate(scorers, lenient=True)
        return self._list_results("judged", scorers, "summary.json", "report.html")

    @_exiting
    def validation_runs(self, wildcards: object) -> list[str]:
        scorers = self._choose(JudgeScorer, "judge")
        if not self._config.scorers:
            scorers = [scorer for scorer in scorers if scorer.validation] or scorers
        for scorer in scorers:
            require_validation(scorer)
        return self._list_results("validation", scorers, "validation.yaml")

    @_exiting
    def rescored_runs(self, wildcards: object) -> list[str]:
        return self._list_results("rescored", self._choose(CodeScorer, "code"), "summary.json")

    @_exiting
    def checked_results(self, wildcards: object) -> list[str]:
        """`check` is for CI: it buys nothing, and `unvalidated` does not open the gate for it."""
        scorers = choose_scorers(self._project, self._config)
        judged = [scorer for scorer in scorers if isinstance(scorer, JudgeScorer)]
        coded = [scorer for scorer in scorers if isinstance(scorer, CodeScorer) and scorer.thresholds]
        if not judged and not coded:
            raise InputError("There is nothing to check: add a judge scorer, or `thresholds` to a code scorer.")
        self._apply_gate(judged, lenient=False)
        results = self._list_results("judged", judged, "summary.json") + self._list_results(
            "rescored", coded, "summary.json"
        )
        if unbought := [scorer.scorer_id for scorer in judged if self._decisions["judged", scorer.scorer_id].buys]:
            raise StoreError(
                f"`check` buys nothing, and {', '.join(unbought)} lacks verdicts. Run `judged_runs` first."
            )
        return results

    # The input functions of the rules that write results

    def tickets_of(self, kind: str) -> Callable[[Any], dict[str, Any]]:
        @_exiting
        def find_ticket(wildcards: Any) -> dict[str, Any]:
            scorer_id = wildcards.scorer.partition("@")[0]
            if (kind, scorer_id) not in self._decisions:  # a result was asked for by its path
                scorers = [load_scorer(self._project, scorer_id)]
                self._apply_gate(scorers if kind == "judged" else [], lenient=True)
                self._list_results(kind, scorers)
            decision = self._decisions[kind, scorer_id]
            if decision.folder.name != wildcards.scorer:
                raise InputError(
                    f"{wildcards.scorer}: set `reference_id` to the part after @, or unset it if there is none."
                )
            receipts = [str(decision.ticket.with_name(f"{shard}.receipt")) for shard in range(decision.shards)]
            return {"ticket": str(decision.ticket), "receipts": receipts}

        return find_ticket

    def _choose(self, kind: type[Scorer], name: str) -> list[Scorer]:
        scorers = [scorer for scorer in choose_scorers(self._project, self._config) if isinstance(scorer, kind)]
        if not scorers:
            tell(
                f"rejudge: no scorer of `kind: {name}` is chosen. Start with `rejudge import` and `rejudge new-scorer`."
            )
        return scorers

    def _apply_gate(self, scorers: Sequence[Scorer], lenient: bool) -> None:
        refusals = []
        for scorer in scorers:
            if isinstance(scorer, JudgeScorer) and not (lenient and self._config.allows_unvalidated(scorer.scorer_id)):
                refusals += examine(self._project, scorer).describe_refusal(scorer)
        if refusals:
            way_out = (
                "To run it anyway, with every output labelled, pass `--config unvalidated=true` (`--unvalidated`)."
            )
            raise GateError("\n".join([*refusals, way_out if lenient else "`check` accepts validated judges only."]))

    def _list_results(self, kind: str, scorers: Sequence[Scorer], *names: str) -> list[str]:
        paths = []
        for scorer in scorers:
            build = open_build(kind, self._project, self._config, scorer)
            if (kind, scorer.scorer_id) not in self._decisions:
                if not self._decisions:
                    atexit.register(_close, self)  # Snakemake has no hook for the end of a preview, or of a module
                self._decisions[kind, scorer.scorer_id] = self._decide(build)
            paths += [str(build.results / name) for name in names]
        return paths

    def _decide(self, build: Build) -> _Decision:
        record = read_record(build.folder)
        if record and is_current(record, build, self._ledger.store):
            lines = {judge: Line(calls, calls) for judge, calls in record.calls.items()}
            shards = len(read_ticket(Path(record.ticket)).shard_calls)
            return _Decision(
                build.folder, Path(record.ticket), shards, Preview(lines, notes=["nothing changed."]), record
            )
        ticket = Ticket(build.kind, build.scorer.scorer_id, find_key(build), self._invocation, self._config.document)
        preview = None
        if build.plan:
            preview = preview_pass(build.plan, self._config, self._ledger, self._to_buy)
            preview.notes.insert(0, describe_changes(build, record))
            if isinstance(build, JudgedBuild) and build.standing.refusals:
                preview.notes.append(f"{build.standing.status}.")
            self._refuse_missing(build, preview)
            if any(preview.shard_calls):
                judges = [name for name, line in preview.lines.items() if line.stored < line.calls]
                ticket = replace(ticket, shard_calls=preview.shard_calls, judges=judges, retries=preview.retries)
        return _Decision(build.folder, write_ticket(build, ticket), len(ticket.shard_calls), preview, None)

    def _refuse_missing(self, build: Build, preview: Preview) -> None:
        if preview.missing:
            count = sum(line.calls - line.stored for line in preview.lines.values())
            head = f"{build.scorer.path}: `no_calls` is set, and {count:,} verdicts are missing, among them:"
            raise StoreError("\n  ".join([head, *preview.missing]) + "\nFetch them from git, or buy them without it.")

    def close(self) -> None:
        """The last words: the table of a preview, or what the jobs had to say."""
        previews = [(scorer, d.preview) for (_, scorer), d in self._decisions.items() if d.preview and d.preview.lines]
        if self._dry_run and previews:
            say("\n" + format_previews(previews, self._config, sum(self._ledger.in_batches.values())))
        for decision in () if self._dry_run else self._decisions.values():
            logs = [*sorted(decision.ticket.parent.glob("*.log")), decision.folder / "results.log"]
            fresh = [log.read_text("utf-8") for log in logs if log.is_file() and log.stat().st_mtime >= self._started]
            if any(fresh):
                say("\n" + "\n".join(dict.fromkeys(filter(None, fresh))))
            elif decision.current:
                tell(f"\n{decision.current.message}")  # not stdout, which may be carrying --dag


def _close(front: Front) -> None:
    front.close()
