"""The build behind `judged_runs`."""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rejudge.inputs.config import Config
from rejudge.inputs.documents import Document
from rejudge.inputs.folders import list_folder
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import JudgeScorer
from rejudge.plan.judging_set import load_judging_set
from rejudge.plan.passes import plan_pass
from rejudge.workflow.build import JudgeBuild, Summarised

if TYPE_CHECKING:
    from rejudge.explain.explanation import Explanation
    from rejudge.gate.gate import GateOutcome
    from rejudge.plan.sheets.validation import Sheets
    from rejudge.score.judgements import Judgements


class GatedBuild(JudgeBuild):
    """A pass whose results say whether its judges are validated."""

    has_page = True

    # Labels and ratings are read late, so that the jobs which buy and read verdicts do not pay for them.

    @cached_property
    def gate(self) -> "GateOutcome":
        from rejudge.gate.gate import examine

        return examine(self.project, self.scorer)

    def describe_summed(self) -> Document:
        return {
            "contested_threshold": self.scorer.protocol.contested_threshold,
            "families": {judge.name: judge.family for judge in self.scorer.judges},
            "validation": [self.gate.describe(self.scorer, largest_block=0), self.scorer.floors],
        }

    def list_notes(self) -> list[str]:
        return [f"{self.gate.status}."] if self.gate.refusals else []


class JudgedBuild(GatedBuild):
    kind = "judged"

    def __init__(self, project: Project, config: Config, scorer: JudgeScorer) -> None:
        super().__init__(project, config, scorer)
        protocol = {key: value for key, value in asdict(scorer.protocol).items() if key != "contested_threshold"}
        self.set_plan(plan_pass(scorer, load_judging_set(project, scorer, config)), protocol)

    @cached_property
    def _sheets(self) -> "Sheets":
        from rejudge.plan.sheets.validation import Sheets

        return Sheets.load(self.project, self.scorer)

    @cached_property
    def _explanations(self) -> "list[Explanation]":
        from rejudge.explain.explanation import read_explanations

        return read_explanations(self.project, self.scorer.scorer_id)

    def describe_summed(self) -> Document:
        return super().describe_summed() | {"audit ratings": self._sheets.digest()}

    def describe_drawn(self) -> str:
        from rejudge.explain.explanation import hash_explanations

        return hash_explanations(self._explanations)

    def list_labels(self) -> list[Path]:
        return list_folder(self.project.audit(self.name) / "ratings", "[!~]*")

    def summarise(self, judgements: "Judgements") -> Summarised:
        from rejudge.results.leaderboard import format_summary
        from rejudge.results.summary import summarise_judged
        from rejudge.score.derived import render_runs

        audit = self._sheets.attach_audit(self.judging_set)
        summary, scores, flags = summarise_judged(self.plan, judgements, self.set_id, self.gate, audit)
        message = f"{format_summary(summary)}\nReport: {self.results / 'report.html'}"
        return Summarised(summary, message, render_runs(scores, self.judging_set.runs, summary, flags))

    def render(self, judgements: "Judgements", summary: Document) -> str:
        from rejudge.report.page import render_report

        return render_report(summary, self.plan, judgements, self._explanations)
