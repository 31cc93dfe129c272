"""A scorer's filled sheets: which items validate its judges, and which are left to audit its results."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from rejudge.hashing import hash_value
from rejudge.inputs.dataset import load_items
from rejudge.inputs.labels import has_labels, load_description
from rejudge.inputs.project import Project
from rejudge.inputs.runs import choose_runs, find_latest, load_runs, load_samples
from rejudge.inputs.scorer import JudgeScorer
from rejudge.modes import build_mode
from rejudge.plan.judging_set import JudgingSet, build_judging_set
from rejudge.plan.sheets.files import Marks, read_marks
from rejudge.plan.sheets.rated import Rated
from rejudge.plan.sheets.rows import Rows
from rejudge.plan.sheets.sample import Drawn, Sample, hide, hide_runs, load_sample, save_sample

FIRST_SHEET = 40  # items: the gate's 30, and some to spare for skips and for items whose outputs all tie


def validates_on_sheets(project: Project, scorer: JudgeScorer) -> bool:
    """Whether it names no labels but those of its own dataset, which has none."""
    named = (scorer.validation or scorer).dataset_id
    return named == scorer.dataset_id and not has_labels(project, named)


def describe_export(scorer: JudgeScorer) -> str:
    """An exported dataset is known by this description, so that its ratings do not also audit the judge."""
    return f"The audit of {scorer.scorer_id} on {scorer.dataset_id}."


@dataclass(frozen=True)
class Sheets:
    """All that a scorer's folder under data/audits holds."""

    project: Project
    scorer: JudgeScorer
    sample: Sample
    marks: Marks

    @classmethod
    def load(cls, project: Project, scorer: JudgeScorer) -> "Sheets":
        folder = project.audit(scorer.scorer_id)
        return cls(project, scorer, load_sample(folder), read_marks(folder, build_mode(scorer.mode, scorer.task)))

    def digest(self) -> str:
        marks = {
            rater: {token: [str(m.values.tolist()), m.skipped, m.remark, m.when] for token, m in given.items()}
            for rater, given in self.marks.items()
        }
        return hash_value([marks, asdict(self.sample), sorted(self.reserved)]) if marks else ""

    @cached_property
    def validation(self) -> Drawn:
        """What is set aside or, until anything is, all that is rated and the rest of its sheet, which may yet come."""
        if self.sample.validation or not self.marks:
            return self.sample.validation or Drawn()
        rated = Rated(rows := self.load_rows(self.sample.drawn.runs), self.marks)
        return Drawn(sorted({*rated.item_ids, *self.sample.drawn.items}), hide_runs(rows.judging_set.runs))

    @cached_property
    def reserved(self) -> frozenset[str]:
        """The items whose ratings tune or validate the judges. A judge was chosen to agree on them: they flatter it."""
        project, scorer = self.project, self.scorer
        reserved = set(self.sample.validation.items if self.sample.validation else ())
        if scorer.validation:
            if load_description(project, scorer.validation.dataset_id).get("description") == describe_export(scorer):
                reserved.update(item.item_id for item in load_items(project, scorer.validation.dataset_id))
            elif validates_on_sheets(project, scorer):
                reserved.update(self.validation.items)
        return frozenset(reserved)

    def load_rows(self, drawn: Mapping[str, str], item_ids: Collection[str] | None = None) -> Rows:
        """Of the runs that a sheet showed. Were it the latest ones, each new run would take labels from validation."""
        project, scorer = self.project, self.scorer
        runs = [
            next((run for run in own if hide(run.run_id) == drawn[hide(arm)]), None) or find_latest(own)
            for arm, own in load_runs(project, scorer.dataset_id).items()
            if hide(arm) in drawn
        ] or choose_runs(project, scorer.dataset_id, [scorer.arms_match] if scorer.arms_match else [], ())
        outputs = [load_samples(run) for run in runs]
        items = [
            item
            for item in load_items(project, scorer.dataset_id)
            if (item_ids is None or item.item_id in item_ids) and all(item.item_id in given for given in outputs)
        ]
        return Rows(scorer, build_judging_set(scorer.dataset_id, items, runs, outputs, scorer.task), self.sample)

    def attach_validation(self, item_ids: Collection[str] = ()) -> Rated:
        """The ratings of the validation's runs, on its own items unless others are given."""
        return Rated(self.load_rows(self.validation.runs, set(item_ids or self.validation.items)), self.marks)

    def attach_audit(self, judging_set: JudgingSet) -> Rated | None:
        """None where people have said nothing, or nothing but what validates the judges."""
        if not self.marks:
            return None
        rated = Rated(Rows(self.scorer, judging_set, self.sample), self.marks, self.reserved)
        if self.reserved and not (rated.ratings or rated.remarks):
            return None
        if rated.outdated and self.sample.validation:  # its ratings of earlier runs are still in use
            rated.outdated &= self.attach_validation().outdated
        return rated


def reserve_for_validation(project: Project, scorer: JudgeScorer) -> None:
    """Record that the ratings so far are about to be used, so that they stay out of the audit whatever follows."""
    if not validates_on_sheets(project, scorer):
        return
    sheets = Sheets.load(project, scorer)
    if sheets.validation.items and not sheets.sample.validation:
        sample = sheets.sample.keep_wording(build_mode(scorer.mode, scorer.task))
        save_sample(project.audit(scorer.scorer_id), replace(sample, validation=sheets.validation))
