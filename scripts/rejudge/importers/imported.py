"""What every importer fills: items, outputs and labels, joined by id."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from rejudge.hashing import hash_value
from rejudge.inputs import limits
from rejudge.inputs.dataset import Item
from rejudge.inputs.documents import Document
from rejudge.inputs.labels import Labels
from rejudge.inputs.tables import Row


@dataclass(frozen=True)
class Options:
    arm: str | None = None  # replaces the name of a file's only arm
    columns: dict[str, str] = field(default_factory=dict)  # by role: id, source, output, arm, references, ...
    arm_columns: tuple[str, ...] | None = None  # empty: every column that has no other role
    rating_columns: tuple[str, ...] = ()


@dataclass
class Imported:
    items: dict[str, Item] = field(default_factory=dict)
    outputs: defaultdict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))  # arm -> id -> text
    runs: defaultdict[str, Document] = field(default_factory=lambda: defaultdict(dict))  # arm -> model, family
    labels: Labels = field(default_factory=lambda: Labels(""))
    description: Document = field(default_factory=dict)  # for dataset.yaml
    notes: dict[str, None] = field(default_factory=dict)
    _places: defaultdict[str | None, dict[str, tuple[str, str]]] = field(default_factory=lambda: defaultdict(dict))

    def add_item(self, row: Row, item: Item) -> str:
        """An item may come many times, with one source. Later rows may add what earlier ones lacked."""
        known = self.items.setdefault(item.item_id, item)
        first = self._places[None].setdefault(item.item_id, (row.path.name, row.place))
        if known.source != item.source:
            row.refuse(
                f"the item {item.item_id!r} has another source than in {', '.join(first)}. Give each its own id."
            )
        if known != item:
            parts: Document = {
                key: getattr(known, key) or getattr(item, key) for key in ("references", "group", "tags")
            }
            self.items[item.item_id] = replace(known, **parts)
        return item.item_id

    def add_output(self, row: Row, arm: str, item_id: str, output: object, *, may_repeat: bool = False) -> None:
        """None is a missing output. With `may_repeat`, the very same output may stand twice."""
        outputs = self.outputs[arm]
        if len(self.outputs) > limits.ARMS:
            row.refuse(f"there are more than {limits.ARMS} arms, the limit. Check which column holds the arm.")
        if output is None:
            return
        text = row.as_text("output", output)
        if item_id in outputs and not (may_repeat and outputs[item_id] == text):
            first = ", ".join(self._places[arm][item_id])
            row.refuse(
                f"the output of {arm!r} for the item {item_id!r} is a duplicate of {first}. Keep one, or use --arm."
            )
        outputs[item_id] = text
        self._places[arm][item_id] = row.path.name, row.place

    def name_arm(self, row: Row, options: Options, model: object) -> str:
        """The arm of a file that one model wrote."""
        if not (arm := (options.arm or row.as_text("model", model or "")).strip()):
            row.refuse("the file does not say which model wrote it. Name the arm with --arm.")
        if model:
            self.runs[arm]["model"] = row.as_text("model", model)
        return arm


def name_by_content(*texts: str) -> str:
    """An id for an item that has none. It must not depend on where the item stands."""
    return hash_value(texts, 12)


def read_content(content: Any) -> str | None:
    """The text of a chat message, in the shapes that tools give it. Reasoning is not part of it."""
    if isinstance(content, list):
        return "\n".join(text for part in content if (text := read_content(part)))
    if isinstance(content, dict):
        return read_content(next((content[key] for key in ("answer", "text", "content") if key in content), None))
    return None if content is None else str(content)


def join_turns(turns: list[Any]) -> str:
    texts = [read_content(turn) or "" for turn in turns]
    return texts[0] if len(texts) == 1 else "\n\n".join(f"[Turn {n}]\n{text}" for n, text in enumerate(texts, 1))
