"""What the gate needs that is slow to work out. It is kept under .rejudge/ with a hash of all that it came from."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from hashlib import file_digest
from pathlib import Path
from typing import Any

from rejudge.errors import InputError, StoreError
from rejudge.files import dump_json, write_atomically
from rejudge.gate.agreement import Agreement
from rejudge.gate.runs import FORMAT, ValidationRun
from rejudge.hashing import hash_value
from rejudge.inputs.documents import Document
from rejudge.inputs.folders import describe_unreadable, list_folder
from rejudge.inputs.project import Project
from rejudge.inputs.runs import load_runs
from rejudge.inputs.scorer import JudgeScorer
from rejudge.plan.sheets.validation import validates_on_sheets
from rejudge.plan.validation import LabelLoader, load_labels_for_judges, require_validation


def hash_labelled_set(project: Project, scorer: JudgeScorer) -> str:
    """The digest of the labels and texts that the gate reads. Parsing them is far slower than hashing their files."""
    validation, audit = require_validation(scorer), project.audit(scorer.scorer_id)
    folders = [
        project.dataset(validation.dataset_id),
        *(run.folder for runs in load_runs(project, validation.dataset_id).values() for run in runs),
        *([audit, audit / "ratings"] if validates_on_sheets(project, scorer) else ()),
    ]
    files = [
        [folder.name, path.name, _hash_file(path)]
        for folder in folders
        for path in list_folder(folder)
        if path.is_file()
    ]
    key = hash_value(
        [files, scorer.mode, scorer.task.describe(), scorer.dataset_id, scorer.arms_match, validation.holdout]
    )
    return str(
        _remember(project, f"labels-{scorer.scorer_id}", key, lambda: load_labels_for_judges(project, scorer).digest)
    )


def complete_run(project: Project, run: ValidationRun) -> ValidationRun:
    """A run of format 1 lacks figures that the gate reads. Its verdicts give them."""

    def measure() -> Document:
        from rejudge.gate.measuring import recompute  # every build imports this module, and hardly any gets here

        try:
            again = recompute(LabelLoader(project), run)
        except StoreError as error:
            raise InputError(f"its run has to be measured again, but {error}") from None
        if again is None:
            raise InputError("its run has to be measured again, but its labels no longer fit it.")
        return again.agreement.describe()

    if run.format == FORMAT:
        return run
    return replace(run, agreement=Agreement.read(_remember(project, f"run-{run.run_id}", str(FORMAT), measure)))


def _hash_file(path: Path) -> str:
    try:
        with path.open("rb") as handle:
            return file_digest(handle, "sha256").hexdigest()
    except OSError as error:
        raise describe_unreadable(path, error) from None


def _remember(project: Project, name: str, key: str, work_out: Callable[[], object]) -> Any:
    path = project.scratch / "gate" / f"{name}.json"
    with suppress(OSError, ValueError, LookupError, TypeError):  # it only saves work, so a bad file is as none
        return json.loads(path.read_bytes())[key]
    value = work_out()
    with suppress(OSError):  # a project that cannot be written to can still be checked
        write_atomically(path, dump_json({key: value}))
    return value
