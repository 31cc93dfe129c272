"""The position check as a test: does the order of the outputs move a judge by more than its own noise?"""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from rejudge.score.checks import list_changes
from rejudge.score.judgements import Judgements
from rejudge.stats.intervals import ALPHA
from rejudge.stats.position import Seats, weigh_excess, weigh_gains, weigh_seat

FIRST, LAST, ORDER = "first seat", "last seat", "order"


@dataclass(frozen=True)
class Effect:
    """A seat's lead on the other seats, or for `order`, how much more a verdict moves than when merely repeated."""

    kind: str
    size: float  # in the score's own units


@dataclass(frozen=True)
class PositionTest:
    first_seat_lead: float | None = None  # on the mean of its call
    effect: Effect | None = None  # the one with the most evidence
    p: float | None = None  # allowing for the number of effects that were looked for
    fails: bool = False


def examine_position(
    judgements: Judgements, judge: str, reordered: pl.DataFrame, repeated: pl.DataFrame
) -> PositionTest:
    """`reordered` and `repeated` are from `pair_repeats`."""
    rows = judgements.main_rows.drop("sample", "criterion")
    rows = rows.filter("counts", "was_asked", judge=judgements.judges.index(judge))
    call = pl.col("item_id") * (pl.col("call").max() + 1) + pl.col("call")
    seats = Seats.gather(*(column.to_numpy() for column in rows.select(call, "seat", "arm", "unit", "value")))
    if not len(seats.value):
        return PositionTest()
    found = [*_weigh_order(reordered, repeated)]
    for kind in (FIRST, LAST) if seats.sizes.max() > 2 else (FIRST,):
        p, lead = weigh_seat(seats, last=kind == LAST)
        found += [(p, Effect(kind, lead)), *_weigh_moved(reordered, kind)]
    p, effect = min(found, key=lambda one: round(one[0], 9))
    p = min(1.0, p * len(found))
    first = seats.find_leads(seats.value)[seats.find_seat(last=False)]
    return PositionTest(float(first.mean()), effect, p, p <= ALPHA / len(judgements.judges))


def _weigh_moved(reordered: pl.DataFrame, kind: str) -> Iterator[tuple[float, Effect]]:
    """On the outputs that the check moved into this seat or out of it, each against itself."""
    now, before = (pl.col(f"seat{s}") == (pl.col(f"shown{s}") if kind == LAST else 1) for s in ("", "_first"))
    way = now.cast(pl.Int8) - before.cast(pl.Int8)
    moved = reordered.filter(way != 0).with_columns(gain=way * (pl.col("value") - pl.col("value_first")))
    gains = moved.group_by("item_id", "call").agg(pl.col("gain").mean()).sort("item_id", "call")["gain"].to_numpy()
    if len(gains):
        yield weigh_gains(gains), Effect(kind, float(gains.mean()))


def _weigh_order(reordered: pl.DataFrame, repeated: pl.DataFrame) -> Iterator[tuple[float, Effect]]:
    """An order can move verdicts without favouring any one seat."""
    one, other = (
        list_changes(pairs).group_by("item_id").agg(pl.col("change").mean()).sort("item_id")["change"].to_numpy()
        for pairs in (reordered, repeated)
    )
    if len(one) and len(other):
        yield weigh_excess(one, other), Effect(ORDER, float(one.mean() - other.mean()))
