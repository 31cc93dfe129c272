"""A build: what one target makes for one scorer, and the hashes that name its stages."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rejudge.hashing import hash_value
from rejudge.inputs.config import Config
from rejudge.inputs.documents import Document
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import JudgeScorer, Scorer
from rejudge.inputs.tables import require_table
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.passes import Pass
from rejudge.workflow.stages import PLAN_CODE, REPORT_CODE, SUMMARY_CODE, TABLE_CODE, Stages, hash_code

if TYPE_CHECKING:  # polars is imported only by the jobs that need it
    from rejudge.score.judgements import Judgements


SELECTION = ("match", "arms", "reference_id")


def name_rescored(scorer_id: str, reference_id: str | None) -> str:
    return f"{scorer_id}@{reference_id}" if reference_id else scorer_id


@dataclass(frozen=True)
class Summarised:
    summary: Document
    message: str  # for the terminal
    results: Mapping[str, str] = field(default_factory=dict)  # further files, by path in the public folder
    data: Mapping[str, str] = field(default_factory=dict)  # files to commit, by path under data/


class Build(ABC):
    kind: ClassVar[str]
    has_page: ClassVar[bool] = False
    has_looks = False  # it may stop before all its items are judged

    judging_set: JudgingSet
    manifest: Document  # of the judging set
    asked: Document  # what else decides the values of the judgement table, verdicts and code aside

    def __init__(self, project: Project, config: Config, scorer: Scorer, name: str = "") -> None:
        self.project, self.config, self.scorer = project, config, scorer
        self.name = name or scorer.scorer_id  # of its folders

    @abstractmethod
    def describe_summed(self) -> Document:
        """What the summary depends on, beside the table."""

    @abstractmethod
    def summarise(self, judgements: "Judgements") -> Summarised: ...

    def render(self, judgements: "Judgements", summary: Document) -> str:
        """The page, if `has_page`."""
        raise NotImplementedError

    def describe_drawn(self) -> str:
        """What the page depends on, beside the summary."""
        return ""

    def list_notes(self) -> list[str]:
        """For the preview."""
        return []

    def list_labels(self) -> list[Path]:
        """The files of people's labels and ratings that the summary reads."""
        return []

    def list_texts(self) -> list[Path]:
        items = require_table(self.project.dataset(self.judging_set.dataset_id), "items")
        return [items, *dict.fromkeys(require_table(run.folder, "outputs") for run in self.judging_set.runs)]

    @property
    def folder(self) -> Path:
        return self.project.builds(self.kind, self.name)

    @property
    def results(self) -> Path:
        return self.project.results(self.kind, self.name)

    @cached_property
    def set_id(self) -> str:
        return hash_value(self.manifest)

    @cached_property
    def pass_folder(self) -> Path:
        return self.folder / self.set_id / hash_value([self.asked, hash_code(PLAN_CODE)], 12)

    @cached_property
    def table_id(self) -> str:
        return hash_value([self._hash_groups(), hash_code(TABLE_CODE)], 12)

    @cached_property
    def summary_id(self) -> str:
        code = [hash_code(names) for names in (PLAN_CODE, TABLE_CODE, SUMMARY_CODE)]
        return hash_value([self.name, self.facts, self.selection, code], 12)

    @cached_property
    def facts(self) -> Document:
        """All that the results depend on, verdicts and code aside, under the names that tell users what changed."""
        return {
            **self.manifest,
            **self.asked,
            **self.describe_summed(),
            "runs": {run.arm: [run.run_id, run.model, run.family] for run in self.judging_set.runs},
            "groups and tags": self._hash_groups(),
            "skipped items": [list(self.judging_set.skipped), dict(self.judging_set.absent)],
        }

    def _hash_groups(self) -> str:
        return hash_value([[item.group, item.tags] for item in self.judging_set.items])

    @property
    def selection(self) -> Document:
        """The settings that choose what is judged. A reader of the results needs them to tell if those are current."""
        return {key: self.config.document[key] for key in SELECTION if self.config.document.get(key)}

    def locate(self, purchase: str) -> Stages:
        table = self.pass_folder / purchase / self.table_id
        page = table / self.summary_id / hash_value([hash_code(REPORT_CODE), self.describe_drawn()], 12) / "report.html"
        summary = table / self.summary_id / "summary.json"
        return Stages(table / "judgements.parquet", summary, page if self.has_page else None)


class JudgeBuild(Build):
    """A build whose table comes from verdicts."""

    scorer: JudgeScorer
    plan: Pass

    def list_looks(self) -> Iterator[Sequence[int]]:
        """The items to judge, in growing sets. Ask for the next set only once this one has its verdicts."""
        yield range(len(self.judging_set.items))

    def set_plan(self, plan: Pass, asked: Document) -> None:
        """`asked` is what decides the plan, beside the judging set, the question and the judges."""
        scorer = plan.scorer
        self.plan, self.judging_set, self.manifest = plan, plan.judging_set, plan.judging_set.describe(scorer)
        self.asked = asked | {
            "mode": scorer.mode,
            "prompt": scorer.prompt,
            "instructions": hash_value(plan.question.instructions),
            "judges": {judge.name: judge.settings() for judge in plan.judges},
        }
