"""The build behind `rescored_runs`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rejudge.gate.measuring import load_labels_for_code, measure_code
from rejudge.hashing import hash_value
from rejudge.inputs.config import Config
from rejudge.inputs.project import Project
from rejudge.inputs.runs import Run
from rejudge.inputs.scorer import CodeScorer
from rejudge.plan.judging_set import load_judging_set
from rejudge.score.code import score_with_code
from rejudge.score.table import CODE
from rejudge.score.watching import watch_files
from rejudge.workflow.build import Build, Summarised

if TYPE_CHECKING:
    from rejudge.score.judgements import Judgements


class RescoredBuild(Build):
    kind = "rescored"
    scorer: CodeScorer

    def __init__(
        self, project: Project, config: Config, scorer: CodeScorer, name: str, runs: Sequence[Run] | None = None
    ) -> None:
        super().__init__(project, config, scorer, name)
        self._reference_id = (config.reference_id if runs else name.partition("@")[2]) or scorer.reference_id
        self.judging_set = load_judging_set(project, scorer, config, self._reference_id, runs)
        texts = self.judging_set.hash_texts()
        self.manifest = {
            **{key: texts[key] for key in ("items", "arms")},
            "references": [self._reference_id, hash_value([item.references for item in self.judging_set.items])],
            "metric": [scorer.metric, hash_value(scorer.source)],
        }
        self.asked = {"fields": self.judging_set.hash_fields(), "field": scorer.reads_field}
        self.summed = {"dataset_id": scorer.dataset_id}
        if scorer.validation:
            self._labelled = labelled = load_labels_for_code(project, scorer, self._reference_id)
            references = hash_value([item.references for item in labelled.judging_set.items])
            self.summed["labels"] = [labelled.digest(), references, labelled.judging_set.hash_fields()]

    def score(self) -> "tuple[Judgements, list[str]]":
        """The table, and the project's files that the scorer's code imported or read."""
        from rejudge.score.judgements import tabulate_values

        with watch_files(self.project.root) as used:
            values = score_with_code(self.scorer, self.judging_set)
        return tabulate_values(self.judging_set, self.scorer.metric, values), sorted(used)

    def summarise(self, judgements: "Judgements") -> Summarised:
        from rejudge.results.flags import flag_outputs
        from rejudge.results.leaderboard import format_agreement, format_summary
        from rejudge.results.summary import summarise_code
        from rejudge.score.derived import render_runs
        from rejudge.score.scoring import score_arms

        scores, flags = score_arms(judgements, CODE), flag_outputs(self.judging_set)
        validation = measure_code(self.scorer, self._labelled) if self.scorer.validation else None
        details = {"set_id": self.set_id, "reference_id": self._reference_id, "validation": validation}
        summary = summarise_code(self.scorer, self.judging_set, scores, judgements, flags, **details)
        lines = (
            [f"Against the labels of {validation['dataset_id']}: {format_agreement(validation)}"] if validation else []
        )
        message = "\n".join([format_summary(summary), *lines, f"Runs: {self.results}"])
        return Summarised(summary, message, render_runs(scores, self.judging_set.runs, summary, flags))
