"""Which outputs people rate, and the tokens that tie a rating to them."""

from collections.abc import Collection, Iterator
from itertools import combinations
from typing import NamedTuple

from rejudge.hashing import draw, hash_bytes, hash_value
from rejudge.modes.seating import Arms
from rejudge.plan.passes import Pass


class Entry(NamedTuple):
    """One row of a sheet. Arms that wrote the same text share it."""

    token: str
    item: int
    texts: tuple[str, ...]
    seats: list[Arms]  # the arms behind the texts: one tuple for each way to fill them


def order_items(plan: Pass) -> list[int]:
    """A sample of any size is the start of this list, so a larger one extends a smaller."""
    ids = [item.item_id for item in plan.judging_set.items]
    return sorted(range(len(ids)), key=lambda item: draw(plan.scorer.protocol.order_seed, "audit", ids[item]))


def list_entries(plan: Pass, item: int, arms: Collection[int] | None = None) -> Iterator[Entry]:
    """An item's rows that involve `arms`, in order of token, which is a shuffle.

    A token hashes the item, the task and every text that the rating depends on, and no arm's name.
    """
    texts, mode = plan.judging_set.outputs[item], plan.mode
    digests = [hash_bytes(text.encode()) for text in texts]
    described = plan.judging_set.items[item]
    rivals = sorted(set(digests)) if mode.rates_against_all else None
    context = hash_value([described.item_id, described.source, mode.name, mode.task.describe(), rivals])
    entries: dict[str, Entry] = {}
    for row in combinations(
        sorted(range(len(texts)), key=lambda arm: draw(0, context, digests[arm])), mode.rated_at_once
    ):
        shown = tuple(texts[arm] for arm in row)
        if not mode.answer_without_call(shown):
            # The letter keeps a spreadsheet from reading the token as a number.
            token = "t" + hash_bytes("".join([context, *(digests[arm] for arm in row)]).encode(), 14)
            entries.setdefault(token, Entry(token, item, shown, [])).seats.append(row)
    for _, entry in sorted(entries.items()):
        if arms is None or mode.rates_against_all or any(arm in arms for row in entry.seats for arm in row):
            yield entry
