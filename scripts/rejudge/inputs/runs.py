"""Runs: the frozen outputs of one arm on one dataset."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import repeat
from pathlib import Path
from typing import Any

from rejudge.errors import InputError, name_some
from rejudge.inputs import limits
from rejudge.inputs.documents import check, read_yaml
from rejudge.inputs.families import find_family, normalise_family
from rejudge.inputs.folders import is_present, list_folder
from rejudge.inputs.messages import read_transcript
from rejudge.inputs.project import Project
from rejudge.inputs.tables import Row, read_table, require_table

OUTPUT_COLUMNS = frozenset(("item_id", "output"))
_NO_FIELDS: Mapping[str, Any] = {}


@dataclass(frozen=True)
class Run:
    folder: Path
    dataset_id: str
    arm: str
    model: str | None
    family: str | None
    created_at: datetime | None
    supersedes: tuple[str, ...]
    imported_from: str | None = None

    @property
    def run_id(self) -> str:
        return self.folder.name

    def is_of_family(self, family: str) -> bool:
        """By the declared family or, without one, by the model's name."""
        own = normalise_family(self.family) if self.family else self.model and find_family(self.model)
        return own == normalise_family(family)


@dataclass(frozen=True, slots=True)
class Output:
    text: str
    sample: str | None = None  # which try; None in a run that tries no item twice
    fields: Mapping[str, Any] = field(default_factory=dict, hash=False)  # every other column, as written
    where: str = field(default="", compare=False)  # the file and the row, for messages


def name_try(arm: str, sample: str | None) -> str:
    """The name under which one try of an arm is labelled. Stored labels are addressed by it."""
    return arm if sample is None else f"{arm} [try {sample}]"


def order_sample(sample: str | None) -> tuple[int, str]:
    """A sort key that puts try 2 before try 10."""
    return len(sample or ""), sample or ""


def list_run_folders(project: Project) -> list[Path]:
    """Folders that hold a file. Git leaves empty ones behind."""
    return [folder for folder in list_folder(project.data / "runs") if folder.is_dir() and list_folder(folder)]


def load_run(folder: Path) -> Run:
    path = folder / "run.yaml"
    if not is_present(path):
        raise InputError(f"{folder}: it has no run.yaml. Add one with `dataset_id` and `arm`.")
    document = check(read_yaml(path), "run", path)
    return Run(
        folder,
        document["dataset_id"],
        document["arm"].strip(),
        document.get("model"),
        document.get("family"),
        _parse_time(document["created_at"], path) if "created_at" in document else None,
        tuple(document.get("supersedes", ())),
        document.get("imported_from"),
    )


def load_runs(project: Project, dataset_id: str) -> dict[str, list[Run]]:
    """Every run of each arm of a dataset, arms in order of name."""
    runs = defaultdict(list)
    for run in map(load_run, list_run_folders(project)):
        if run.dataset_id == dataset_id:
            runs[run.arm].append(run)
        elif not project.dataset(run.dataset_id).is_dir() and project.dataset(dataset_id).is_dir():
            # Otherwise a slip in the id would drop the arm from the ranking without a word.
            raise InputError(
                f"{run.folder / 'run.yaml'}: there is no dataset `{run.dataset_id}`. "
                "Correct `dataset_id`, or move the run out of data/runs."
            )
    return dict(sorted(runs.items()))


def find_latest(runs: Sequence[Run]) -> Run:
    superseded = {run_id for run in runs for run_id in run.supersedes}
    rivals = [run for run in runs if run.run_id not in superseded] or list(runs)
    if len(rivals) > 1 and all(run.created_at for run in rivals):
        newest = max(run.created_at for run in rivals if run.created_at)
        rivals = [run for run in rivals if run.created_at == newest]
    if len(rivals) > 1:
        raise InputError(
            f"{name_some(run.folder / 'run.yaml' for run in rivals)}: these runs of the arm {rivals[0].arm!r} "
            "cannot be ordered. Give each a different `created_at`, or remove the old one."
        )
    return rivals[0]


def match_arms(arms: Iterable[str], pattern: str) -> list[str]:
    """An arm's own name matches itself, even where it would read as a glob."""
    names = list(arms)
    return [pattern] if pattern in names else [arm for arm in names if fnmatchcase(arm, pattern)]


