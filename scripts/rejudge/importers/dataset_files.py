"""What an import adds to a dataset's files. Items and labels are added to; none that is stored is changed."""

import json
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from rejudge.display import format_csv, is_formula
from rejudge.errors import InputError, name_some
from rejudge.files import dump_lines, dump_yaml
from rejudge.importers.imported import Imported
from rejudge.importers.labels import read_preference, read_rating
from rejudge.inputs.dataset import Item
from rejudge.inputs.documents import Document, read_text
from rejudge.inputs.labels import load_description
from rejudge.inputs.limits import TABLE_BYTES
from rejudge.inputs.messages import split_transcript
from rejudge.inputs.project import Project
from rejudge.inputs.tables import Row, find_table, fold, read_table

Files = dict[Path, str | None]  # None removes a file whose rows have moved to another


def plan_items(folder: Path, imported: Imported) -> Files:
    path, stored = find_table(folder, "items"), imported.stored
    new = [item for key, item in imported.items.items() if key not in stored]
    grown = {key: item for key, item in imported.items.items() if stored.get(key, item) != item}
    if path and path.suffix != ".jsonl":
        if new:
            raise InputError(f"{path}: it lacks the items {name_some(i.item_id for i in new)}. Add them there first.")
        if changed := [key for key, item in grown.items() if _overwrites(stored[key], item)]:
            raise InputError(
                f"{path}: --replace does not edit a CSV file. Correct the items {name_some(changed)} there."
            )
        for item_id in grown:
            imported.note(f"{path} is left as it is, though the files say more about its items", item_id)
        return {}
    if not new and not grown:
        return {}
    lines = read_text(path, TABLE_BYTES).rstrip("\n").split("\n") if path else []
    for row in read_table(path) if path and grown else ():
        if item := grown.get(item_id := row.name("item_id")):
            before = _describe_item(stored[item_id])
            added = {
                key: cell for key, cell in _describe_item(item).items() if key not in before or before[key] != cell
            }
            cells = row.others({fold(key) for key in added}) | added
            lines[int(row.place.removeprefix("line ")) - 1] = json.dumps(cells, ensure_ascii=False)
    return {folder / "items.jsonl": "".join(f"{line}\n" for line in lines) + dump_lines(map(_describe_item, new))}


def _overwrites(stored: Item, item: Item) -> bool:
    given = _describe_item(item)
    return any(cell and given.get(key) != cell for key, cell in _describe_item(stored).items())


def _describe_item(item: Item) -> Document:
    source = {} if "messages" in item.fields and split_transcript(item.source) else {"source": item.source}
    parts = {"references": item.references, "group": item.group, "tags": item.tags}
    return {"item_id": item.item_id, **source, **{key: part for key, part in parts.items() if part}, **item.fields}


def list_labelled_arms(imported: Imported) -> set[str]:
    return {arm for label in (*imported.ratings, *imported.preferences) for arm in _list_arms(label)}


def _list_arms(label: Any) -> list[str]:
    return [cell for column, cell in label._asdict().items() if column.startswith("arm")]


def plan_labels(project: Project, dataset_id: str, imported: Imported, rewritten: Collection[str]) -> Files:
    """`rewritten` are the arms whose texts this import changes."""
    if not imported.ratings and not imported.preferences:
        return {}
    folder, described = project.dataset(dataset_id), load_description(project, dataset_id)
    if not (labelled_by := imported.description.get("labelled_by") or described.get("labelled_by")):
        raise InputError("Say who made these labels: --labelled-by people, model or construction.")
    if described and described.get("labelled_by") != labelled_by:
        raise InputError(
            f"{folder / 'dataset.yaml'}: it does not say `labelled_by: {labelled_by}`, and a dataset's labels are of "
            "one kind. Set that first, or import under another --dataset-id."
        )
    files: Files = {} if described else {folder / "dataset.yaml": dump_yaml(imported.description)}
    relabelled = list_labelled_arms(imported) & set(rewritten)
    tables: list[tuple[str, Mapping[Any, Document], Callable[[Row], tuple[Any, Document]]]] = [
        ("ratings", imported.ratings, lambda row: read_rating(row, {})),
        ("preferences", imported.preferences, read_preference),
    ]
    for stem, given, read in tables:
        path = find_table(folder, stem)
        stored = dict(map(read, read_table(path, ("item_id",)))) if path else {}
        merged = _merge_labels(path, stored, given, relabelled, replaces=labelled_by == "construction")
        if merged != stored:
            files |= ({path: None} if path else {}) | (_format_labels(folder / stem, merged) if merged else {})
    return files


def _merge_labels(
    path: Path | None,
    stored: Mapping[Any, Document],
    given: Mapping[Any, Document],
    relabelled: set[str],
    replaces: bool,
) -> dict[Any, Document]:
    """Labels from running a task can be made again, so a new run's replace the old. People's are never dropped."""
    outdated = {label for label in stored if relabelled.intersection(_list_arms(label))}
    kept = {label: cells for label, cells in stored.items() if not (replaces and label in outdated)}
    for label, cells in kept.items():
        value = next(iter(cells.values()))
        other = next(iter(given[label].values())) if label in given else None
        if value is not None and other != value and (other is not None or label in outdated):
            raise InputError(
                f"{path}: it holds other labels for the item {label.item_id!r} of {name_some(_list_arms(label))}, by "
                f"{label.rater!r}. Remove or correct them there first, or import under another --dataset-id."
            )
    raters: dict[Any, str] = {}
    for label in (*kept, *given):  # the reader of labels would refuse these, but only after they were written
        if (first := raters.setdefault(label._replace(rater=label.rater.casefold()), label.rater)) != label.rater:
            raise InputError(f"The item {label.item_id!r} is labelled by both {first!r} and {label.rater!r}. Keep one.")
    filled = {label: cells for label, cells in kept.items() if next(iter(cells.values())) is not None}
    return kept | dict(given) | filled


def _format_labels(stem: Path, labels: Mapping[Any, Document]) -> Files:
    rows = [label._asdict() | labels[label] for label in sorted(labels, key=lambda label: [c or "" for c in label])]
    columns = list({column: None for row in rows for column in row})
    columns = [name for name in columns if not name.startswith("sample") or any(row.get(name) for row in rows)]
    cells = [[row.get(column) for column in columns] for row in rows]
    cells = [[int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row] for row in cells]
    # An id cannot be escaped, so keep it from spreadsheets.
    if any(is_formula(cell) or isinstance(cell, list | dict) for row in (columns, *cells) for cell in row):
        return {stem.with_suffix(".jsonl"): dump_lines(dict(zip(columns, row, strict=True)) for row in cells)}
    return {stem.with_suffix(".csv"): format_csv(columns, cells)}
