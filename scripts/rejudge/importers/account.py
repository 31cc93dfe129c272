"""Telling the user what an import did: what went where, what is amiss in each arm, and what a judge will see."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from textwrap import indent

from rejudge.display import format_count
from rejudge.errors import name_some
from rejudge.importers.imported import Imported, Tries
from rejudge.importers.writer import Change, Written
from rejudge.inputs.runs import name_try
from rejudge.inputs.thinking import holds_thinking

_TEXT_SHOWN = 20_000  # characters of a source or an output
_FIELD_SHOWN = 600


def describe_import(folder: Path, imported: Imported, written: Written) -> Iterator[str]:
    item_ids = imported.items.keys() | imported.stored.keys()
    for note, concerned in imported.notes.items():
        yield f"{note}: item_id {name_some(concerned, 5)}." if concerned else note
    yield from _describe_fields(imported)
    yield f"{folder}: {format_count(len(item_ids), 'item')}"
    if unasked := [item_id for item_id, item in imported.items.items() if not item.source.strip()]:
        yield f"  A judge will see no question where the source is empty: item_id {name_some(unasked, 5)}."
    yield from (f"wrote {path}" for path in written.files)
    for arm, change in written.changes.items():
        tries = imported.outputs[arm]
        if change is Change.SHORTER:
            yield (
                f"unchanged: {arm}. Its current run holds a shorter reading of these outputs (first tries, last "
                "answers or marked cells), and stays so that nothing is bought again. To replace it, give --replace."
            )
            continue
        if change is Change.NONE:
            yield f"unchanged: {arm} (its current run has these outputs)"
        else:
            yield f"wrote {written.runs[arm]}: {arm}, {_count_outputs(tries)}"
        yield from _flag_outputs(arm, tries, item_ids)
    yield from _describe_others(imported, written)
    if new := [arm for arm, change in written.changes.items() if change in (Change.DETAILS, Change.TEXTS)]:
        yield from _show_item(imported, new[0])


def _quote(names: Iterable[str]) -> str:
    return name_some((f"`{name}`" for name in dict.fromkeys(names)), 60)


def _describe_fields(imported: Imported) -> Iterator[str]:
    items = imported.items.values()
    parts = [part for part in ("references", "group", "tags") if any(getattr(item, part) for item in items)]
    if of_items := _quote([*parts, *(name for item in items for name in item.fields)]):
        yield f"Kept with each item: {of_items}."
    if of_outputs := _quote(name for output in imported.list_tries() for name in output.fields or ()):
        yield f"Kept with each output: {of_outputs}."
    if imported.ratings:
        yield f"Kept as labels: {len(imported.ratings):,} ratings of {_quote(r.dimension for r in imported.ratings)}."
    if imported.preferences:
        yield f"Kept as labels: {len(imported.preferences):,} preferences."


def _count_outputs(tries: Tries) -> str:
    present = [item_id for (item_id, _), output in tries.items() if output.text is not None]
    items = len(set(present))
    several = f" (samples of {format_count(items, 'item')})" if items < len(present) else ""
    return f"{format_count(len(present), 'output')}{several}"


def _flag_outputs(arm: str, tries: Tries, item_ids: set[str]) -> Iterator[str]:
    """Each of these can sway a ranking. They are named as the flags that results give the arm."""
    texts = [(item_id, output.text) for (item_id, _), output in tries.items() if output.text is not None]
    answered = {item_id for item_id, _ in texts}

    def count(flag: str, found: list[str], total: int, what: str) -> str:
        return f"  {flag}: {arm} has {len(found):,} of {total:,} {what} (item_id {name_some(dict.fromkeys(found), 5)})."

    if blank := [item_id for item_id, text in texts if not text or text.isspace()]:
        yield count("blank_outputs", blank, len(texts), "outputs blank") + " They are judged as they are."
    if thinking := [item_id for item_id, text in texts if holds_thinking(text)]:
        yield (
            count("thinking", thinking, len(texts), "outputs with a thinking block")
            + " A judge would read it as part of the answer. To remove it, import again with --strip-thinking."
        )
    if gap := sorted(item_ids - answered):
        yield (
            count("missing_outputs", gap, len(item_ids), "items with no output")
            + " Add them, or give the scorer `missing: skip_item`, which leaves these items out for every arm."
        )
    if failed := [item_id for (item_id, _), output in tries.items() if output.text is None and item_id in answered]:
        yield (
            count("missing_outputs", failed, len(tries), "tries with no output")
            + " Those items count as missing. To have a failed try judged, give it an empty output."
        )


def _describe_others(imported: Imported, written: Written) -> Iterator[str]:
    if written.others and imported.items.keys() - imported.stored.keys():
        yield f"The arms {name_some(written.others)} have no outputs yet for the new items."
    older = [arm for arm, runs in written.others.items() if not any(run.imported_from for run in runs)]
    if older and any(output.short not in (None, output.text) for output in imported.list_tries()):
        yield (
            f"The arms {name_some(older)} may hold a shorter reading of such files, such as last answers alone. "
            "To compare like with like, import their files again with --replace."
        )


def _show_item(imported: Imported, arm: str) -> Iterator[str]:
    """Of the first few, the shortest that has an answer."""
    answered = ((key, output) for key, output in imported.outputs[arm].items() if output.text)
    if not (candidates := list(islice(answered, 50))):
        return
    (item_id, sample), output = min(candidates, key=lambda entry: len(entry[1].text or ""))
    item = imported.items.get(item_id) or imported.stored[item_id]
    sample = sample if sum(key == item_id for key, _ in imported.outputs[arm]) > 1 else None
    yield f"\nThe item {item_id!r}, as a judge will see it:"
    yield from _show({"source": item.source, f"output of {name_try(arm, sample)}": output.text}, _TEXT_SHOWN)
    fields = ({"references": item.references} if item.references else {}) | {**item.fields, **(output.fields or {})}
    fields.pop("messages", None)
    if fields:
        yield "A judge sees these only where the scorer asks for them, under `task.shows` or as a checklist's criteria:"
        yield from _show(fields, _FIELD_SHOWN)


def _show(cells: Mapping[str, object], limit: int) -> Iterator[str]:
    for name, cell in cells.items():
        text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
        text = text if len(text) <= limit else f"{text[:limit]} ... ({len(text) - limit:,} more characters)"
        yield f"  {name}:\n{indent(text, '    ')}" if "\n" in text else f"  {name}: {text}"
