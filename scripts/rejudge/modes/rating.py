"""The part of a mode that says how people rate its outputs, on a sheet or on the rating page."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple, TypeVar

from rejudge.inputs.dataset import Item
from rejudge.inputs.documents import Document
from rejudge.inputs.tables import Row
from rejudge.modes.ordering import Arms, Ordering
from rejudge.stats.resampling import Floats

RatedRows = Sequence[tuple[Sequence[str], Floats]]  # of each row: the outputs shown, and what they were given
T = TypeVar("T")
YES, NO = ("1", "y", "yes", "true"), ("0", "n", "no", "false")


class RaterQuestion(NamedTuple):
    column: str
    title: str
    text: str


class RatedByPeople(ABC):
    """By default, each output has a row of its own and is rated by itself."""

    outputs_per_row: ClassVar[int] = 1
    has_kinder_raters: ClassVar[bool] = True  # one rater may score every output higher than another does

    # Rows

    def list_comparisons(self, ordering: Ordering) -> list[Arms]:
        """A comparison is the outputs that one rating is about."""
        return [(column,) for column in ordering.present]

    def list_rivals(self, digests: Iterable[str]) -> list[str] | None:
        """Which of an item's compared texts enter every row's token. A change here makes people rate again."""
        return None

    def group_rows(self, rows: Sequence[T]) -> list[Sequence[T]]:
        """One item's rows, in the groups that a rater sees and answers at once."""
        return [[row] for row in rows]

    def list_units(self, comparisons: Sequence[Arms], rated_rows: Sequence[Arms]) -> Sequence[Arms]:
        """The groups of one item's outputs on which raters are compared with each other."""
        return [tuple(column for comparison in comparisons for column in comparison)]

    # Questions and answers

    @abstractmethod
    def lay_out_sheet(self, items: Sequence[Item] = ()) -> tuple[str, ...]:
        """The columns that a rater fills in, for a sheet of these items."""

    @abstractmethod
    def list_questions(self, item: Item) -> tuple[RaterQuestion, ...]:
        """One for each of the columns that apply to this item."""

    @abstractmethod
    def list_ratings(self) -> Mapping[str, str]:
        """What a rater may write in those columns, each with its wording on the rating page."""

    def lay_out_row(self, item: Item, number: int, texts: Document) -> Document:
        """What a rater reads in a row of the sheet's item `number`, by heading: its texts, and any further cells."""
        return texts

    @abstractmethod
    def read_sheet(self, row: Row) -> Floats:
        """What a rater gave in one row, as outputs x columns with NaN for an empty cell."""


def read_mark(row: Row, column: str, meanings: Mapping[str, T], choices: str) -> T | None:
    """What the word in a cell stands for, or None if it is empty. A spreadsheet may save 1 as 1.0."""
    mark = (row.text(column) or "").strip().casefold().removesuffix(".0")
    if mark and mark not in meanings:
        row.refuse(f"`{column}` is {mark[:40]!r}. Write {choices}, or leave it empty.")
    return meanings.get(mark)
