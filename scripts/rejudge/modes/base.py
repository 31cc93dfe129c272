"""The interface of a mode."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rejudge.errors import SchemaViolationError
from rejudge.inputs.documents import Document
from rejudge.inputs.labels import Labels
from rejudge.inputs.tables import Row
from rejudge.inputs.task import Task
from rejudge.modes.seating import Arms, Seating
from rejudge.stats.resampling import Floats, divide, mean_present

Rated = Sequence[tuple[Sequence[str], Floats]]  # rows of a sheet: the arms shown, and what they were given


class Answer(NamedTuple):
    """A parsed reply. In every mode it comes to a row of values for each output shown."""

    values: tuple[tuple[float, ...], ...]
    reason: str = ""
    evidence: tuple[str, ...] = ()


class Mode(ABC):
    name: ClassVar[str]
    primary: ClassVar[str]
    metric: ClassVar[str]  # its measure of agreement with people
    guidance: ClassVar[str]  # the opening instructions, unless the scorer has a prompt
    is_choice: ClassVar[bool] = False  # outputs win against each other rather than earn scores
    fewest_outputs: ClassVar[int] = 2  # that an item needs before it can be compared with labels
    scores_whole_items: ClassVar[bool] = True  # one unparsed block leaves its whole item unscored
    rated_at_once: ClassVar[int] = 1  # outputs in a row of an audit's sheet
    rates_against_all: ClassVar[bool] = False  # a rating depends on all of the item's outputs

    def __init__(self, task: Task) -> None:
        self.task = task
        self.columns: tuple[str, ...] = ("won",) if self.is_choice else tuple(task.dimensions)

    # Asking

    @abstractmethod
    def describe_task(self) -> str: ...

    @abstractmethod
    def describe_reply(self) -> str: ...

    @abstractmethod
    def describe_method(self, criteria: str) -> str:
        """What each judge did, to follow "Each judge" in a paper."""

    @abstractmethod
    def build_schema(self, shown: int) -> Document: ...

    def check_arms(self, count: int, outputs_per_call: int) -> str | None:
        """Why this many arms cannot be judged, if they cannot."""
        return f"mode {self.name} compares arms, but only one is chosen." if self.is_choice and count < 2 else None

    def arrange(self, seating: Seating) -> list[Arms]:
        return seating.split(seating.shuffle())

    def rearrange(self, seating: Seating, blocks: Sequence[Arms]) -> list[Arms]:
        """The blocks of the position check."""
        return seating.reshuffle(blocks)

    def answer_without_call(self, shown: Sequence[str]) -> Answer | None:
        return None

    # Replies

    @abstractmethod
    def read(self, reply: Document, shown: int) -> Answer:
        """Raises SchemaViolationError for anything but the reply that was asked for."""

    @abstractmethod
    def write(self, qualities: Floats, shown: Sequence[str]) -> Document:
        """The reply of a judge that sees these qualities, outputs x columns from 0 to 1."""

    # People's labels

    @abstractmethod
    def check_labels(self, labels: Labels) -> str | None:
        """Why these labels cannot measure a judge in this mode, if they cannot."""

    @abstractmethod
    def view_labels(self, labels: Labels, item_id: str, arms: Sequence[str]) -> Floats:
        """The labels of some outputs as raters x outputs x columns, NaN where there is none."""

    def arrange_labelled(self, seating: Seating, labels: Labels, pairs: int) -> tuple[list[Arms], list[Arms]]:
        """The blocks of a validation run, and those of them that are shown again in another order."""
        return self.arrange(seating), []

    def answer_as_rater(self, labels: Floats) -> Floats:
        """The values that a judge would give who agreed with one rater."""
        return labels

    @abstractmethod
    def tally(self, values: Floats, people: Floats) -> Floats:
        """Compare values (NaN where unparsed) with a view of labels. Tallies add up over blocks and items."""

    def measure(self, tallies: Floats) -> tuple[Floats, Floats]:
        """The metric and its value by chance, from each row of summed tallies."""
        return divide(tallies[:, 0], tallies[:, 2]), divide(tallies[:, 1], tallies[:, 2])

    # Audits

    @abstractmethod
    def lay_out_sheet(self) -> tuple[str, ...]:
        """The columns that a rater fills in."""

    @abstractmethod
    def list_ratings(self) -> list[str]:
        """What a rater may write in them."""

    @abstractmethod
    def read_sheet(self, row: Row) -> Floats:
        """What a rater gave in one row, as outputs x columns with NaN for an empty cell."""

    @abstractmethod
    def add_labels(self, labels: Labels, item_id: str, rater: str, rows: Rated, arms: Sequence[str]) -> None:
        """Add one rater's rows of one item, whose `arms` these are."""

    def score_labels(self, labels: Labels, item_id: str, arms: Sequence[str], texts: Sequence[str]) -> Floats:
        """Each arm's primary score on an item as an audit's raters gave it; NaN unless they rated all that it needs."""
        return np.asarray(mean_present(self.view_labels(labels, item_id, arms)).mean(1))


def build_object(properties: Document) -> Document:
    """The subset of JSON Schema that both vendors enforce: fixed keys, all required."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def expect_keys(reply: Any, keys: Iterable[str], cause: str = "wrong keys") -> None:
    if not isinstance(reply, dict) or reply.keys() != set(keys):
        raise SchemaViolationError(cause, f"expected exactly the keys {', '.join(keys)}")


def expect_among(value: Any, allowed: Sequence[int]) -> int:
    if type(value) not in (int, float) or value not in allowed:
        raise SchemaViolationError("off the scale", f"{repr(value)[:40]} is not an allowed value")
    return int(value)


def view_ratings(labels: Labels, item_id: str, arms: Sequence[str], dimensions: Sequence[str]) -> Floats:
    rated = [labels.ratings.get((item_id, arm), {}) for arm in arms]
    raters = sorted({rater for scores in rated for rater, _ in scores})
    cells = [scores.get((rater, name), np.nan) for rater in raters for scores in rated for name in dimensions]
    return np.array(cells, dtype=float).reshape(len(raters), len(arms), len(dimensions))


def list_dimensions(task: Task) -> str:
    return "\n".join(f"- {name}: {text}" if text else f"- {name}" for name, text in task.dimensions.items())