def choose_runs(project: Project, dataset_id: str, patterns: Sequence[str], arms: Sequence[str]) -> list[Run]:
    """The latest run of each arm that matches every pattern and, if `arms` are given, is one of them."""
    runs = load_runs(project, dataset_id)
    known = name_some(runs, 40)
    if not runs:
        raise InputError(f"{project.data / 'runs'}: no run has `dataset_id: {dataset_id}`. See `rejudge import`.")
    named = {part.strip() for arm in arms for part in ([arm] if arm in runs else arm.split(","))}
    if unknown := sorted(named - runs.keys()):
        raise InputError(f"`arms`: {dataset_id} has no arm {name_some(map(repr, unknown))}. Its arms are: {known}.")
    chosen = [arm for arm in runs if not named or arm in named]
    for pattern in patterns:
        chosen = match_arms(chosen, pattern)
    if left_out := sorted(named - set(chosen)):
        raise InputError(f"`arms`: {name_some(left_out)} does not match {' and '.join(patterns)}. Change either.")
    if not chosen:
        raise InputError(f"No arm of {dataset_id} matches {' and '.join(patterns)}. Its arms are: {known}.")
    if len(chosen) > limits.ARMS:
        raise InputError(f"{dataset_id}: {len(chosen):,} arms are over the limit of {limits.ARMS}. Use `arms_match`.")
    return [find_latest(runs[arm]) for arm in chosen]


def load_samples(run: Run) -> dict[str, list[Output]]:
    """The tries that are scored.

    An item with a null try is missing as a whole. Judged on its other tries, an arm would gain by each failure.
    """
    samples, failed = read_tries(run)
    return {item_id: tries for item_id, tries in samples.items() if item_id not in failed} if failed else samples


def read_tries(run: Run) -> tuple[dict[str, list[Output]], set[str]]:
    """Each item's tries in order of `sample`, and the items that have a null one. An empty output is kept."""
    path = require_table(run.folder, "outputs")
    rows = list(read_table(path, ("item_id", "output|messages")))
    item_ids = [row.name("item_id") for row in rows]
    # Where no item stands twice, `sample` tells nothing apart, and may be a column that means something else.
    repeats = len(set(item_ids)) < len(rows)
    named = _order_tries(item_ids, rows) if repeats else zip(item_ids, repeat(None), rows)
    # Where `messages` stands beside `output`, it is a log of the request, and a row with it alone is a failed call.
    logs_requests = any(len(row.cells) > 2 and row.has("messages") and row.has("output") for row in rows)
    samples: dict[str, list[Output]] = {}
    origin, failed = f"{path}, ", set()
    for item_id, sample, row in named:
        if (text := row.text("output")) is None and not logs_requests and not row.has("output"):
            text = read_transcript(row)
        if text is None:
            failed.add(item_id)
        else:
            fields = _NO_FIELDS if row.cells.keys() == OUTPUT_COLUMNS else row.others(OUTPUT_COLUMNS)
            samples.setdefault(item_id, []).append(Output(text, sample, fields, origin + row.place))
    return samples, failed


def _order_tries(item_ids: Sequence[str], rows: Sequence[Row]) -> Iterator[tuple[str, str | None, Row]]:
    by_item = defaultdict(list)
    for item_id, row in zip(item_ids, rows, strict=True):
        by_item[item_id].append(row)
    return ((item_id, *named) for item_id, tries in by_item.items() for named in _name_samples(item_id, tries))


def _name_samples(item_id: str, tries: Sequence[Row]) -> list[tuple[str | None, Row]]:
    if len(tries) > limits.SAMPLES:
        tries[-1].refuse(f"item_id {item_id!r} has more than {limits.SAMPLES:,} tries, the limit. Keep fewer.")
    named: dict[str | None, Row] = {}
    for row in tries:
        if (first := named.setdefault(row.optional_name("sample"), row)) is not row:
            row.refuse(
                f"item_id {item_id!r} is a duplicate of {first.place}. Keep one of the two rows or, "
                "if they are separate tries, give each its own `sample`."
            )
    return sorted(named.items(), key=lambda entry: order_sample(entry[0]))


def _parse_time(text: str, path: Path) -> datetime:
    """Any spelling that can be read in one way only. A time without a zone is UTC."""
    try:
        readings = {datetime.fromisoformat(text.strip())}
    except ValueError:
        readings = _read_loose_time(text)
    if len(readings) != 1:
        cause = "is ambiguous or incomplete" if readings else "is not a date that can be read"
        raise InputError(f"{path}: `created_at` {text!r} {cause}. Write it as 2027-01-31 or 2027-01-31T09:30:00Z.")
    time = readings.pop()
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _read_loose_time(text: str) -> set[datetime]:
    import warnings

    from dateutil import parser

    day_first = [False] if re.match(r"\s*\d{4}\D", text) else [False, True]
    try:
        with warnings.catch_warnings(action="error"):  # an unknown zone is only a warning to dateutil
            return {
                parser.parse(text, dayfirst=order, default=filler)
                for order in day_first
                for filler in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            }
    except (ValueError, ArithmeticError, Warning):
        return set()
