"""A judge's values in the pieces in which they are compared with people's labels."""

from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from rejudge.plan.judging_set import JudgingSet
from rejudge.score.judgements import Judgements
from rejudge.stats.resampling import Floats


class Unit(NamedTuple):
    """What is compared at once: a choice among some outputs, or the grades of all of an item's."""

    item: int
    arms: tuple[int, ...]  # columns of the judging set
    values: Floats  # outputs x criteria; NaN where the reply did not parse


def list_units(judgements: Judgements, judging_set: JudgingSet, judge: str, checks: Collection[str]) -> Iterator[Unit]:
    """A choice that needed no call is left out."""
    places, columns = judging_set.places, judging_set.columns
    chosen = pl.col("check").is_in(list(checks)) & pl.col("item_id").is_in(list(places))
    rows = judgements.rows.filter(chosen, judge=judge).drop_nulls("request")
    outputs = rows.group_by("item_id", "call", "seat", "arm", "sample", maintain_order=True).agg("value").rows()
    width = 2 if judgements.scoring.counts_wins else 1
    for (item_id, *_), together in groupby(outputs, key=lambda output: output[:width]):
        shown, values = zip(*[(columns[arm, sample], values) for *_, arm, sample, values in together], strict=True)
        yield Unit(places[item_id], shown, np.array(values, dtype=float))
