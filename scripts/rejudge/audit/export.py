"""A scorer's ratings as a labelled dataset, on which other scorers can validate too."""

from collections.abc import Iterator

from rejudge.errors import InputError
from rejudge.gate.conditions import FEWEST_ITEMS
from rejudge.importers.imported import Imported
from rejudge.importers.writer import write_imported
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import JudgeScorer
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.sheets.files import read_marks
from rejudge.plan.sheets.rated import attach_marks
from rejudge.plan.sheets.rows import Rows
from rejudge.plan.sheets.sample import load_sample
from rejudge.plan.sheets.validation import describe_export


def export_ratings(
    project: Project, scorer: JudgeScorer, judging_set: JudgingSet, dataset_id: str, labelled_by: str
) -> Iterator[str]:
    """Yields what it did, in words."""
    rows = Rows(scorer, judging_set, load_sample(folder := project.audit(scorer.scorer_id)))
    rated = attach_marks(rows, read_marks(folder, rows.mode))
    if not rated.items:
        raise InputError(f"{folder / 'ratings'}: it has no rating of the current outputs. Add some.")
    if dataset_id == scorer.dataset_id:
        raise InputError(f"--export: `{dataset_id}` is the dataset that was audited. Give a new id.")
    imported = Imported(
        labels=rated.labels, description={"labelled_by": labelled_by, "description": describe_export(scorer)}
    )
    for item in sorted(rated.items):
        imported.items[item_id := rows.item_ids[item]] = judging_set.items[item]
        for column in judging_set.present(item):
            imported.outputs[judging_set.names[column]][item_id] = judging_set.outputs[item][column] or ""
    yield from write_imported(project, dataset_id, imported)
    if len(rated.items) < FEWEST_ITEMS:
        yield f"The gate asks for {FEWEST_ITEMS} items, and {len(rated.items)} are rated."
    yield f"Next: set `validation: {{dataset_id: {dataset_id}}}` in {scorer.path}, then run"
    yield f"  rejudge calibrate --scorer {scorer.scorer_id} --write"
