"""The position check as a test: does the order of the outputs move a judge by more than its own noise?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from rejudge.score.checks import list_changes
from rejudge.score.judgements import Judgements
from rejudge.stats.intervals import ALPHA
from rejudge.stats.paired import flip_signs
from rejudge.stats.position import weigh_excess, weigh_lead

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
    judgements: Judgements, judge: str, main: pl.DataFrame, reordered: pl.DataFrame, repeated: pl.DataFrame
) -> PositionTest:
    """`main` is from `list_main_rows`, and the other two from `pair_repeats`."""
    rows = main.filter("counts", "was_asked", judge=judgements.judges.index(judge))
    seats = rows.group_by("item_id", "call", "seat").agg(pl.col("arm", "unit").first(), pl.col("value").mean())
    seats = seats.with_columns(shown=pl.len().over("item_id", "call")).filter(pl.col("shown") > 1)
    if not seats.height:
        return PositionTest()
    places = {FIRST: pl.lit(1)} | ({LAST: pl.col("shown")} if judgements.largest_block > 2 else {})
    found = [*_weigh_order(reordered, repeated)]
    for kind, place in places.items():
        found += [_weigh_main(seats, kind, place), *_weigh_moved(reordered, kind, place)]
    p, effect = min(found, key=lambda one: round(one[0], 9))
    p = min(1.0, p * len(found))
    leads = seats.select((pl.col("value") - pl.col("value").mean().over("item_id", "call")).filter(pl.col("seat") == 1))
    return PositionTest(leads.mean().item(), effect, p, p <= ALPHA / len(judgements.judges))


def _weigh_main(seats: pl.DataFrame, kind: str, place: pl.Expr) -> tuple[float, Effect]:
    """On every scored call. Seats are dealt at random, so with no bias any output could as well have had this one."""
    rest = pl.col("value") - pl.col("value").mean().over("arm")  # the arms' own levels would only be noise here
    seats = seats.with_columns(rest=rest).with_columns(pl.col("rest") - pl.col("rest").mean().over("item_id", "call"))
    seats = seats.with_columns(variance=(pl.col("rest") ** 2).mean().over("item_id", "call"))
    calls = seats.filter(pl.col("seat") == place)
    # A pair asked in both orders is one draw, in which the outputs' own quality cancels.
    pairs = calls.filter(shown=2).group_by("unit").agg(pl.col("rest").sum() ** 2)
    variance = float(pairs["rest"].sum()) + float(calls.filter(pl.col("shown") > 2)["variance"].sum())
    size = calls.select((pl.col("rest") * pl.col("shown") / (pl.col("shown") - 1)).mean()).item()
    return weigh_lead(float(calls["rest"].sum()), variance), Effect(kind, size)


def _weigh_moved(reordered: pl.DataFrame, kind: str, place: pl.Expr) -> Iterator[tuple[float, Effect]]:
    """On the outputs that the check moved into this seat or out of it, each against itself."""
    before = pl.col("shown_first") if kind == LAST else place
    way = (pl.col("seat") == place).cast(pl.Int8) - (pl.col("seat_first") == before).cast(pl.Int8)
    moved = reordered.filter(way != 0).with_columns(gain=way * (pl.col("value") - pl.col("value_first")))
    gains = moved.group_by("item_id", "call").agg(pl.col("gain").mean()).sort("item_id", "call")["gain"].to_numpy()
    if len(gains):
        yield flip_signs(gains, np.arange(len(gains))), Effect(kind, float(gains.mean()))


def _weigh_order(reordered: pl.DataFrame, repeated: pl.DataFrame) -> Iterator[tuple[float, Effect]]:
    """An order can move verdicts without favouring any one seat."""
    one, other = (
        list_changes(pairs).group_by("item_id").agg(pl.col("change").mean()).sort("item_id")["change"].to_numpy()
        for pairs in (reordered, repeated)
    )
    if len(one) and len(other):
        yield weigh_excess(one, other), Effect(ORDER, float(one.mean() - other.mean()))
