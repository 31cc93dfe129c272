"""Writing what was imported into a project. Nothing that exists is changed, except that items are appended."""

import shutil
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from rejudge.display import format_csv, is_formula
from rejudge.errors import InputError, name_some
from rejudge.files import dump_lines, dump_yaml, slug, write_atomically
from rejudge.hashing import hash_value
from rejudge.importers.imported import Imported
from rejudge.inputs.dataset import load_items
from rejudge.inputs.documents import check, read_text
from rejudge.inputs.labels import PREFERENCE_COLUMNS, RATING_COLUMNS, Labels, load_description
from rejudge.inputs.limits import TABLE_BYTES
from rejudge.inputs.project import Project
from rejudge.inputs.runs import Run, find_latest, load_outputs, load_runs
from rejudge.inputs.tables import find_table


def write_imported(project: Project, dataset_id: str, imported: Imported) -> list[str]:
    """Checks all before it writes anything. Returns what it did, in words."""
    folder = project.dataset(dataset_id)
    files, item_ids = _plan_items(project, dataset_id, imported)
    files |= _plan_labels(project, dataset_id, imported)
    runs = load_runs(project, dataset_id)
    for arm, outputs in imported.outputs.items():
        check({"dataset_id": dataset_id, "arm": arm, **imported.runs[arm]}, "run", "The import")
        if not outputs:
            raise InputError(
                f"The arm {arm!r} has no output at all. Check the file, and which column holds the outputs."
            )
        if unknown := sorted(outputs.keys() - item_ids):
            raise InputError(
                f"The arm {arm!r} has outputs for the items {name_some(unknown)}, whose source is neither here nor "
                f"in {folder}. Give --source-column, or the file of questions too."
            )
    unchanged = {arm for arm in imported.outputs if arm in runs and _is_current(runs[arm], imported, arm)}
    lines = [f"{folder}: {len(item_ids):,} items"]
    for path, content in files.items():
        write_atomically(path, content)
        lines.append(f"wrote {path}")
    for arm, outputs in sorted(imported.outputs.items()):
        if arm in unchanged:
            lines.append(f"unchanged: {arm} (its current run has these outputs)")
        else:
            run = _write_run(project, dataset_id, arm, imported, runs.get(arm, []))
            lines.append(f"wrote {run}: {arm}, {len(outputs):,} outputs")
        if gap := sorted(item_ids - outputs.keys()):
            lines.append(
                f"  It has no output for {name_some(gap, 5)}. Add them, or give the scorer `missing: skip_item`."
            )
    if folder / "items.jsonl" in files and (behind := sorted(runs.keys() - imported.outputs.keys())):
        lines.append(f"The arms {name_some(behind)} have no outputs yet for the new items.")
    return lines


def _plan_items(project: Project, dataset_id: str, imported: Imported) -> tuple[dict[Path, str], set[str]]:
    path = find_table(project.dataset(dataset_id), "items")
    known = {item.item_id: item for item in load_items(project, dataset_id)} if path else {}
    if changed := [key for key, item in imported.items.items() if known.get(key, item).source != item.source]:
        raise InputError(
            f"{path}: the items {name_some(changed)} have another source there, so outputs for them would not be "
            "comparable. Import under another --dataset-id."
        )
    new = [item for key, item in imported.items.items() if key not in known]
    if not (new or known or imported.outputs):
        raise InputError("The files hold no items and no outputs. Check that the export includes its samples.")
    if new and path and path.suffix != ".jsonl":
        raise InputError(f"{path}: it lacks the items {name_some(item.item_id for item in new)}. Add them there first.")
    rows = dump_lines(
        {key: value for key, value in asdict(item).items() if (value or key == "source") and key != "where"}
        for item in new
    )
    before = read_text(path, TABLE_BYTES).rstrip("\n") + "\n" if path and new else ""
    files = {project.dataset(dataset_id) / "items.jsonl": before + rows} if new else {}
    return files, known.keys() | imported.items.keys()


def _plan_labels(project: Project, dataset_id: str, imported: Imported) -> dict[Path, str]:
    folder, files = project.dataset(dataset_id), {}
    tables = [table for table in _list_labels(imported.labels) if table[2]]
    if tables and not imported.description.get("labelled_by"):
        raise InputError("Say who made these labels: --labelled-by people, model or construction.")
    for stem, columns, rows in tables:
        if any(
            is_formula(cell) for row in rows for cell in row
        ):  # an id cannot be escaped, so keep it from spreadsheets
            path, content = folder / f"{stem}.jsonl", dump_lines(dict(zip(columns, row, strict=True)) for row in rows)
        else:
            path, content = folder / f"{stem}.csv", format_csv(columns, rows)
        if (existing := find_table(folder, stem)) is None:
            files[path] = content
        elif read_text(existing, TABLE_BYTES).splitlines() != content.splitlines():
            raise InputError(f"{existing}: it holds other labels. Import all at once, under another --dataset-id.")
    described = load_description(project, dataset_id)
    if tables and described and described.get("labelled_by") != imported.description["labelled_by"]:
        raise InputError(f"{folder / 'dataset.yaml'}: set `labelled_by: {imported.description['labelled_by']}` first.")
    return files | ({folder / "dataset.yaml": dump_yaml(imported.description)} if tables and not described else {})


def _list_labels(labels: Labels) -> Iterator[tuple[str, tuple[str, ...], list[tuple[object, ...]]]]:
    ratings = [
        (*output, *key, int(score) if score.is_integer() else score)
        for output, scores in sorted(labels.ratings.items())
        for key, score in sorted(scores.items())
    ]
    yield "ratings", RATING_COLUMNS, list(ratings)
    preferences = [
        (item_id, rater, one, other, {1.0: one, 0.0: other}.get(won, "tie"))
        for (item_id, one, other), chosen in sorted(labels.preferences.items())
        for rater, won in sorted(chosen.items())
    ]
    yield "preferences", PREFERENCE_COLUMNS, list(preferences)


def _is_current(runs: list[Run], imported: Imported, arm: str) -> bool:
    try:
        latest = find_latest(runs)
        described = all(getattr(latest, key) == value for key, value in imported.runs[arm].items())
        return described and load_outputs(latest) == imported.outputs[arm]
    except InputError:  # runs that cannot be ordered or read: the new one settles it
        return False


def _write_run(project: Project, dataset_id: str, arm: str, imported: Imported, earlier: list[Run]) -> Path:
    now, supersedes = datetime.now(UTC), [run.run_id for run in earlier]
    name = f"{dataset_id}-{slug(arm)}-{now:%Y%m%d}-{hash_value([arm, now.isoformat(), supersedes], 6)}"
    described = {"dataset_id": dataset_id, "arm": arm, **imported.runs[arm], "created_at": now.isoformat()}
    staging = project.data / "runs" / f".{name}.tmp"  # hidden until it is whole
    try:
        write_atomically(staging / "run.yaml", dump_yaml(described | ({"supersedes": supersedes} if earlier else {})))
        rows = ({"item_id": item_id, "output": output} for item_id, output in imported.outputs[arm].items())
        write_atomically(staging / "outputs.jsonl", dump_lines(rows))
        return staging.rename(staging.with_name(name))
    finally:
        shutil.rmtree(staging, ignore_errors=True)
