"""What a build has to buy, worked out while the graph is built, so that bad settings stop it before any call."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from rejudge.buy.ledger import Ledger
from rejudge.buy.preview import Line, Preview, format_previews, preview_pass
from rejudge.errors import StoreError
from rejudge.inputs.config import Config
from rejudge.inputs.project import Project
from rejudge.keyset import KeySet
from rejudge.store.verdicts import Store
from rejudge.workflow.build import JudgeBuild
from rejudge.workflow.locks import PLAN, read_requests


@dataclass
class Previews:
    project: Project
    config: Config
    is_shown: bool  # otherwise only as much is worked out as finds bad settings
    _shown: list[tuple[str, Preview]] = field(default_factory=list)
    _bought: KeySet = field(default_factory=KeySet)

    @cached_property
    def store(self) -> Store:
        return Store(self.project.verdicts)

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self.project.scratch, self.store).replay()

    def forget_store(self) -> None:
        """After another build may have added to it."""
        for name in ("store", "_ledger"):
            vars(self).pop(name, None)

    def add(self, build: JudgeBuild, is_stored: bool) -> tuple[bool, list[str]]:
        """Whether the build has calls to make, and the notes under its rows, for the caller to add to."""
        items = range(len(build.judging_set.items))
        firsts = {} if is_stored else self._find_first_missing(build)
        if firsts or self.config.retry_unparsed:
            is_whole = self.is_shown or self.config.no_calls or self.config.retry_unparsed
            chosen = items if is_whole else sorted(set(firsts.values()))
            preview = preview_pass(build.plan, self.config, self._ledger, self._bought, items=chosen)
            self._refuse_missing(build, preview)
        else:
            counts = Counter(judge for _, judge, _ in read_requests(build.pass_folder / PLAN)) if self.is_shown else {}
            judges = enumerate(build.plan.judges)
            preview = Preview({judge.name: Line(counts.get(n, 0), counts.get(n, 0)) for n, judge in judges})
        self._shown.append((build.name, preview))
        return bool(firsts or (preview.retries and not self.config.no_calls)), preview.notes

    def _find_first_missing(self, build: JudgeBuild) -> dict[int, int]:
        """By judge, the first item on which it lacks a verdict."""
        firsts: dict[int, int] = {}
        for item, judge, request in read_requests(build.pass_folder / PLAN):
            if judge not in firsts and request not in self.store:
                firsts[judge] = item
        return firsts

    def _refuse_missing(self, build: JudgeBuild, preview: Preview) -> None:
        if preview.missing:
            count = sum(line.calls - line.stored for line in preview.lines.values())
            head = f"{build.scorer.path}: `no_calls` is set, and {count:,} verdicts are missing, among them:"
            raise StoreError("\n  ".join([head, *preview.missing]) + "\nFetch them from git, or buy them without it.")

    def format(self) -> str:
        return format_previews(self._shown, self.config, sum(self._ledger.in_batches.values())) if self._shown else ""
