"""One run of Snakemake: the builds that it was asked for, where their stages lie, and what it says at the end."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from rejudge.display import say, tell
from rejudge.files import dump_json, lock, write_atomically
from rejudge.inputs.config import Config
from rejudge.inputs.documents import PASSED
from rejudge.inputs.project import Project
from rejudge.score.plans import write_plan
from rejudge.workflow import locks
from rejudge.workflow.build import Build, JudgeBuild
from rejudge.workflow.changes import describe_changes
from rejudge.workflow.compat import Launch
from rejudge.workflow.kinds import open_build
from rejudge.workflow.previews import Previews
from rejudge.workflow.publishing import is_published, point_at
from rejudge.workflow.stages import POINTER, SETTINGS, Stages

_VERDICTS_READ_IN_A_MOMENT = 20_000


@dataclass(frozen=True)
class Located:
    build: Build
    stages: Stages
    buys: bool
    was_published: bool


class Invocation:
    def __init__(self, project: Project, config: Config, launch: Launch) -> None:
        self.project, self.config, self._launch = project, config, launch
        self.located: dict[tuple[str, str], Located] = {}
        self._id, self._started = os.urandom(6).hex(), time.time()
        self._previews = Previews(project, config, launch.is_preview)
        self._held = ExitStack()

    def locate(self, kind: str, names: Sequence[str]) -> list[Located]:
        new = [name for name in names if (kind, name) not in self.located]
        for name in sorted(new) if self._launch.runs_jobs else ():
            self._wait_for_others(kind, name)
        for name in new:
            self.located[kind, name] = self._locate(open_build(self.project, self.config, kind, name))
        return [self.located[kind, name] for name in names]

    def _wait_for_others(self, kind: str, name: str) -> None:
        """Two builds of one scorer would delete each other's stages, as Snakemake does before it runs a job."""
        path = self.project.builds(kind, name) / "build.lock"
        if not self._held.enter_context(lock(path, wait=False)):
            tell(f"rejudge: waiting for another build of {name} in this project to end.")
            self._held.enter_context(lock(path))
            self._previews.forget_store()

    def _locate(self, build: Build) -> Located:
        notes: list[str] = []
        if isinstance(build, JudgeBuild):
            if not (plan := build.pass_folder / locks.PLAN).is_file():
                write_plan(build.plan, plan)
            purchase = locks.find_purchase(build.pass_folder, lambda at: locks.holds_verdicts(at, self._previews.store))
            buys, notes = self._previews.add(build, is_stored=bool(purchase))
            shards = 1 if build.has_looks else self.config.shards  # a look needs all its verdicts
        else:
            buys, shards, root = False, 0, self.project.root
            purchase = locks.find_purchase(build.pass_folder, lambda at: locks.holds_files(at / build.table_id, root))
        stages = build.locate(purchase if purchase and not buys else locks.name_purchase(build.pass_folder, shards))
        is_current = is_published(self.project, build.kind, build.results, stages)
        if isinstance(build, JudgeBuild) and (stages.page or stages.summary).is_file():
            self._find_damage(stages)
        if self._launch.is_preview:
            notes[:0] = ["nothing changed." if is_current else describe_changes(build), *build.list_notes()]
        point_at(build.folder / POINTER, build.results, stages, is_current)
        if self._launch.runs_jobs:
            settings = {"invocation": self._id, "has_looks": build.has_looks, "config": self.config.document}
            write_atomically(build.folder / SETTINGS, dump_json(settings | {"passed": sorted(PASSED)}))
        return Located(build, stages, buys, is_current)

    def _find_damage(self, stages: Stages) -> None:
        """Raise for a damaged verdict behind finished stages, if the pass is small enough to read in a moment."""
        if sum(path.stat().st_size for path in locks.name_locks(stages.purchase)) <= 55 * _VERDICTS_READ_IN_A_MOMENT:
            for _ in self._previews.store.read_many(locks.read_verdict_names(stages.purchase)):
                pass

    def close(self) -> None:
        """Print the table of a preview, or what the jobs wrote to their logs, below Snakemake's own output."""
        with self._held:
            if self._launch.is_preview and (table := self._previews.format()):
                say(f"\n{table}")
            for located in self.located.values() if self._launch.runs_jobs else ():
                build, stages = located.build, located.stages
                logs = [*sorted(stages.purchase.rglob("*.log")), *build.folder.glob("*.log")]
                lines = [log.read_text("utf-8") for log in logs if log.stat().st_mtime >= self._started]
                if is_published(self.project, build.kind, build.results, stages):
                    lines.append((stages.files / "message.txt").read_text("utf-8"))
                if any(lines):
                    say("\n" + "\n".join(dict.fromkeys(filter(None, lines))))
