"""Derived runs: a folder per arm with run.yaml and scores.jsonl, the same for judges and for code."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from math import isnan
from pathlib import Path

import numpy as np

from rejudge.errors import InputError
from rejudge.files import dump_lines, dump_yaml, name_folders, round_floats
from rejudge.inputs.documents import Document, read_yaml
from rejudge.inputs.runs import Run
from rejudge.inputs.tables import Row, read_table, refuse_repeat, require_table
from rejudge.score.judgements import Judgements
from rejudge.score.scoring import score_arms
from rejudge.score.table import CODE, UNVALIDATED, VALIDATED, Scores
from rejudge.stats.resampling import Floats

_PRIMARIES = ("judge_score", "judge_won", "score")


def render_runs(
    scores: Scores, runs: Sequence[Run], summary: Document, flags: Mapping[tuple[str, str], Collection[str]]
) -> dict[str, str]:
    """The files by path. `flags` are those of single scores, by item id and arm."""
    files = {}
    origin = {key: summary[key] for key in ("scorer_id", "set_id", "primary", "status")}
    by_arm = {run.arm: run for run in runs}
    for column, (arm, folder) in enumerate(name_folders(scores.arms).items()):
        run = by_arm[arm]
        derived = {"kind": "code" if scores.status == CODE else "judge", **origin, "source_run_id": run.run_id}
        described = {"dataset_id": run.dataset_id, "arm": run.arm, "model": run.model, "family": run.family}
        described = {key: value for key, value in described.items() if value}
        files[f"{folder}/run.yaml"] = dump_yaml(
            {**described, "derived": derived | {"flags": summary["arms"][run.arm]["flags"]}}
        )
        files[f"{folder}/scores.jsonl"] = dump_lines(_list_rows(scores, column, flags))
    return files


def _list_rows(scores: Scores, arm: int, flags: Mapping[tuple[str, str], Collection[str]]) -> Iterator[Document]:
    def take(table: Floats) -> list[float | None]:
        rounded = {value: round_floats(value) for value in np.unique(table[:, arm]).tolist()}
        return [rounded.get(value) for value in table[:, arm].tolist()]

    values, observed = take(scores.values), None if scores.observed is None else take(scores.observed)
    parts = {"by_judge": scores.by_judge, "by_dimension": scores.by_dimension}
    columns = {key: {name: take(table) for name, table in part.items()} for key, part in parts.items() if part}
    for row, item_id in enumerate(scores.item_ids):
        if values[row] is not None:
            extras = {
                "group": scores.group_names[row],
                "tags": scores.tags[row],
                "flags": sorted({*flags.get((item_id, scores.arms[arm]), ())}),
            }
            yield {
                "item_id": item_id,
                scores.primary: (observed or values)[row],
                **({"adjusted": values[row]} if observed else {}),
                **{key: {name: column[row] for name, column in part.items()} for key, part in columns.items()},
                "length": int(scores.lengths[row, arm]),
                **{key: value for key, value in extras.items() if value},
                "status": scores.status,
            }


def read_runs(folder: Path) -> Scores:
    """From the folder's judgement table. Runs gathered by hand have none that fits, and are read row by row."""
    runs: dict[str, Path] = {}
    statuses = set()
    for path in sorted(folder.glob("*/run.yaml")):
        run = read_yaml(path)
        if not (isinstance(run.get("arm"), str) and isinstance(run.get("derived"), dict)) or run["arm"] in runs:
            raise InputError(f"{path}: a derived run needs `derived` and an `arm` of its own. Build the results again.")
        runs[run["arm"]] = path.parent
        statuses.add(str(run["derived"].get("status")))
    status = next((known for known in (VALIDATED, CODE) if statuses == {known}), UNVALIDATED)
    if (table := folder / "judgements.parquet").is_file() and (judgements := Judgements.load(table)).arms == sorted(
        runs
    ):
        return score_arms(judgements, status)
    rows: dict[str, dict[str, Row]] = {arm: {} for arm in sorted(runs)}
    for arm, by_item in rows.items():
        seen: dict[str, str] = {}
        for row in read_table(require_table(runs[arm], "scores"), ("item_id",)):
            refuse_repeat(seen, item_id := row.name("item_id"), row, f"item_id {item_id!r}")
            by_item[item_id] = row
    if not (first := next((row for arm in rows.values() for row in arm.values()), None)):
        raise InputError(f"{folder}: it holds no derived runs. Build them with `snakemake judged_runs --cores 8`.")
    primary = next((name for name in _PRIMARIES if name in first.cells), _PRIMARIES[0])
    return _tabulate(rows, primary, status)


def _tabulate(rows: Mapping[str, Mapping[str, Row]], primary: str, status: str) -> Scores:
    items = dict(sorted({item_id: row for arm in rows.values() for item_id, row in arm.items()}.items()))
    index = {item_id: n for n, item_id in enumerate(items)}
    tables: defaultdict[tuple[str, str], Floats] = defaultdict(lambda: np.full((len(items), len(rows)), np.nan))
    for arm, by_item in enumerate(rows.values()):
        for item_id, row in by_item.items():
            if primary not in row.cells:
                row.refuse(f"it has no `{primary}`, as other rows do. Keep one scorer's runs in a folder.")
            try:
                cells = [(("", key), row.cells.get(key)) for key in (primary, "adjusted", "length")]
                cells += [((p, k), v) for p in ("by_judge", "by_dimension") for k, v in row.cells.get(p, {}).items()]
                for key, cell in cells:
                    if cell is not None and not isnan(cell := float(cell)):
                        tables[key][index[item_id], arm] = cell
            except (ValueError, TypeError, AttributeError):
                row.refuse("a score is not a number. Build the results again.")
    adjusted = tables.get(("", "adjusted"))
    return Scores(
        primary,
        status,
        list(rows),
        list(items),
        [row.optional_name("group") for row in items.values()],
        [row.texts("tags") for row in items.values()],
        tables["", "length"],
        tables["", primary] if adjusted is None else adjusted,
        None if adjusted is None else tables["", primary],
        {name: table for (part, name), table in tables.items() if part == "by_judge"},
        {name: table for (part, name), table in tables.items() if part == "by_dimension"},
        offsets=None if adjusted is None else _guess_offsets(adjusted, tables["", primary]),
    )


def _guess_offsets(adjusted: Floats, observed: Floats) -> Floats:
    """Rows do not say who met whom, so each item on which an arm played counts alike."""
    leads = np.nan_to_num(observed - 0.5) / (~np.isnan(observed)).mean(0) - adjusted
    return np.asarray(leads - leads.mean(0))
