"""Writing what was imported into a project. All is checked before anything is written, and no run is changed."""

import shutil
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum, auto
from pathlib import Path

from rejudge.errors import InputError, name_some
from rejudge.files import dump_lines, dump_yaml, slug, write_atomically
from rejudge.hashing import hash_value
from rejudge.importers.dataset_files import list_labelled_arms, plan_items, plan_labels
from rejudge.importers.imported import Imported, Tries, group_tries
from rejudge.importers.placing import place_fields
from rejudge.inputs import limits
from rejudge.inputs.documents import Document, check
from rejudge.inputs.project import Project
from rejudge.inputs.rated_texts import record_rated_texts
from rejudge.inputs.runs import Run, find_latest, load_runs, read_tries
from rejudge.inputs.tables import find_table


class Change(Enum):
    """How an arm's imported outputs stand to its current run."""

    NONE = auto()
    SHORTER = auto()  # the run holds their first tries or last answers, and stays
    DETAILS = auto()  # the same texts, with other fields or another model
    TEXTS = auto()


@dataclass(frozen=True)
class Written:
    files: list[Path]
    changes: dict[str, Change]  # by arm
    runs: dict[str, Path]  # each imported arm's current run
    others: dict[str, list[Run]]  # the dataset's arms that are not in the import


def write_imported(project: Project, dataset_id: str, imported: Imported) -> Written:
    folder, runs = project.dataset(dataset_id), load_runs(project, dataset_id)
    _check_joins(folder, imported, runs)
    others = {arm: earlier for arm, earlier in runs.items() if arm not in imported.outputs}
    items = find_table(folder, "items")
    imported.join_repeated_rows()
    place_fields(imported, has_all_arms=not others, can_extend=not items or items.suffix == ".jsonl")
    changes = {arm: _compare(runs.get(arm, []), imported, arm) for arm in sorted(imported.outputs)}
    rewritten = [arm for arm, change in changes.items() if change is Change.TEXTS]
    files = plan_items(folder, imported) | plan_labels(project, dataset_id, imported, rewritten)
    with suppress(InputError):  # labels that were written by hand are for the texts that are there now
        record_rated_texts(project, dataset_id)
    for path, content in files.items():
        if content is not None:
            write_atomically(path, content)
    for path in (path for path, content in files.items() if content is None):
        path.unlink()
    current = {
        arm: _write_run(project, dataset_id, arm, imported, runs.get(arm, []))
        if change in (Change.DETAILS, Change.TEXTS)
        else find_latest(runs[arm]).folder
        for arm, change in changes.items()
    }
    if labelled := list_labelled_arms(imported):
        record_rated_texts(project, dataset_id, [current[arm].name for arm in labelled & current.keys()])
    return Written([path for path, content in files.items() if content is not None], changes, current, others)


def _check_joins(folder: Path, imported: Imported, stored_arms: Collection[str]) -> None:
    item_ids = imported.items.keys() | imported.stored.keys()
    if not item_ids and not imported.outputs:
        raise InputError("The files hold no items and no outputs. Check that the export includes its samples.")
    for arm, tries in imported.outputs.items():
        item_id, most = Counter(item_id for item_id, _ in tries).most_common(1)[0]
        if most > limits.SAMPLES:
            raise InputError(
                f"The arm {arm!r} has {most:,} tries of the item {item_id!r}, over the limit of {limits.SAMPLES:,}. "
                "Import fewer."
            )
        check({"dataset_id": folder.name, "arm": arm, **imported.runs[arm]}, "run", "The import")
        if all(output.text is None for output in tries.values()):
            raise InputError(
                f"The arm {arm!r} has no output at all. Check the file, and which column holds the outputs."
            )
        if unknown := sorted({item_id for item_id, _ in tries} - item_ids):
            raise InputError(
                f"The arm {arm!r} has outputs for the items {name_some(unknown)}, whose source is neither here nor "
                f"in {folder}. Give --source-column, or the file of questions too."
            )
    labelled_items = {label[0] or "" for label in (*imported.ratings, *imported.preferences)}
    for what, unknown in (
        ("items", sorted(labelled_items - item_ids)),
        ("arms", sorted(list_labelled_arms(imported) - {*imported.outputs, *stored_arms})),
    ):
        if unknown:
            raise InputError(
                f"The labels name the {what} {name_some(unknown)}, which are neither here nor in {folder}. "
                "Import their outputs too, or remove those labels."
            )


def _compare(runs: list[Run], imported: Imported, arm: str) -> Change:
    if not runs:
        return Change.TEXTS
    try:
        stored, failed = read_tries(latest := find_latest(runs))
    except InputError:  # runs that cannot be ordered or read: the new one settles it
        return Change.TEXTS
    tries = imported.outputs[arm]
    groups = group_tries(tries)
    repeats = len(groups) < len(tries)
    texts = {(item_id, output.sample): output.text for item_id, outputs in stored.items() for output in outputs}
    if texts != {
        (key, sample if repeats else None): t.text for (key, sample), t in tries.items() if t.text is not None
    }:
        firsts = {(key, None): group[0][1] for key, group in groups.items() if group[0][1].text is not None}
        may_stay = not latest.imported_from and not imported.options.replace
        is_short = may_stay and any(first.short is not None for first in firsts.values())
        short = {key: first.text if first.short is None else first.short for key, first in firsts.items()}
        return Change.SHORTER if is_short and texts == short else Change.TEXTS
    given = [row for row in _list_rows(tries) if row.pop("output", "") is not None]
    held = [{"item_id": key, **output.fields} for key in groups for output in stored.get(key, ())]
    described = all(getattr(latest, key) == value for key, value in imported.runs[arm].items())
    fails_alike = stored.keys().isdisjoint(failed ^ {key for (key, _), t in tries.items() if t.text is None})
    return Change.NONE if described and fails_alike and given == held else Change.DETAILS


def _list_rows(tries: Tries) -> Iterator[Document]:
    """A missing output has a row only if that has more to say, such as the error."""
    numbered = {sample for _, sample in tries} not in ({None}, {"1"})
    ordered = (((key, s), t) for key, group in group_tries(tries).items() for s, t in group) if numbered else None
    for (item_id, sample), output in ordered or tries.items():
        row: Document = {"item_id": item_id, "sample": sample} if numbered else {"item_id": item_id}
        if output.messages is None:
            row["output"] = output.text
        else:
            row["messages"] = output.messages
        if output.text is not None or output.fields or numbered:
            yield row | output.fields if output.fields else row


def _write_run(project: Project, dataset_id: str, arm: str, imported: Imported, earlier: list[Run]) -> Path:
    now, supersedes = datetime.now(UTC), [run.run_id for run in earlier]
    name = f"{dataset_id}-{slug(arm)}-{now:%Y%m%d}-{hash_value([arm, now.isoformat(), supersedes], 6)}"
    origins = {output.path for output in imported.outputs[arm].values()}
    described = {"dataset_id": dataset_id, "arm": arm, **imported.runs[arm], "created_at": now.isoformat()}
    described["imported_from"] = name_some(sorted(path.name for path in origins))
    staging = project.data / "runs" / f".{name}.tmp"  # hidden until it is whole
    try:
        write_atomically(staging / "run.yaml", dump_yaml(described | ({"supersedes": supersedes} if earlier else {})))
        write_atomically(staging / "outputs.jsonl", dump_lines(_list_rows(imported.outputs[arm])))
        return staging.rename(staging.with_name(name))
    finally:
        shutil.rmtree(staging, ignore_errors=True)
