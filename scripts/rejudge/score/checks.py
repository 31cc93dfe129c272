"""The position and noise checks: does a verdict hold when it is asked for again?"""

import polars as pl

from rejudge.plan.passes import MAIN
from rejudge.score.judgements import Judgements
from rejudge.stats.position import Repeats


def pair_repeats(judgements: Judgements, judge: str, check: str) -> pl.DataFrame:
    """Each value under a check beside the main one (`value_first`, `seat_first`, ...), and the `verdict` it is in."""
    checked = judgements.rows.select("item_id", "check").filter(check=check)["item_id"].unique().implode()
    rows = judgements.rows.filter(pl.col("check").is_in([MAIN, check]), pl.col("item_id").is_in(checked), judge=judge)
    rows = rows.drop_nulls(["request", "value"]).with_columns(shown=pl.col("seat").max().over("item_id", "call"))
    output = pl.struct("arm", "sample").hash() // 1024
    if judgements.scoring.counts_wins:  # named by its outputs, never by the seats that they had
        rows = rows.with_columns(verdict=output.sum().over("item_id", "call"))
    else:
        rows = rows.with_columns(verdict=output + pl.col("criterion").hash() // 1024)
    same = ["item_id", "verdict", "arm", "sample", "criterion"]
    first = rows.filter(check=MAIN).unique(same, keep="first")  # with `both_orders`, the other order is a main call too
    return rows.filter(check=check).join(first, on=same, suffix="_first", nulls_equal=True)


def list_changes(pairs: pl.DataFrame) -> pl.DataFrame:
    """From `pair_repeats`, each verdict's `change`."""
    return pairs.group_by("item_id", "call", "verdict").agg(
        change=(pl.col("value") - pl.col("value_first")).abs().max()
    )


def measure_repeats(pairs: pl.DataFrame) -> Repeats:
    changes = list_changes(pairs)
    held, change = changes.select((pl.col("change") == 0).mean().alias("held"), pl.col("change").mean()).row(0)
    return Repeats(held, change, changes["item_id"].n_unique(), changes.height)
