"""Which column of a table plays which role."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rejudge.importers.imported import Options
from rejudge.inputs.tables import Row, fold

ABSENT: Any = object()

# The names under which a column is found without being named, the likeliest first.
ROLES = {
    "id": ("item_id", "id", "uid", "question_id", "sample_id", "query_id", "conversation_id"),
    "source": ("source", "input", "prompt", "question", "instruction", "query", "user_input"),
    "output": ("output", "response", "completion", "prediction", "actual_output", "model_output", "generated_answer"),
    "messages": ("messages", "conversation", "conversations", "trajectory", "transcript"),
    "arm": ("arm", "system", "model"),
    "sample": ("sample", "trial", "epoch", "repeat", "try", "attempt"),
    "references": (
        *("references", "reference", "target", "ground_truth", "ground_truths", "gt_answer", "expected_output"),
        *("reference_answer", "gold_answer", "gold_answers", "answers"),
    ),
    "criteria": ("criteria",),
    "group": ("group",),
    "tags": ("tags",),
    "rater": ("rater",),
}
PROMPTFOO_COLUMN = re.compile(r"\[[^\]]+\] ")  # "[provider] prompt"
_ITEM_FILE = re.compile(r"(.*[_.-])?(items|questions?|tasks)", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Columns by their names as written."""

    columns: Mapping[str, str]  # by role; `instruction` goes in front of the source
    arms: tuple[str, ...]  # of a wide table
    fields: tuple[str, ...]
    has_outputs: bool


def list_anchors(options: Options) -> list[str]:
    """The column by which a header is known: the first that the user named, or else any that names an item."""
    if not (named := [*options.columns.values(), *(options.arm_columns or ())]):
        return ["|".join(ROLES["id"] + ROLES["source"] + ROLES["messages"])]
    return ["|".join(dict.fromkeys([named[0], named[0].partition(".")[0] or named[0]]))]


def list_named(options: Options) -> list[str]:
    return [*options.columns.values(), *(options.arm_columns or ()), *options.rating_columns, *options.fields.values()]


def map_columns(row: Row, options: Options, has_outputs: bool | None) -> Layout:
    """`has_outputs` is None for a file's first row. In JSON, later rows may lack a column: their cell is missing."""
    written = {fold(name): name for name in row.cells}
    known = ", ".join(f"`{name}`" for name in list(row.cells)[:30])
    for name in list_named(options) if has_outputs is None else ():
        if fold(name) not in written:
            row.refuse(f"there is no column `{name}`. The columns are: {known}.")
    arms = options.arm_columns
    if arms is None and "output" not in options.columns and not written.keys() & set(ROLES["output"]):
        arms = tuple(filter(PROMPTFOO_COLUMN.match, row.cells)) or None
    columns = _guess_roles(row, written, options, arms)
    if not columns.keys() & {"id", "source", "messages"}:
        row.refuse(f"no column names the item. Give --id-column or --source-column. The columns are: {known}.")
    used = {fold(name) for name in (*columns.values(), *(arms or ()), *options.fields.values())}
    others = tuple(name for name in row.cells if fold(name) not in used)
    if arms is not None:
        return Layout(columns, arms, others, True) if arms else Layout(columns, others, (), True)
    if has_outputs is None:
        is_items = options.items_only or ("arm" not in columns and bool(_ITEM_FILE.fullmatch(row.path.stem)))
        has_outputs = "output" in columns or ("messages" in columns and not is_items)
        is_plain = not others and "arm" not in columns and "source" in columns
        if not has_outputs and not is_items and not is_plain:
            row.refuse(
                "no column holds outputs. Give --output-column, --arm-columns for a column per arm, "
                f"or --items-only for a file of questions. It has: {known}."
            )
    if "rater" in columns and not options.rating_columns:
        others += (columns.pop("rater"),)
    return Layout(columns, (), others, has_outputs)


def _guess_roles(
    row: Row, written: Mapping[str, str], options: Options, arms: tuple[str, ...] | None
) -> dict[str, str]:
    taken = {fold(name) for name in (*list_named(options), *(arms or ()))}
    free = {name: column for name, column in written.items() if name not in taken}
    unfit = ("output", "arm", "rater") if arms is not None or options.items_only else ()
    guessed = {
        role: found[0]
        for role, names in ROLES.items()
        if role not in unfit and (found := [free[name] for name in names if name in free])
    }
    if "arm" in guessed and fold(guessed["arm"]) == "system" and "model" in free and "messages" in guessed:
        guessed["arm"] = free["model"]  # in Anthropic's requests, `system` is a prompt
    columns = guessed | {role: written.get(fold(name), name) for role, name in options.columns.items()}
    if "source" not in options.columns and fold(columns.get("source", "")) == "input" and "instruction" in free:
        columns["instruction"] = free["instruction"]
    if "answer" in free and arms is None:
        # Beside outputs it is the gold answer. Alone it may be either, and gold answers must not be ranked as an arm.
        if columns.keys() & {"output", "messages"} or options.items_only or _ITEM_FILE.fullmatch(row.path.stem):
            columns.setdefault("references", free["answer"])
        elif options.arm or columns.keys() & {"arm", "references"}:
            columns["output"] = free["answer"]
    if "messages" in columns and "source" in columns and ("output" in columns or arms is not None):
        del columns["messages"]
    return columns


def lift_paths(row: Row, paths: list[str]) -> Row:
    """Make each dotted path a column of its own. What else the nested objects hold stays where it is."""
    cells = row.cells
    for path in paths:
        if not row.has(path):
            head = path.partition(".")[0].partition("[")[0]
            if isinstance(cells.get(head), str):
                cells = cells | {head: row.parsed(head)}
            found, rest = take_path(cells, path)
            cells = cells if found is ABSENT else rest | {path: found}
    return Row(row.path, row.place, cells)


def take_path(record: dict[str, Any], path: str) -> tuple[Any, dict[str, Any]]:
    """The value at `a.b.0.c` or `a.b[0].c`, or ABSENT; and a copy of the record without it."""
    return _take(record, [path] if path in record else re.split(r"\]?\.|\[", path.removesuffix("]")))


def _take(value: Any, steps: list[str]) -> tuple[Any, Any]:
    step: Any = steps[0]
    if isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step) and -len(value) <= int(step) < len(value):
        step = int(step)
    elif not isinstance(value, dict) or step not in value:
        return ABSENT, value
    found, inner = _take(value[step], steps[1:]) if steps[1:] else (value[step], None)
    if found is ABSENT:
        return ABSENT, value
    rest = value.copy()
    if inner or isinstance(value, list):  # a list keeps its length, so that other paths still count right
        rest[step] = inner
    else:
        del rest[step]
    return found, rest
