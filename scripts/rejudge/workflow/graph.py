"""The input functions of the rules. They name files by hashes, and leave it to Snakemake to make what is not there."""

import atexit
import shlex
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from rejudge.display import tell
from rejudge.errors import InputError, RejudgeError, StoreError
from rejudge.garbage import collect_garbage_rarely
from rejudge.inputs.config import load_config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import CodeScorer, JudgeScorer, Scorer
from rejudge.plan.scorers import choose_scorers, load_scorer
from rejudge.plan.validation import choose_calibrated
from rejudge.workflow.build import Build, name_rescored
from rejudge.workflow.checking import list_checked, list_comparisons
from rejudge.workflow.compat import Launch, find_launch, find_root
from rejudge.workflow.gating import apply_gate
from rejudge.workflow.invocation import Invocation, Located
from rejudge.workflow.locks import name_locks
from rejudge.workflow.stages import POINTER

P = ParamSpec("P")
R = TypeVar("R")


def _exiting(method: Callable[P, R]) -> Callable[P, R]:
    """Snakemake would show our errors as tracebacks, and lose their exit codes."""

    @wraps(method)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(*args, **kwargs)
        except (RejudgeError, OSError) as error:
            atexit.unregister(Invocation.close)
            tell(f"rejudge: {error}")
            sys.exit(getattr(error, "exit_code", 1))
        except Exception:
            traceback.print_exc()  # a fault of our own, which Snakemake would hide under `--quiet`
            raise

    return run


