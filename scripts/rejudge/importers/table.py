"""Any table: long, with a row per output, or wide, with a column per arm."""

from collections.abc import Iterator
from pathlib import Path

from rejudge.importers.imported import Imported, Options, name_by_content
from rejudge.inputs.dataset import Item, read_tags
from rejudge.inputs.tables import Row, fold, read_table

# The names under which a column is found without being named, the likeliest first.
ROLES = {
    "id": ("item_id", "id", "uid", "question_id", "sample_id"),
    "source": ("source", "input", "prompt", "question", "instruction"),
    "output": ("output", "response", "completion", "prediction"),
    "arm": ("arm", "system", "model"),
    "references": ("references", "reference", "target"),
    "group": ("group",),
    "tags": ("tags",),
    "rater": ("rater",),
}


def open_table(path: Path, options: Options) -> Iterator[Row]:
    anchors = [*options.columns.values(), *(options.arm_columns or ())][:1] or ["|".join(ROLES["id"] + ROLES["source"])]
    return read_table(path, anchors)


def read_rows(rows: Iterator[Row], options: Options, imported: Imported) -> None:
    layouts: dict[tuple[str, ...], tuple[dict[str, str], list[str]]] = {}
    for row in rows:
        if (header := tuple(row.cells)) not in layouts:
            layouts[header] = _map_columns(row, options, first=not layouts)
            mapped = ", ".join(f"{role} from `{name}`" for role, name in layouts[header][0].items())
            imported.notes.setdefault(f"Columns of {row.path.name}: {mapped}." if len(layouts) == 1 else "")
        columns, arm_columns = layouts[header]
        item_id = _add_item(row, columns, imported)
        for column in arm_columns:
            imported.add_output(row, column.strip(), item_id, row.get(column))
        if "output" in columns and not arm_columns:
            arm = options.arm or (row.name(columns["arm"]) if "arm" in columns else row.path.stem)
            if "arm" in columns and fold(columns["arm"]) == "model":
                imported.runs[arm]["model"] = row.name(columns["arm"])
            imported.add_output(row, arm, item_id, row.get(columns["output"]), may_repeat=bool(options.rating_columns))
            _add_ratings(
                row, options, imported, (item_id, arm), row.name(columns["rater"]) if "rater" in columns else "rater"
            )


def _map_columns(row: Row, options: Options, first: bool) -> tuple[dict[str, str], list[str]]:
    """In JSON, rows after the first may lack a column; their cell is then missing."""
    written = {fold(name): name for name in row.cells}
    known = ", ".join(f"`{name}`" for name in list(row.cells)[:30])
    for name in (*options.columns.values(), *(options.arm_columns or ()), *options.rating_columns) if first else ():
        if fold(name) not in written:
            row.refuse(f"there is no column `{name}`. The columns are: {known}.")
    taken = {fold(name) for name in (*options.columns.values(), *(options.arm_columns or ()))}
    is_wide = options.arm_columns is not None
    guessed = {
        role: found[0]
        for role, names in ROLES.items()
        if (found := [written[name] for name in names if name in written and name not in taken])
        and not (is_wide and role in ("output", "arm", "rater"))
    }
    columns = guessed | options.columns
    if not columns.keys() & {"id", "source"}:
        row.refuse(f"no column names the item. Give --id-column or --source-column. The columns are: {known}.")
    used = {fold(name) for name in columns.values()}
    others = [name for name in row.cells if fold(name) not in used]
    if first and not is_wide and "output" not in columns and (others or "arm" in columns or "source" not in columns):
        row.refuse(
            f"no column holds outputs. Give --output-column or, for a column per arm, --arm-columns. It has: {known}."
        )
    return columns, list(options.arm_columns or others) if is_wide else []


def _add_item(row: Row, columns: dict[str, str], imported: Imported) -> str:
    source = row.text(columns["source"]) if "source" in columns else None
    if "id" in columns:
        item_id = row.name(columns["id"])
    else:
        item_id = name_by_content(source or row.refuse(f"`{columns['source']}` is empty. Fill it in."))
    known = imported.items.get(item_id)
    if source is not None and not (known and source in (known.source, "")):  # people write a source once, on top
        references = row.texts(columns["references"]) if "references" in columns else ()
        group = row.optional_name(columns["group"]) if "group" in columns else None
        imported.add_item(
            row, Item(item_id, source, references, group, read_tags(row, columns["tags"]) if "tags" in columns else ())
        )
    return item_id


def _add_ratings(row: Row, options: Options, imported: Imported, output: tuple[str, str], rater: str) -> None:
    for column in options.rating_columns:
        if (score := row.number(column)) is not None:
            if (rater, fold(column)) in imported.labels.ratings[output]:
                row.refuse(
                    f"`{column}` of this output is rated twice by {rater!r}. Give --rater-column, or keep one row."
                )
            imported.labels.ratings[output][rater, fold(column)] = score
