"""Reading filled sheets into labels."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rejudge.audit.sample import Entry, list_entries, order_items
from rejudge.errors import InputError
from rejudge.hashing import hash_value
from rejudge.inputs.labels import Labels
from rejudge.inputs.tables import read_table
from rejudge.modes.base import Mode
from rejudge.plan.passes import Pass
from rejudge.stats.resampling import Floats

Sheets = dict[str, dict[str, Floats]]  # rater -> token -> what was given, NaN where nothing


@dataclass
class Audit:
    labels: Labels = field(default_factory=lambda: Labels("people"))
    unasked: dict[int, set[int]] = field(default_factory=dict)  # by item in the sample's order: arms on no sheet
    items: list[int] = field(default_factory=list)  # with any rating, in the sample's order
    ratings: int = 0
    outdated: int = 0  # ratings of texts or a task that have changed


def read_sheets(folder: Path, mode: Mode) -> Sheets:
    sheets: Sheets = {}
    for path in sorted((folder / "ratings").glob("[!.~]*")):  # Excel keeps a ~$ file beside an open one
        if path.stem in sheets:
            raise InputError(f"{path}: another file has the rater's name `{path.stem}` too. Keep one.")
        sheets[path.stem] = read_filled(path, mode)
    return sheets


def read_filled(path: Path, mode: Mode) -> dict[str, Floats]:
    given: dict[str, Floats] = {}
    has_columns = False
    for row in read_table(path, ("token",)):
        has_columns |= any(row.get(name) is not None for name in mode.lay_out_sheet())
        values = mode.read_sheet(row)
        if np.isnan(values).all() and not row.optional_name("token"):
            continue
        earlier = given.setdefault(token := row.name("token").casefold(), values)
        if (np.abs(earlier - values) > 0).any():
            row.refuse(f"the token {token} stands above with another rating. Keep one of the two rows.")
        given[token] = np.fmax(earlier, values)
    if given and not has_columns:
        raise InputError(
            f"{path}: it has none of the columns {', '.join(mode.lay_out_sheet())}. "
            "Rename them or, if it was rated for another task, move it out of this folder."
        )
    return given


def hash_sheets(sheets: Sheets) -> str:
    return hash_value(
        {rater: {token: str(v.tolist()) for token, v in given.items()} for rater, given in sheets.items()}
    )


def attach_ratings(plan: Pass, sheets: Sheets) -> Audit:
    audit = Audit()
    tokens = {token for given in sheets.values() for token in given}
    found: set[str] = set()
    for item in order_items(plan):
        entries = list(list_entries(plan, item))
        before = audit.ratings
        for rater, given in sheets.items():
            _attach_item(plan, audit, rater, [(entry, given.get(entry.token)) for entry in entries])
        if audit.ratings > before:
            audit.items.append(item)
        audit.unasked[item] = {arm for e in entries if e.token not in tokens for row in e.seats for arm in row}
        found.update(entry.token for entry in entries if entry.token in tokens)
        if len(found) == len(tokens):
            break
    audit.outdated = sum(not np.isnan(v).all() for given in sheets.values() for t, v in given.items() if t not in found)
    if not audit.outdated:  # then an item without ratings was passed over, not changed
        audit.unasked = {item: audit.unasked[item] for item in audit.items}
    return audit


def _attach_item(plan: Pass, audit: Audit, rater: str, rows: list[tuple[Entry, Floats | None]]) -> None:
    rated = [(entry, values) for entry, values in rows if values is not None and not np.isnan(values).all()]
    if rated:
        names, item_id = plan.judging_set.arms, plan.judging_set.items[rated[0][0].item].item_id
        seated = [([names[arm] for arm in row], values) for entry, values in rated for row in entry.seats]
        plan.mode.add_labels(audit.labels, item_id, rater, seated, names)
        audit.ratings += len(rated)
