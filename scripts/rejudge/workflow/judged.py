"""The build behind `judged_runs`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from rejudge.audit.ratings import Audit, attach_ratings, hash_sheets, load_sheets
from rejudge.gate.gate import GateOutcome, examine
from rejudge.inputs.config import Config
from rejudge.inputs.documents import Document
from rejudge.inputs.folders import list_folder
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import JudgeScorer
from rejudge.plan.judging_set import load_judging_set
from rejudge.plan.passes import Pass, plan_pass
from rejudge.workflow.build import JudgeBuild, Summarised

if TYPE_CHECKING:
    from rejudge.score.judgements import Judgements


class JudgedBuild(JudgeBuild):
    kind = "judged"
    has_page = True

    def __init__(self, project: Project, config: Config, scorer: JudgeScorer) -> None:
        super().__init__(project, config, scorer)
        self.gate = examine(project, scorer)
        protocol = asdict(scorer.protocol)
        threshold = protocol.pop("contested_threshold")
        self.set_plan(plan_pass(scorer, load_judging_set(project, scorer, config)), protocol)
        self._sheets = load_sheets(project, scorer)
        self.summed = {
            "contested_threshold": threshold,
            "families": {judge.name: judge.family for judge in scorer.judges},
            "validation": [self.gate.describe(scorer, largest_block=0), scorer.floors],
            "audit ratings": hash_sheets(self._sheets),
        }

    def list_notes(self) -> list[str]:
        return [f"{self.gate.status}."] if self.gate.refusals else []

    def list_labels(self) -> list[Path]:
        return list_folder(self.project.audit(self.name) / "ratings", "[!~]*")

    def summarise(self, judgements: "Judgements") -> Summarised:
        found = summarise_pass(self.plan, judgements, self.set_id, self.gate, attach_ratings(self.plan, self._sheets))
        return replace(found, message=f"{found.message}\nReport: {self.results / 'report.html'}")

    def render(self, judgements: "Judgements", summary: Document) -> str:
        from rejudge.report.page import render_report

        return render_report(summary, self.plan, judgements)


def summarise_pass(
    plan: Pass, judgements: "Judgements", set_id: str, gate: GateOutcome, audit: Audit | None
) -> Summarised:
    from rejudge.results.flags import flag_scores
    from rejudge.results.leaderboard import format_summary
    from rejudge.results.summary import summarise_judged
    from rejudge.score.derived import render_runs
    from rejudge.score.scoring import score_arms

    scores = score_arms(judgements, gate.status)
    flags = flag_scores(judgements, plan.judging_set, {name: run.models for name, run in gate.runs.items()})
    summary = summarise_judged(plan, judgements, scores, flags, set_id, gate, audit)
    return Summarised(summary, format_summary(summary), render_runs(scores, plan.judging_set.runs, summary, flags))
