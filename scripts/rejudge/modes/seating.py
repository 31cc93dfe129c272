"""The order in which one item's outputs are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from rejudge.hashing import draw
from rejudge.inputs.scorer import Protocol

Arms = tuple[int, ...]  # indices into the judging set's arms, in the order shown


@dataclass(frozen=True)
class Seating:
    item_id: str
    arms: Sequence[str]
    texts: Sequence[str]
    present: Sequence[int]  # all the arms, except in a labelled dataset where items have arms of their own
    protocol: Protocol
    pairs: Sequence[Arms] | None = None  # under a pair fraction, the pairs that this item was drawn for

    def draw(self, purpose: str, *arms: int) -> bytes:
        return draw(self.protocol.order_seed, purpose, self.item_id, *(self.arms[arm] for arm in arms))

    def shuffle(self, purpose: str = "order") -> Arms:
        return tuple(sorted(self.present, key=lambda arm: self.draw(purpose, arm)))

    def split(self, order: Arms) -> list[Arms]:
        """The fewest blocks that fit in a call, as equal as possible, the larger ones first."""
        count = ceil(len(order) / self.protocol.outputs_per_call)
        size, larger = divmod(len(order), count)
        return [order[start:end] for start, end in pairwise(n * size + min(n, larger) for n in range(count + 1))]

    def show(self, arms: Arms) -> tuple[str, ...]:
        return tuple(self.texts[arm] for arm in arms)

    def reshuffle(self, first: Sequence[Arms]) -> list[Arms]:
        """Other blocks than `first`, if there are any.

        A block that reads as one of the first would be the same request and would agree with itself for
        free. So of some seeded orders this takes the one that repeats the fewest blocks, then the fewest seats.
        """
        order = tuple(arm for block in first for arm in block)
        shown = {self.show(block) for block in first}

        def count_repeats(other: Arms) -> tuple[int, int]:
            blocks = sum(self.show(block) in shown for block in self.split(other))
            return blocks, sum(a == b for a, b in zip(self.show(order), self.show(other), strict=True))

        best = min([*(self.shuffle(f"position {n}") for n in range(8)), order[1:] + order[:1]], key=count_repeats)
        return [block for block in self.split(best) if self.show(block) not in shown]
