"""The build behind `validation_runs`."""

from pathlib import Path
from typing import TYPE_CHECKING

from rejudge.files import dump_json, dump_yaml
from rejudge.gate.calibrator import Calibrator
from rejudge.gate.runs import describe_sampling
from rejudge.hashing import hash_value
from rejudge.inputs.config import Config
from rejudge.inputs.documents import Document
from rejudge.inputs.folders import list_folder
from rejudge.inputs.project import Project
from rejudge.inputs.rated_texts import record_rated_texts
from rejudge.inputs.scorer import JudgeScorer
from rejudge.inputs.tables import find_table
from rejudge.plan.scorers import choose_scorers
from rejudge.plan.sheets.validation import reserve_for_validation
from rejudge.plan.validation import choose_calibrated, require_validation
from rejudge.workflow.build import JudgeBuild, Summarised

if TYPE_CHECKING:
    from rejudge.score.judgements import Judgements


class ValidationBuild(JudgeBuild):
    kind = "validation"
    has_page = True

    def __init__(self, project: Project, config: Config, scorer: JudgeScorer) -> None:
        super().__init__(project, config, scorer)
        judged = [other for other in choose_scorers(project, config) if isinstance(other, JudgeScorer)]
        covered = {other.path for other in choose_calibrated(judged, are_named=bool(config.scorers))}
        others = [other for other in judged if other.path != scorer.path and covered >= {other.path, scorer.path}]
        self._calibrator = calibrator = Calibrator(project, scorer, config.tune, others)
        # Labels decide which outputs, and which pairs, are shown.
        self.set_plan(calibrator.plan, describe_sampling(scorer, config.tune) | {"labels": calibrator.labelled.digest})

    def describe_summed(self) -> Document:
        scorer, calibrator = self.scorer, self._calibrator
        return {
            "floors": [*scorer.floors, require_validation(scorer).accept],
            "panel": {judge.name: [judge.family, judge in scorer.judges] for judge in calibrator.plan.judges},
            "attempts": calibrator.attempts,
            "earlier runs": {name: run and run.run_id for name, run in calibrator.earlier.items()},
            "remarks": [hash_value(sorted(calibrator.labelled.labels.remarks.items())), calibrator.labelled.outdated],
        }

    def list_labels(self) -> list[Path]:
        if self._calibrator.labelled.ratings_of:
            return list_folder(self.project.audit(self.scorer.scorer_id) / "ratings")
        folder = self.project.dataset(self.judging_set.dataset_id)
        return [path for stem in ("ratings", "preferences") if (path := find_table(folder, stem))]

    def summarise(self, judgements: "Judgements") -> Summarised:
        from rejudge.report.calibration_text import describe_recommendation, format_calibrated, list_notes

        # Whoever starts Snakemake directly has not been through `rejudge calibrate`, which does this before buying.
        record_rated_texts(self.project, self.judging_set.dataset_id)
        reserve_for_validation(self.project, self.scorer)
        found = self._calibrator.calibrate(judgements)
        runs = {name: result.run for name, result in found.judges.items()}
        stated = {
            judge.name: {"run_id": runs[judge.name].run_id, "value": runs[judge.name].agreement.value or 0.0}
            for judge in self.scorer.judges
        }
        block = {"mode": self.scorer.mode, "dataset_id": found.dataset_id, "metric": self.plan.mode.metric}
        page = (self.results / "calibration.html").relative_to(self.project.root)
        return Summarised(
            found.describe() | {"notes": list_notes(found), "advice": describe_recommendation(found)},
            f"{format_calibrated(found)}\nPage: {page}",
            {"validation.yaml": dump_yaml({"validation": block | {"runs": {} if self.config.tune else stated}})},
            {f"validations/{run.run_id}/run.json": dump_json(run.describe()) for run in runs.values()},
        )

    def render(self, judgements: "Judgements", summary: Document) -> str:
        from rejudge.report.calibration import render_calibration

        return render_calibration(self._calibrator, judgements, summary)
