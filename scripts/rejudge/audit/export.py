"""A scorer's ratings as a labelled dataset, on which other scorers can validate too."""

from collections.abc import Iterator

from rejudge.errors import InputError
from rejudge.gate.conditions import FEWEST_ITEMS
from rejudge.importers.account import describe_import
from rejudge.importers.imported import Imported, Preference, Rating, Try
from rejudge.importers.writer import write_imported
from rejudge.inputs.dataset import load_items
from rejudge.inputs.labels import Labels
from rejudge.inputs.runs import load_samples
from rejudge.inputs.tables import find_table, fold
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.sheets.rated import Rated
from rejudge.plan.sheets.rows import Rows
from rejudge.plan.sheets.validation import Sheets, describe_export


def export_ratings(sheets: Sheets, judging_set: JudgingSet, dataset_id: str, labelled_by: str) -> Iterator[str]:
    """Yields what it did, in words."""
    project, scorer = sheets.project, sheets.scorer
    rated = Rated(Rows(scorer, judging_set, sheets.sample), sheets.marks)
    if not rated.entries:
        folder = project.audit(scorer.scorer_id) / "ratings"
        raise InputError(f"{folder}: it has no rating of the current outputs. Add some.")
    if dataset_id == scorer.dataset_id:
        raise InputError(f"--export: `{dataset_id}` is the dataset that was audited. Give a new id.")
    imported = Imported(description={"labelled_by": labelled_by, "description": describe_export(scorer)})
    if find_table(project.dataset(dataset_id), "items"):
        imported.stored = {item.item_id: item for item in load_items(project, dataset_id)}
    _add_outputs(imported, judging_set, sorted(rated.entries))
    _add_labels(imported, rated.labels)
    yield from describe_import(project.dataset(dataset_id), imported, write_imported(project, dataset_id, imported))
    if len(rated.entries) < FEWEST_ITEMS:
        yield f"The gate asks for {FEWEST_ITEMS} items, and {len(rated.entries)} are rated."
    yield f"Next: set `validation: {{dataset_id: {dataset_id}}}` in {scorer.path}, then run"
    yield f"  rejudge calibrate --scorer {scorer.scorer_id} --write"


def _add_outputs(imported: Imported, judging_set: JudgingSet, items: list[int]) -> None:
    """With all their fields, so that a judge can be shown what the raters saw."""
    imported.items.update({judging_set.items[item].item_id: judging_set.items[item] for item in items})
    for arm, run in dict(zip(judging_set.arms, judging_set.runs, strict=True)).items():
        outputs = load_samples(run)
        for item_id in imported.items:
            for output in outputs[item_id]:
                fields = {name: cell for name, cell in output.fields.items() if fold(name) != "sample"}
                imported.outputs[arm][item_id, output.sample] = Try(output.text, run.folder, "", fields or None)


def _add_labels(imported: Imported, labels: Labels) -> None:
    def locate(name: str) -> tuple[str, str | None]:
        return labels.tries.get(name, (name, None))

    for (item_id, name), scores in labels.ratings.items():
        for (rater, dimension), score in scores.items():
            rating = Rating(item_id, *locate(name), rater, dimension)
            imported.ratings[rating] = {"score": int(score) if score.is_integer() else score}
    for (item_id, *names), chosen in labels.preferences.items():
        one, other = map(locate, names)
        for rater, won in chosen.items():
            winner = {1.0: one[0], 0.0: other[0]}.get(won, "tie")
            imported.preferences[Preference(item_id, rater, *one, *other)] = {"winner": winner}
