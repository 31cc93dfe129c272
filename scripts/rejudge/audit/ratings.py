"""The ratings that make up a scorer's audit."""

from dataclasses import asdict, dataclass

from rejudge.hashing import hash_value
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import JudgeScorer
from rejudge.modes import build_mode
from rejudge.plan.passes import Pass
from rejudge.plan.sheets.files import Marks, read_marks
from rejudge.plan.sheets.rated import Rated, attach_marks
from rejudge.plan.sheets.rows import Rows
from rejudge.plan.sheets.sample import Sample, load_sample
from rejudge.plan.sheets.validation import attach_drawn, find_reserved


@dataclass(frozen=True)
class Sheets:
    """All that a scorer's folder under data/audits holds."""

    project: Project
    marks: Marks
    sample: Sample
    reserved: frozenset[str]  # the ids of the items that validate its judges


@dataclass(frozen=True)
class Audit:
    rows: Rows
    rated: Rated
    order: list[int]  # the items that its sample is the start of


def load_sheets(project: Project, scorer: JudgeScorer) -> Sheets:
    sample = load_sample(folder := project.audit(scorer.scorer_id))
    marks = read_marks(folder, build_mode(scorer.mode, scorer.task))
    return Sheets(project, marks, sample, find_reserved(project, scorer, sample) if marks else frozenset())


def hash_sheets(sheets: Sheets) -> str:
    if not sheets.marks:
        return ""
    marks = {
        rater: {token: [str(m.values.tolist()), m.skipped, m.remark, m.when] for token, m in given.items()}
        for rater, given in sheets.marks.items()
    }
    return hash_value([marks, asdict(sheets.sample), sorted(sheets.reserved)])


def attach_ratings(plan: Pass, sheets: Sheets) -> Audit | None:
    """None where people have said nothing, or nothing but what validates the judges."""
    if not sheets.marks:
        return None
    rows = Rows(plan.scorer, plan.judging_set, sheets.sample)
    rated = attach_marks(rows, sheets.marks, sheets.reserved)
    if sheets.reserved and not (rated.ratings or rated.remarks):
        return None
    if rated.outdated and (drawn := sheets.sample.validation):  # its ratings of earlier runs are still in use
        rated.outdated &= attach_drawn(sheets.project, plan.scorer, sheets.sample, drawn)[1].outdated
    return Audit(rows, rated, [item for item in rows.order if rows.item_ids[item] not in sheets.reserved])
