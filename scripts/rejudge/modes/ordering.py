"""Which of one item's outputs are shown together, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import ceil

from rejudge.hashing import draw
from rejudge.inputs.scorer import Protocol

Arms = tuple[int, ...]  # indices into the judging set's columns, in the order shown


@dataclass(frozen=True)
class Ordering:
    item_id: str
    names: Sequence[str]  # of each column, as labels give it
    contents: Sequence[str | None]  # of each column; two are equal if the judge would see the same
    present: Sequence[int]  # the columns that have an output or, in a labelled dataset, a label
    protocol: Protocol
    pairs: Sequence[tuple[int, int]] | None = None  # where only some pairs meet on this item: indices into `tries`
    arms: Sequence[str] = ()  # of each column; without it, every column is an arm of its own

    @cached_property
    def tries(self) -> list[list[int]]:
        """The present columns of each arm."""
        by_arm: dict[str, list[int]] = {}
        for column in self.present:
            by_arm.setdefault((self.arms or self.names)[column], []).append(column)
        return list(by_arm.values())

    @cached_property
    def keys(self) -> Sequence[str]:
        """A first try is ordered by its arm's name, so that a second try does not move it and buy it again."""
        firsts = {columns[0] for columns in self.tries} if self.arms else ()
        return [self.arms[column] if column in firsts else name for column, name in enumerate(self.names)]

    def draw(self, purpose: str, *columns: int) -> bytes:
        return draw(self.protocol.order_seed, purpose, self.item_id, *[self.keys[column] for column in columns])

    def shuffle(self, columns: Sequence[int], purpose: str = "order") -> Arms:
        return tuple(sorted(columns, key=lambda column: self.draw(purpose, column)))

    def split(self, order: Arms) -> list[Arms]:
        """The fewest blocks that fit in a call, as equal as possible, the larger ones first."""
        count = ceil(len(order) / self.protocol.outputs_per_call)
        size, larger = divmod(len(order), count)
        return [order[start:end] for start, end in pairwise(n * size + min(n, larger) for n in range(count + 1))]

    def show(self, columns: Arms) -> tuple[str | None, ...]:
        return tuple([self.contents[column] for column in columns])

    def reshuffle(self, order: Arms) -> list[Arms]:
        """Other blocks than those of `order`, if there are any.

        A block that reads as one of the first would be the same request and would agree with itself for
        free. So of some seeded orders this takes the one that repeats the fewest blocks, then the fewest places.
        """
        shown = {self.show(block) for block in self.split(order)}

        def count_repeats(other: Arms) -> tuple[int, int]:
            blocks = sum(self.show(block) in shown for block in self.split(other))
            return blocks, sum(a == b for a, b in zip(self.show(order), self.show(other), strict=True))

        others = [*(self.shuffle(order, f"position {n}") for n in range(8)), order[1:] + order[:1]]
        return [block for block in self.split(min(others, key=count_repeats)) if self.show(block) not in shown]


def list_rounds(tries: Sequence[Sequence[int]], *, everyone: bool) -> list[Arms]:
    """Round n has the nth try of each arm, so an arm never meets itself and a new try touches one round.

    With `everyone`, an arm that has run out of tries takes part with its first.
    """
    return [
        tuple([columns[n] if n < len(columns) else columns[0] for columns in tries if everyone or n < len(columns)])
        for n in range(max(map(len, tries)))
    ]