class Graph:
    """Nothing is read until a target asks, so a job on a cluster node that parses the Snakefile plans nothing."""

    def __init__(
        self, config: Mapping[str, Any], root: Path, launch: Callable[[], Launch], ancient: Callable[[str], str] = str
    ) -> None:
        """`ancient` is Snakemake's flag. Users' files get it: their content is in the hashes, and times mislead."""
        self._overrides, self._project, self._launch, self._ancient = config, Project(root), launch, ancient

    @classmethod
    def of(cls, config: Mapping[str, Any], workflow: object, ancient: Callable[[str], str]) -> "Graph":
        return cls(config, find_root(workflow), lambda: find_launch(workflow), ancient)

    @cached_property
    def invocation(self) -> Invocation:
        collect_garbage_rarely()
        invocation = Invocation(self._project, load_config(self._project, self._overrides), self._launch())
        atexit.register(Invocation.close, invocation)  # Snakemake has no hook for the end of a preview, or of a module
        return invocation

    def start_job(self, wildcards: object, input: object) -> str:
        """The start of a job's command. It runs this very copy of the package, with the project's files off its path.

        Snakemake does not track a param that takes `input`, so another path to Python rebuilds nothing.
        """
        packages = shlex.quote(str(Path(__file__).parents[2]))
        command = shlex.join([sys.executable, "-P", "-m", "rejudge.workflow.jobs", str(self._project.root)])
        return f"PYTHONPATH={packages}${{PYTHONPATH:+:$PYTHONPATH}} {command}"

    # Targets

    @_exiting
    def judged_runs(self, wildcards: object) -> list[str]:
        scorers = self._choose(JudgeScorer, "judge")
        apply_gate(self._project, self.invocation.config, scorers)
        return self._list_results(self._locate("judged", scorers), "summary.json", "report.html")

    @_exiting
    def validation_runs(self, wildcards: object) -> list[str]:
        scorers = choose_calibrated(self._choose(JudgeScorer, "judge"), are_named=bool(self.invocation.config.scorers))
        return self._list_results(self._locate("validation", scorers), "validation.yaml", "calibration.html")

    @_exiting
    def rescored_runs(self, wildcards: object) -> list[str]:
        return self._list_results(self._locate("rescored", self._choose(CodeScorer, "code")), "summary.json")

    @_exiting
    def comparisons(self, wildcards: object) -> list[str]:
        config = self.invocation.config
        if not (scorers := [scorer for scorer in choose_scorers(self._project, config) if scorer.comparisons]):
            raise InputError(
                "No chosen scorer has `comparisons`. Add, for example, `comparisons: [{arm: new, against: old}]`."
            )
        apply_gate(self._project, config, scorers)
        names = [name for scorer in scorers for name in list_comparisons(scorer)]
        return self._list_results(self.invocation.locate("compared", names), "summary.json")

    @_exiting
    def checked_results(self, wildcards: object) -> list[str]:
        """`check` is for CI: it buys nothing, and `unvalidated` does not open the gate for it."""
        config = self.invocation.config
        builds = list_checked(self._project, config, scorers := choose_scorers(self._project, config))
        apply_gate(self._project, config, scorers, lenient=False)
        located = [found for kind, name in sorted(builds) for found in self.invocation.locate(kind, [name])]
        if unbought := [found.build for found in located if found.buys]:
            targets = {"comparisons" if build.kind == "compared" else "judged_runs" for build in unbought}
            raise StoreError(
                f"`check` buys nothing, and {', '.join(build.name for build in unbought)} lacks verdicts. "
                f"Run `snakemake {' '.join(sorted(targets))} --cores 8` first."
            )
        return self._list_results(located, "summary.json")

    # Stages

    @_exiting
    def texts_of_set(self, wildcards: Any) -> list[str]:
        return self._list_own_files(self._find_owner(wildcards.set_id).list_texts())

    def owner_of_set(self, wildcards: Any, input: object) -> list[str]:
        owner = self._find_owner(wildcards.set_id)
        return [owner.kind, owner.name]

    def locks(self, wildcards: Any) -> list[str]:
        folder = f".rejudge/{wildcards.kind}/{wildcards.scorer}/{wildcards.set_id}/{wildcards.pass_id}"
        return [str(lock) for lock in name_locks(Path(folder, wildcards.purchase))]

    @_exiting
    def texts(self, wildcards: Any) -> list[str]:
        build = self._find(wildcards.kind, wildcards.scorer).build
        return self._list_own_files([build.scorer.path, *build.list_texts()])

    @_exiting
    def labels(self, wildcards: Any) -> list[str]:
        return self._list_own_files(self._find(wildcards.kind, wildcards.scorer).build.list_labels())

    def stages_of(self, kind: str = "") -> Callable[[Any], dict[str, str]]:
        """The inputs of a rule that publishes."""

        @_exiting
        def find_stages(wildcards: Any) -> dict[str, str]:
            found = self._find(kind or wildcards.kind, wildcards.scorer)
            paths = {**vars(found.stages), "files": found.stages.files, "pointer": found.build.folder / POINTER}
            return {name: self._name(path) for name, path in paths.items() if path}

        return find_stages

    def _find(self, kind: str, name: str) -> Located:
        if (kind, name) not in self.invocation.located and kind in ("judged", "compared"):  # asked for by its path
            apply_gate(self._project, self.invocation.config, [load_scorer(self._project, name.partition("@")[0])])
        return self.invocation.locate(kind, [name])[0]

    def _find_owner(self, set_id: str) -> Build:
        """A build that judges this set."""
        if not self.invocation.located:  # the set was asked for by its path
            self.judged_runs(None)
        for found in self.invocation.located.values():
            if found.build.set_id == set_id:
                return found.build
        raise InputError(f"data/judging-sets/{set_id}.json: no chosen scorer judges this set. Restore it from git.")

    def _choose(self, kind: type[Scorer], name: str) -> list[Scorer]:
        chosen = choose_scorers(self._project, self.invocation.config)
        if not (scorers := [scorer for scorer in chosen if isinstance(scorer, kind)]):
            tell(
                f"rejudge: no scorer of `kind: {name}` is chosen. Start with `rejudge import` and `rejudge new-scorer`."
            )
        return scorers

    def _locate(self, kind: str, scorers: Sequence[Scorer]) -> list[Located]:
        reference_id = self.invocation.config.reference_id if kind == "rescored" else None
        return self.invocation.locate(kind, [name_rescored(scorer.scorer_id, reference_id) for scorer in scorers])

    def _list_results(self, located: Sequence[Located], *names: str) -> list[str]:
        return [self._name(found.build.results / name) for found in located for name in names]

    def _list_own_files(self, paths: Iterable[Path]) -> list[str]:
        return [self._ancient(self._name(path)) for path in paths]

    def _name(self, path: Path) -> str:
        """As a rule names it: Snakemake puts a module's `prefix` in front by itself."""
        return str(path.relative_to(self._project.root))
