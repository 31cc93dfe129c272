"""The build behind `rescored_runs`."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from rejudge.gate.measuring import load_labels_for_code, measure_code
from rejudge.hashing import hash_value
from rejudge.inputs.config import Config
from rejudge.inputs.documents import Document
from rejudge.inputs.project import Project
from rejudge.inputs.runs import Run
from rejudge.inputs.scorer import CodeScorer
from rejudge.plan.judging_set import load_judging_set
from rejudge.score.code import score_with_code
from rejudge.score.watching import watch_files
from rejudge.workflow.build import Build, Summarised

if TYPE_CHECKING:
    from rejudge.plan.validation import LabelledSet
    from rejudge.results.flags import Flags
    from rejudge.score.judgements import Judgements
    from rejudge.score.table import Scores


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

    @cached_property
    def _labelled(self) -> "LabelledSet":
        return load_labels_for_code(self.project, self.scorer, self._reference_id)

    def describe_summed(self) -> Document:
        summed: Document = {"dataset_id": self.scorer.dataset_id}
        if self.scorer.validation:
            labelled = self._labelled
            references = hash_value([item.references for item in labelled.judging_set.items])
            summed["labels"] = [labelled.digest, references, labelled.judging_set.hash_fields()]
        return summed

    def score(self) -> "tuple[Judgements, list[str]]":
        """The table, and the project's files that the scorer's code imported or read."""
        from rejudge.score.judgements import tabulate_values

        with watch_files(self.project.root) as used:
            values = score_with_code(self.scorer, self.judging_set)
        return tabulate_values(self.judging_set, self.scorer.metric, values), sorted(used)

    def measure(self, judgements: "Judgements") -> "tuple[Document, Scores, Flags]":
        from rejudge.results.summary import summarise_code

        validation = measure_code(self.scorer, self._labelled) if self.scorer.validation else None
        details = {"set_id": self.set_id, "reference_id": self._reference_id, "validation": validation}
        return summarise_code(self.scorer, self.judging_set, judgements, **details)

    def summarise(self, judgements: "Judgements") -> Summarised:
        from rejudge.results.leaderboard import format_agreement, format_summary
        from rejudge.score.derived import render_runs

        summary, scores, flags = self.measure(judgements)
        lines = [format_summary(summary)]
        if validation := summary.get("validation"):
            lines.append(f"Against the labels of {validation['dataset_id']}: {format_agreement(validation)}")
        runs = render_runs(scores, self.judging_set.runs, summary, flags)
        return Summarised(summary, "\n".join([*lines, f"Runs: {self.results}"]), runs)
