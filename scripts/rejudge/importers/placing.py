"""Whether a field belongs to the item or to each output."""

import re
from collections import defaultdict
from dataclasses import replace

from rejudge.importers.columns import ABSENT
from rejudge.importers.imported import Imported, Try

# One arm agrees with itself. Put with the item, its passages would be shown for a later arm that retrieved none.
_OF_AN_ARM = re.compile(
    "context|passage|retriev|chunk|doc|citation|sources|tool|trace|think|reason|system_prompt"
    "|score|reward|correct|success|latency|cost|token|usage|error",
    re.IGNORECASE,
)


def place_fields(imported: Imported, *, has_all_arms: bool, can_extend: bool) -> None:
    """Move each field that all outputs of an item agree on to the item. A field moves for all items or for none.

    Without `has_all_arms` the dataset has arms that are not in this import, and which may not agree.
    `can_extend` is whether stored items can take more fields.
    """
    names = {name: None for output in imported.list_tries() for name in output.fields or ()}
    if not (candidates := [name for name in names if name not in imported.own_fields]):
        return
    by_item: defaultdict[str, list[Try]] = defaultdict(list)
    for tries in imported.outputs.values():
        for (item_id, _), output in tries.items():
            by_item[item_id].append(output)
    items = {item_id: imported.items.get(item_id) or imported.stored[item_id] for item_id in by_item}
    of_items = {name for item in (*items.values(), *imported.stored.values()) for name in item.fields}
    added: defaultdict[str, dict[str, object]] = defaultdict(dict)
    for name in candidates:
        if name not in of_items and not (has_all_arms and (len(imported.outputs) > 1 or not _OF_AN_ARM.search(name))):
            continue
        if (shared := _find_shared(name, by_item)) is None:
            continue
        new = {key: value for key, value in shared.items() if items[key].fields.get(name, ABSENT) != value}
        may_change = has_all_arms and can_extend
        if any(name in items[key].fields or (key in imported.stored and not may_change) for key in new):
            continue
        for item_id, value in new.items():
            added[item_id][name] = value
        for output in imported.list_tries():
            (output.fields or {}).pop(name, None)
    for item_id, fields in added.items():
        imported.items[item_id] = replace(items[item_id], fields={**items[item_id].fields, **fields})


def _find_shared(name: str, by_item: dict[str, list[Try]]) -> dict[str, object] | None:
    """Each item's value, or None if the outputs of some item differ. A missing output need not have the field."""
    shared = {}
    for item_id, outputs in by_item.items():
        cells = (((output.fields or {}).get(name, ABSENT), output.text) for output in outputs)
        values = [cell for cell, text in cells if text is not None or cell is not ABSENT]
        if any(value != values[0] for value in values):
            return None
        if values and values[0] is not ABSENT:
            shared[item_id] = values[0]
    return shared
