"""The builds behind `comparisons` and `rejudge compare`: two runs, judged alone."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from rejudge.decide.looks import narrow_pass, order_looks, plan_decision
from rejudge.decide.runs import choose_pair, name_comparison
from rejudge.errors import InputError
from rejudge.files import dump_json, write_atomically
from rejudge.hashing import hash_value
from rejudge.inputs.config import Config
from rejudge.inputs.documents import Document
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import CodeScorer, Comparison, JudgeScorer, Scorer
from rejudge.plan.judging_set import load_judging_set
from rejudge.plan.passes import Pass
from rejudge.store.verdicts import Store
from rejudge.workflow.build import Build, Summarised
from rejudge.workflow.judged import GatedBuild
from rejudge.workflow.rescored import RescoredBuild
from rejudge.workflow.stages import SUMMARY_CODE, TABLE_CODE, hash_code

if TYPE_CHECKING:
    from rejudge.decide.comparison import Asked
    from rejudge.score.judgements import Judgements
    from rejudge.score.table import Scores

KIND = "compared"


def keep_comparison(project: Project, scorer: Scorer, asked: Comparison) -> str:
    """Note one that the scorer does not declare, so that the workflow can build it by the name that this returns."""
    name = name_comparison(scorer.scorer_id, asked)
    write_atomically(project.builds(KIND, name) / "comparison.json", dump_json(asdict(asked)))
    return name


def find_comparison(project: Project, scorer: Scorer, name: str) -> Comparison:
    if declared := [asked for asked in scorer.comparisons if name_comparison(scorer.scorer_id, asked) == name]:
        return declared[0]
    if (path := project.builds(KIND, name) / "comparison.json").is_file():
        return Comparison(**json.loads(path.read_bytes()))
    raise InputError(f"{scorer.path}: none of its `comparisons` has the name {name}. Build the target `comparisons`.")


def _add_comparison(
    build: Build, asked: "Asked", judgements: "Judgements", summary: Document, scores: "Scores"
) -> Summarised:
    from rejudge.decide.comparison import compare
    from rejudge.decide.wording import format_comparison, format_markdown
    from rejudge.results.records import to_json

    found = compare(asked, build.judging_set, judgements, scores)
    summary = {"comparison": to_json(found), **summary}
    place = f"Report: {build.results / 'report.html'}" if build.has_page else f"Results: {build.results}"
    return Summarised(summary, f"{format_comparison(summary)}\n{place}", {"comment.md": format_markdown(summary)})


class ComparedBuild(GatedBuild):
    kind = KIND

    def __init__(self, project: Project, config: Config, scorer: JudgeScorer, name: str) -> None:
        super().__init__(project, config, scorer, name)
        self._comparison = find_comparison(project, scorer, name)
        self._runs = choose_pair(project, scorer, self._comparison)
        plan = plan_decision(scorer, load_judging_set(project, scorer, config, runs=self._runs))
        self._looks = order_looks(plan, self._comparison.stop_early)
        self.has_looks = len(self._looks.sizes) > 1
        # Where it stops, and so what the lock names, depends on the order, the statistics and which arm is the new one.
        stop = [self._looks.order, self._looks.sizes, self._runs[0].arm, hash_code(TABLE_CODE + SUMMARY_CODE)]
        self.set_plan(plan, asdict(plan.scorer.protocol) | {"order of items": hash_value(stop)})

    def _ask(self) -> "Asked":
        from rejudge.decide.comparison import Asked

        return Asked(*self._runs, self._comparison.margin, self._looks.sizes)

    def list_looks(self) -> Iterator[Sequence[int]]:
        for size in self._looks.sizes:
            yield (items := self._looks.take(size))
            if size < self._looks.sizes[-1] and self._can_stop(items):
                return

    def _can_stop(self, items: Sequence[int]) -> bool:
        from rejudge.decide.comparison import can_stop
        from rejudge.score.reading import read_judgements

        return can_stop(self._ask(), read_judgements(self.plan, Store(self.project.verdicts), items=items))

    def _narrow(self, judgements: "Judgements") -> Pass:
        return narrow_pass(self.plan, self._looks.take(len(judgements.item_ids)))

    def summarise(self, judgements: "Judgements") -> Summarised:
        from rejudge.results.summary import summarise_judged

        summary, scores, _ = summarise_judged(self._narrow(judgements), judgements, self.set_id, self.gate)
        return _add_comparison(self, self._ask(), judgements, summary, scores)

    def render(self, judgements: "Judgements", summary: Document) -> str:
        from rejudge.report.page import render_report

        return render_report(summary, self._narrow(judgements), judgements)


class ComparedCodeBuild(RescoredBuild):
    """Code costs nothing, so it never stops early."""

    kind = KIND

    def __init__(self, project: Project, config: Config, scorer: CodeScorer, name: str) -> None:
        self._comparison = find_comparison(project, scorer, name)
        self._runs = choose_pair(project, scorer, self._comparison)
        super().__init__(project, config, scorer, name, self._runs)

    def summarise(self, judgements: "Judgements") -> Summarised:
        from rejudge.decide.comparison import Asked

        asked = Asked(*self._runs, self._comparison.margin, [len(judgements.item_ids)])
        summary, scores, _ = self.measure(judgements)
        return _add_comparison(self, asked, judgements, summary, scores)
