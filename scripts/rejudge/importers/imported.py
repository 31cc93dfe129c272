"""What every importer fills: items, outputs and labels, joined by id."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from rejudge.hashing import hash_value
from rejudge.inputs import limits
from rejudge.inputs.dataset import Item
from rejudge.inputs.documents import Document
from rejudge.inputs.messages import render_cell
from rejudge.inputs.runs import order_sample
from rejudge.inputs.tables import Row, fold

_RESERVED = {"item_id", "source", "references", "group", "tags", "output", "sample", "messages"}
_ITEM_PARTS = ("references", "group", "tags")
_OWN_ID = "Give each item its own id, or name a column that all arms share with --source-column."
_NOT_GOLD = "Make them the same or, if the column holds no gold answers, keep it as a field with --fields NAME=COLUMN."


@dataclass(frozen=True)
class Options:
    arm: str | None = None  # replaces the name of a file's only arm
    columns: Mapping[str, str] = field(default_factory=dict)  # by role: id, source, output, arm, references, ...
    arm_columns: tuple[str, ...] | None = None  # empty: every column that has no other role
    rating_columns: tuple[str, ...] = ()
    label_words: Mapping[str, float | None] = field(default_factory=dict)
    fields: Mapping[str, str] = field(default_factory=dict)  # a field's name -> its column or dotted path
    rows_key: str | None = None
    sheet: str | None = None
    items_only: bool = False
    repeats: bool = False
    system_apart: bool = False
    replace: bool = False


class Conversation(NamedTuple):
    """An output that is more than one plain reply."""

    messages: list[Any]


@dataclass(slots=True)
class Try:
    """One output. `text` is None where it is missing."""

    text: str | None
    path: Path
    place: str
    fields: Document | None = None
    messages: list[Any] | None = None
    short: str | None = None  # see `Imported.add_output`
    repeated: tuple[Document, ...] = ()  # the fields of its further rows, where it has a row for each rater


class Rating(NamedTuple):
    item_id: str
    arm: str
    sample: str | None
    rater: str
    dimension: str


class Preference(NamedTuple):
    item_id: str
    rater: str
    arm_a: str
    sample_a: str | None
    arm_b: str
    sample_b: str | None


Tries = dict[tuple[str, str | None], Try]  # by item id and sample


@dataclass
class Imported:
    options: Options = field(default_factory=Options)
    stored: Mapping[str, Item] = field(default_factory=dict)  # what the dataset holds already
    items: dict[str, Item] = field(default_factory=dict)
    outputs: defaultdict[str, Tries] = field(default_factory=lambda: defaultdict(dict))  # by arm
    runs: defaultdict[str, Document] = field(default_factory=lambda: defaultdict(dict))  # arm -> model, family
    # The other cells of each label's row: `score` or `winner`, and any that its file had beside them.
    ratings: dict[Rating, Document] = field(default_factory=dict)
    preferences: dict[Preference, Document] = field(default_factory=dict)
    description: Document = field(default_factory=dict)  # for dataset.yaml
    own_fields: set[str] = field(default_factory=set)  # stay with the outputs even where all arms agree
    notes: defaultdict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))  # -> item ids

    def note(self, text: str, item_id: str | None = None) -> None:
        """Tell the user something once, with the items that it concerns."""
        self.notes[text] |= {item_id: None} if item_id else {}

    def find_item(self, item_id: str) -> Item | None:
        return self.items.get(item_id) or self.stored.get(item_id)

    def add_item(self, row: Row, item: Item, *, short: str | None = None, remedy: str = _OWN_ID) -> str:
        """An item may come many times, with one source. Later rows may add what earlier ones lacked.

        `short` is the part of the source that a dataset may hold in its place, from a release that read less.
        Such an item keeps its source, or all its verdicts would be bought again.
        """
        if short is not None and short != item.source:
            item = self._shorten(item, short)
        if (known := self.find_item(item.item_id)) is None:
            self.items[item.item_id] = replace(item, where=f"{row.path.name}, {row.place}")
            return item.item_id
        if known.source != item.source:
            anew = " Import all arms under another --dataset-id." if item.item_id in self.stored else ""
            row.refuse(f"the item {item.item_id!r} has another source than in {known.where}. {remedy}{anew}")
        self.items[item.item_id] = known if known == item else self._merge(row, known, item)
        return item.item_id

    def _shorten(self, item: Item, short: str) -> Item:
        by_content = item.item_id == name_by_content(item.source)
        stored = self.stored.get(name_by_content(short) if by_content else item.item_id)
        if stored is None or stored.source != short or (by_content and item.item_id in self.stored):
            return item
        self.note(
            "The dataset has a shorter source, which stays so that no verdict is bought again (the whole is in the "
            "field `whole_source`; to judge against it, import under another --dataset-id)",
            stored.item_id,
        )
        fields = {name: cell for name, cell in item.fields.items() if name != "messages"}
        return replace(item, item_id=stored.item_id, source=short, fields=fields | {"whole_source": item.source})

    def _merge(self, row: Row, known: Item, item: Item) -> Item:
        had, given = ({key: getattr(one, key) for key in _ITEM_PARTS} | dict(one.fields) for one in (known, item))
        is_stored = item.item_id not in self.items  # or else an earlier row of this import gave it
        for key, value in given.items():
            differs = value and had.get(key) != value and key != "messages"
            if had.get(key) in (None, "", ()) or (differs and is_stored and self.options.replace):
                had[key] = value
            elif differs and (key == "references" or (key == "criteria" and is_stored)):
                # Either version may be the corrected one, and the other would have right answers judged wrong.
                if set(getattr(known, key)) != set(getattr(item, key)):
                    remedy = "Give --replace to take this one, or correct it." if is_stored else _NOT_GOLD
                    row.refuse(f"the item {item.item_id!r} has other `{key}` than in {known.where}. {remedy}")
            elif differs:
                self.note(f"`{key}` differs from what the item has already, which stays", item.item_id)
        parts = {key: had.pop(key) for key in _ITEM_PARTS}
        return replace(known, **parts, fields=had)

    def add_output(
        self,
        row: Row,
        arm: str,
        item_id: str,
        output: object,
        fields: Mapping[str, Any] | None = None,
        *,
        sample: str | None = None,
        short: str | None = None,
        may_repeat: bool = False,
    ) -> str | None:
        """Returns the output's sample. None is a missing output. With `may_repeat`, one may stand on several rows.

        `short` is the last answer alone, which a run may hold in its place, from a release that read less.
        """
        tries = self.outputs[arm]
        if len(self.outputs) > limits.ARMS:
            row.refuse(f"there are more than {limits.ARMS} arms, the limit. Check which column holds the arm.")
        new = Try(None, row.path, row.place, keep_fields(fields) if fields else None, short=short)
        if isinstance(output, Conversation):
            new.text, new.messages = render_cell(row, "messages", output.messages), make_plain(output.messages)
        elif output is not None:
            new.text = row.as_text("output", output)
        if self.options.repeats and sample is None:
            sample = self.number_try(row, arm, item_id)
        if (first := tries.get((item_id, sample))) is None or first.text is None:
            tries[item_id, sample] = new
        elif may_repeat and first.text == new.text:
            first.repeated += (new.fields,) if new.fields else ()
        elif new.text is not None:
            row.refuse(
                f"the output of {arm!r} for the item {item_id!r} is a duplicate of {first.path.name}, {first.place}. "
                "Keep one, or use --arm. If they are separate tries, give --sample-column or --repeats."
            )
        return sample

    def number_try(self, row: Row, arm: str, item_id: str) -> str:
        """The next free number, for files that repeat an item without numbering its tries."""
        free = (str(n) for n in range(1, limits.SAMPLES + 1) if (item_id, str(n)) not in self.outputs[arm])
        return next(free, None) or row.refuse(f"{item_id!r} has more than {limits.SAMPLES:,} tries, the limit.")

    def add_rating(self, row: Row, rating: Rating, score: float) -> None:
        if rating in self.ratings:
            row.refuse(
                f"`{rating.dimension}` of this output is rated twice by {rating.rater!r}. "
                "Give --rater-column, or keep one row."
            )
        self.ratings[rating] = {"score": score}

    def name_arm(self, row: Row, model: object) -> str:
        """The arm of a file that one model wrote."""
        if not (arm := (self.options.arm or row.as_text("model", model or "")).strip()):
            row.refuse("the file does not say which model wrote it. Name the arm with --arm.")
        if model:
            self.runs[arm]["model"] = row.as_text("model", model)
        return arm

    def join_repeated_rows(self) -> None:
        """Where the rows of one output differ in a field, as raters' comments do, it becomes the list of them."""
        for output in self.list_tries():
            if output.repeated:
                rows = [output.fields or {}, *output.repeated]
                cells = {name: [row.get(name) for row in rows] for row in rows for name in row}
                output.fields = {name: v[0] if v.count(v[0]) == len(v) else v for name, v in cells.items()}

    def list_tries(self) -> Iterator[Try]:
        return (output for tries in self.outputs.values() for output in tries.values())


def group_tries(tries: Tries) -> dict[str, list[tuple[str | None, Try]]]:
    """By item, in order of sample."""
    groups: dict[str, list[tuple[str | None, Try]]] = {}
    for (item_id, sample), output in tries.items():
        groups.setdefault(item_id, []).append((sample, output))
    for group in groups.values():
        group.sort(key=lambda entry: order_sample(entry[0]))
    return groups


def name_by_content(*texts: str) -> str:
    """An id for an item that has none. It must not depend on where the item stands."""
    return hash_value(texts, 12)


def keep_fields(cells: Mapping[str, Any]) -> Document:
    """A column that only shares its name with one of ours must not be read as that one."""
    return {f"original_{name}" if fold(name) in _RESERVED else name: make_plain(cell) for name, cell in cells.items()}


def make_plain(value: Any) -> Any:
    """What JSON can hold: pandas' NaN becomes null, and Parquet's dates become text."""
    if value is None or isinstance(value, str | int):
        return value
    try:
        _STRICT.encode(value)
    except (TypeError, ValueError):
        return json.loads(json.dumps(value, default=str), parse_constant=lambda _: None)
    return value


_STRICT = json.JSONEncoder(allow_nan=False)
