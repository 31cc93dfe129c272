"""The three things that the workflow builds for a scorer: judged runs, validation runs and rescored runs."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import ClassVar, NamedTuple

from rejudge.audit.ratings import attach_ratings, hash_sheets, read_sheets
from rejudge.errors import InputError
from rejudge.files import dump_json, dump_yaml, write_atomically, write_folder
from rejudge.gate.gate import examine, find_shortfalls
from rejudge.gate.runs import describe_question, describe_sampling, load_labels_for_code, measure_code, measure_judge
from rejudge.hashing import hash_value
from rejudge.inputs.config import Config
from rejudge.inputs.documents import Document
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import CodeScorer, JudgeScorer, Scorer
from rejudge.plan.judging_set import JudgingSet, load_judging_set
from rejudge.plan.passes import Pass, plan_pass
from rejudge.plan.validation import plan_validation
from rejudge.report.page import render_report
from rejudge.results.leaderboard import format_agreement, format_details, format_summary
from rejudge.results.summary import summarise_code, summarise_judged
from rejudge.score.code import score_with_code
from rejudge.score.derived import render_runs
from rejudge.score.projection import Projection
from rejudge.score.reader import Account
from rejudge.score.table import CODE, lay_out_scores
from rejudge.store.verdicts import Store


class Built(NamedTuple):
    message: str
    paths: Sequence[Path]  # all that it wrote
    accounts: Mapping[str, Account]


class Build(ABC):
    """`facts` hold all that the results depend on, verdicts and code aside."""

    kind: ClassVar[str]
    plan: Pass | None = None
    facts: Document
    results: Path  # the folder of derived files, which a failed build removes

    def __init__(self, project: Project, config: Config, scorer: Scorer) -> None:
        self.project, self.config, self.scorer = project, config, scorer

    @property
    def folder(self) -> Path:
        """Holds its tickets and its record."""
        return self.project.scratch / self.kind / self.results.name

    @abstractmethod
    def write(self, store: Store) -> Built: ...

    def prepare_to_buy(self) -> None:  # noqa: B027
        """Write what belongs with the verdicts, even if buying stops early."""

    def discard(self) -> None:
        shutil.rmtree(self.results, ignore_errors=True)


def _describe_set(judging_set: JudgingSet) -> Document:
    """What results say of items and runs, though no judge sees it."""
    return {
        "runs": {run.arm: [run.run_id, run.model, run.family] for run in judging_set.runs},
        "groups and tags": hash_value([[item.group, item.tags] for item in judging_set.items]),
        "skipped items": list(judging_set.skipped),
    }


class JudgedBuild(Build):
    kind = "judged"
    scorer: JudgeScorer
    plan: Pass

    def __init__(self, project: Project, config: Config, scorer: JudgeScorer) -> None:
        super().__init__(project, config, scorer)
        self.results = project.judged(scorer.scorer_id)
        self.standing = examine(project, scorer)
        self.plan = plan_pass(scorer, load_judging_set(project, scorer, config))
        self.manifest = self.plan.judging_set.describe(scorer)
        self.set_id = hash_value(self.manifest)
        self._set_file = project.data / "judging-sets" / f"{self.set_id}.json"
        self._sheets = read_sheets(project.audit(scorer.scorer_id), self.plan.mode)
        self.facts = {
            **self.manifest,
            **describe_question(scorer),
            **asdict(scorer.protocol),
            **_describe_set(self.plan.judging_set),
            "judges": {judge.name: judge.settings() | {"family": judge.family} for judge in scorer.judges},
            "validation": [
                sorted(self.standing.refusals),
                {n: run["run_id"] for n, run in self.standing.runs.items()},
                scorer.floors,
            ],
            "audit ratings": hash_sheets(self._sheets),
        }

    def prepare_to_buy(self) -> None:
        if not self._set_file.exists():
            write_atomically(self._set_file, dump_json(self.manifest))

    def write(self, store: Store) -> Built:
        self.prepare_to_buy()
        projection = Projection(self.plan, store)
        projection.require_coverage()
        projection.flag_other_models({name: run["models"] for name, run in self.standing.runs.items()})
        scores = projection.tabulate(self.standing.status)
        audit = attach_ratings(self.plan, self._sheets) if self._sheets else None
        summary = summarise_judged(projection, scores, self.set_id, self.standing, audit)
        judging_set = self.plan.judging_set
        flags = {(judging_set.items[item].item_id, scores.arms[arm]): f for (item, arm), f in projection.flags.items()}
        files = render_runs(scores, judging_set.runs, summary, flags)
        files["report.html"] = render_report(summary, projection, scores, store)
        write_folder(self.results, files | {"summary.json": dump_json(summary)})
        message = f"{format_summary(summary)}\nReport: {self.results / 'report.html'}"
        return Built(message, [self.results, self._set_file], projection.accounts)


class ValidationBuild(Build):
    kind = "validation"
    scorer: JudgeScorer
    plan: Pass

    def __init__(self, project: Project, config: Config, scorer: JudgeScorer) -> None:
        super().__init__(project, config, scorer)
        self.results = project.calibrated(scorer.scorer_id)
        self.plan, self._labelled = plan_validation(project, scorer)
        self.facts = {
            **self.plan.judging_set.hash_texts(),
            **describe_question(scorer),
            **describe_sampling(scorer),
            "judges": {judge.name: judge.settings() for judge in scorer.judges},
            "labels": self._labelled.digest(),
            "floors": scorer.floors,
        }

    def write(self, store: Store) -> Built:
        lines = [f"{self.scorer.scorer_id}, validated on {self.plan.judging_set.dataset_id}"]
        paths, accounts, stated = [self.results], {}, {}
        for judge in self.scorer.judges:
            run, accounts[judge.name] = measure_judge(self.plan, self._labelled, judge, store)
            paths.append(path := self.project.validation(run_id := hash_value(run)))
            write_atomically(path, dump_json(run))
            stated[judge.name] = {"run_id": run_id, "value": run["value"] or 0.0}
            shortfalls = list(find_shortfalls(self.project, self.scorer, run))
            lines += [f"  {judge.name}: {format_agreement(run)}", f"    {format_details(run)}"]
            lines += [f"    The gate will refuse it: {cause}" for cause in shortfalls] or ["    It passes the gate."]
        measure = {
            "mode": self.scorer.mode,
            "dataset_id": self.plan.judging_set.dataset_id,
            "metric": self.plan.mode.metric,
        }
        write_folder(self.results, {"validation.yaml": dump_yaml({"validation": measure | {"runs": stated}})})
        return Built("\n".join(lines), paths, accounts)


class RescoredBuild(Build):
    kind = "rescored"
    scorer: CodeScorer

    def __init__(self, project: Project, config: Config, scorer: CodeScorer) -> None:
        super().__init__(project, config, scorer)
        self.results = project.rescored(scorer.scorer_id, config.reference_id)
        self._reference_id = config.reference_id or scorer.reference_id
        self._set = load_judging_set(project, scorer, config, self._reference_id)
        self.facts = {
            **self._set.hash_texts(),
            **_describe_set(self._set),
            "references": [self._reference_id, hash_value([item.references for item in self._set.items])],
            "metric": [scorer.metric, hash_value(scorer.source)],
        }
        self._set_id = hash_value({key: self.facts[key] for key in ("items", "arms", "references", "metric")})
        if scorer.validation:
            self._labelled = labelled = load_labels_for_code(project, scorer, self._reference_id)
            self.facts["labels"] = [
                labelled.digest(),
                hash_value([item.references for item in labelled.judging_set.items]),
            ]

    def write(self, store: Store) -> Built:
        scores = lay_out_scores(self._set, "score", CODE, score_with_code(self.scorer, self._set))
        validation = measure_code(self.scorer, self._labelled) if self.scorer.validation else None
        summary = summarise_code(
            self.scorer, self._set, scores, set_id=self._set_id, reference_id=self._reference_id, validation=validation
        )
        write_folder(
            self.results, render_runs(scores, self._set.runs, summary, {}) | {"summary.json": dump_json(summary)}
        )
        lines = (
            [f"Against the labels of {validation['dataset_id']}: {format_agreement(validation)}"] if validation else []
        )
        return Built("\n".join([format_summary(summary), *lines, f"Runs: {self.results}"]), [self.results], {})


def open_build(kind: str, project: Project, config: Config, scorer: Scorer) -> Build:
    if isinstance(scorer, CodeScorer) and kind == RescoredBuild.kind:
        return RescoredBuild(project, config, scorer)
    if isinstance(scorer, JudgeScorer) and kind != RescoredBuild.kind:
        return (JudgedBuild if kind == JudgedBuild.kind else ValidationBuild)(project, config, scorer)
    raise InputError(f"{scorer.path}: a scorer of this `kind` has no {kind} runs. Build the other target.")
