"""A scorer's own filled sheets as its validation set, and which items that takes away from its audit."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from rejudge.errors import InputError
from rejudge.inputs.dataset import load_items
from rejudge.inputs.labels import Labels, has_labels, load_description
from rejudge.inputs.project import Project
from rejudge.inputs.runs import choose_runs, find_latest, load_runs, load_samples
from rejudge.inputs.scorer import JudgeScorer
from rejudge.modes import build_mode
from rejudge.plan.judging_set import JudgingSet, build_judging_set
from rejudge.plan.sheets.files import read_marks
from rejudge.plan.sheets.rated import Rated, attach_marks
from rejudge.plan.sheets.rows import Rows
from rejudge.plan.sheets.sample import Drawn, Sample, hide, hide_runs, load_sample, save_sample

FIRST_SHEET = 40  # items: the gate's 30, and some to spare for skips and for items whose outputs all tie


def validates_on_sheets(project: Project, scorer: JudgeScorer) -> bool:
    """Whether it names no labels but those of its own dataset, which has none."""
    named = scorer.validation.dataset_id if scorer.validation else scorer.dataset_id
    return named == scorer.dataset_id and not has_labels(project, named)


def describe_export(scorer: JudgeScorer) -> str:
    """An exported dataset is known by this description, so that its ratings do not also audit the judge."""
    return f"The audit of {scorer.scorer_id} on {scorer.dataset_id}."


def find_reserved(project: Project, scorer: JudgeScorer, sample: Sample) -> frozenset[str]:
    """The items whose ratings tune or validate the judges. A judge was chosen to agree on them, so they flatter it."""
    reserved = set(sample.validation.items if sample.validation else ())
    if scorer.validation is None:
        return frozenset(reserved)
    if load_description(project, scorer.validation.dataset_id).get("description") == describe_export(scorer):
        reserved.update(item.item_id for item in load_items(project, scorer.validation.dataset_id))
    elif validates_on_sheets(project, scorer):
        reserved.update(find_validation(project, scorer, sample).items)
    return frozenset(reserved)


def reserve_for_validation(project: Project, scorer: JudgeScorer) -> None:
    """Record that the ratings so far are about to be used, so that they stay out of the audit whatever follows."""
    sample = load_sample(folder := project.audit(scorer.scorer_id))
    if sample.validation or not validates_on_sheets(project, scorer):
        return
    if (drawn := find_validation(project, scorer, sample)).items:
        save_sample(folder, replace(sample.keep_wording(build_mode(scorer.mode, scorer.task)), validation=drawn))


def load_rated_set(project: Project, scorer: JudgeScorer) -> tuple[JudgingSet, Labels] | None:
    """None for a scorer that validates on a labelled dataset."""
    if not validates_on_sheets(project, scorer):
        return None
    sample = load_sample(folder := project.audit(scorer.scorer_id))
    rows, rated = attach_drawn(project, scorer, sample, find_validation(project, scorer, sample))
    if not rated.items:
        raise InputError(
            f"{folder / 'ratings'}: it has no ratings to validate {scorer.path} on, and the dataset has no labels. "
            f"Draw a sheet with `rejudge audit --scorer {scorer.scorer_id} --items {FIRST_SHEET} --for validation` "
            "and put the filled files there, or name a labelled dataset in `validation.dataset_id`."
        )
    return rows.judging_set, rated.labels


def attach_drawn(project: Project, scorer: JudgeScorer, sample: Sample, drawn: Drawn) -> tuple[Rows, Rated]:
    rows = Rows(scorer, load_drawn_runs(project, scorer, drawn.runs, set(drawn.items)), sample)
    return rows, attach_marks(rows, read_marks(project.audit(scorer.scorer_id), rows.mode))


def load_drawn_runs(
    project: Project, scorer: JudgeScorer, drawn: Mapping[str, str], item_ids: Collection[str] | None = None
) -> JudgingSet:
    """The runs that a sheet showed. Were it the latest ones, every new run would take labels from the validation."""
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
    return build_judging_set(scorer.dataset_id, items, runs, outputs, scorer.task)


def find_validation(project: Project, scorer: JudgeScorer, sample: Sample) -> Drawn:
    """What is set aside or, until anything is, all that is rated and the rest of its sheet, which may yet come."""
    if sample.validation:
        return sample.validation
    marks = read_marks(project.audit(scorer.scorer_id), build_mode(scorer.mode, scorer.task))
    if not marks:
        return Drawn()
    rows = Rows(scorer, load_drawn_runs(project, scorer, sample.drawn.runs), sample)
    rated = [rows.item_ids[item] for item in attach_marks(rows, marks).items]
    return Drawn(sorted({*rated, *sample.drawn.items}), hide_runs(rows.judging_set.runs))
