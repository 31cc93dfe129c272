"""What a build has to buy, worked out while the graph is built, so that bad settings stop it before any call."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from rejudge.buy.ledger import Ledger
from rejudge.buy.preview import Line, Preview, check_judges, format_previews, preview_pass, sum_lines
from rejudge.display import format_usd
from rejudge.inputs.config import Config
from rejudge.inputs.project import Project
from rejudge.keyset import KeySet
from rejudge.plan.passes import Pass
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
        if is_stored and not (self.is_shown or self.config.retry_unparsed):
            return False, []
        for items in build.list_looks():
            requests = partial(read_requests, build.pass_folder / PLAN, items if build.has_looks else None)
            if firsts := {} if is_stored else self._find_first_missing(requests(), len(build.plan.judges)):
                break
        if firsts and not (self.is_shown or self.config.no_calls or self.config.retry_unparsed):
            check_judges(build.plan, self.config, [build.plan.judges[judge] for judge in sorted(firsts)])
            return True, []
        if firsts or self.config.retry_unparsed:
            preview = self.add_look(build.name, build.plan, items)
        else:
            counts = Counter(judge for _, judge, _ in requests()) if self.is_shown else Counter()
            preview = Preview({judge.name: Line(counts[n], counts[n]) for n, judge in enumerate(build.plan.judges)})
            self._shown.append((build.name, preview))
        return bool(firsts or (preview.retries and not self.config.no_calls)), preview.notes

    def add_look(self, name: str, plan: Pass, items: Sequence[int]) -> Preview:
        """Of some items, or of all."""
        preview = preview_pass(plan, self.config, self._ledger, self._bought, items)
        preview.refuse_missing(plan)
        if self.is_shown and not self.config.no_calls and len(items) < len(plan.judging_set.items):
            most = sum_lines(list(preview_pass(plan, self.config, self._ledger, KeySet()).lines.values()))
            preview.notes.append(
                f"these rows are the next look, at {len(items):,} of {len(plan.judging_set.items):,} items. "
                f"At most, if no look decides, it buys {most.to_buy:,} calls: "
                f"{format_usd(most.expected_usd)} expected, {format_usd(most.worst_usd)} at worst."
            )
        self._shown.append((name, preview))
        return preview

    def _find_first_missing(self, requests: Iterable[tuple[int, int, str]], judges: int) -> dict[int, int]:
        """By judge, the first item on which it lacks a verdict."""
        firsts: dict[int, int] = {}
        store = self.store
        for item, judge, request in requests:
            if judge not in firsts and request not in store:
                firsts[judge] = item
                if len(firsts) == judges:
                    break
        return firsts

    def format(self) -> str:
        return format_previews(self._shown, self.config, sum(self._ledger.in_batches.values())) if self._shown else ""
