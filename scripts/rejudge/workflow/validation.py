"""The build behind `validation_runs`."""

from typing import TYPE_CHECKING

from rejudge.files import dump_json, dump_yaml
from rejudge.gate.gate import find_shortfalls
from rejudge.gate.runs import describe_sampling, measure_judge
from rejudge.hashing import hash_value
from rejudge.inputs.config import Config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import JudgeScorer
from rejudge.plan.validation import plan_validation
from rejudge.store.verdicts import Store
from rejudge.workflow.build import JudgeBuild, Summarised

if TYPE_CHECKING:
    from rejudge.score.judgements import Judgements


class ValidationBuild(JudgeBuild):
    kind = "validation"

    def __init__(self, project: Project, config: Config, scorer: JudgeScorer) -> None:
        super().__init__(project, config, scorer)
        plan, self._labelled = plan_validation(project, scorer)
        # Labels decide which outputs, and which pairs, are shown.
        self.set_plan(plan, describe_sampling(scorer) | {"labels": self._labelled.digest()})
        self.summed = {"floors": scorer.floors}

    def summarise(self, judgements: "Judgements") -> Summarised:
        from rejudge.results.leaderboard import format_agreement, format_details

        dataset_id, store = self.judging_set.dataset_id, Store(self.project.verdicts)
        lines, runs, stated = [f"{self.scorer.scorer_id}, validated on {dataset_id}"], {}, {}
        for judge in self.scorer.judges:
            run, _ = measure_judge(self.plan, self._labelled, judge, store)
            runs[f"validations/{(run_id := hash_value(run))}/run.json"] = dump_json(run)
            stated[judge.name] = {"run_id": run_id, "value": run["value"] or 0.0}
            shortfalls = list(find_shortfalls(self.project, self.scorer, run))
            lines += [f"  {judge.name}: {format_agreement(run)}", f"    {format_details(run)}"]
            lines += [f"    The gate will refuse it: {cause}" for cause in shortfalls] or ["    It passes the gate."]
        block = {"mode": self.scorer.mode, "dataset_id": dataset_id, "metric": self.plan.mode.metric, "runs": stated}
        return Summarised(block, "\n".join(lines), {"validation.yaml": dump_yaml({"validation": block})}, runs)
