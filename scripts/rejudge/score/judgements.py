"""The judgement table. Everything after the verdicts is a query on it; docs/table.md describes its columns."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl

from rejudge.files import write_atomically
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.passes import MAIN
from rejudge.score.groups import name_groups
from rejudge.stats.resampling import Floats

ROWS = pl.Schema(
    {
        "item_id": pl.String(),
        "arm": pl.String(),
        "sample": pl.String(),
        "judge": pl.String(),
        "check": pl.String(),
        "criterion": pl.String(),
        "opponent": pl.String(),
        "value": pl.Float64(),
        "reason": pl.String(),
        "cause": pl.String(),
        "request": pl.String(),
        "weight": pl.Float64(),
        "call": pl.Int32(),
        "seat": pl.Int32(),
        "misquote": pl.Boolean(),
    }
)
CALLS = pl.Schema(
    {
        "request": pl.String(),
        "judge": pl.String(),
        "reply": pl.String(),
        "reasoning": pl.String(),
        "model": pl.String(),
        "cause": pl.String(),
        "cost_usd": pl.Float64(),
        "verdict": pl.String(),
        "verdicts": pl.List(pl.String()),
    }
)
OUTPUTS = pl.Schema(
    {
        "item_id": pl.String(),
        "arm": pl.String(),
        "sample": pl.String(),
        "length": pl.Int64(),
        "group": pl.String(),
        "tags": pl.List(pl.String()),
    }
)


@dataclass(frozen=True)
class Scoring:
    """How the values of a table come to scores. It is kept in the table's file, so readers need no scorer."""

    primary: str
    bounds: Sequence[float] | None = None  # of one value; a code metric has none
    scale: Sequence[float] | None = None  # of a score, which negative weights can take below the bounds
    criteria: Sequence[str] = ()  # those that every item has
    scored_together: str = "item"  # what one unparsed reply leaves unscored: its `item`, or its `call`
    is_sparse: bool = False  # each pair was judged on only some of the items

    @property
    def counts_wins(self) -> bool:
        return self.primary == "judge_won"

    @property
    def dimensions(self) -> Sequence[str]:
        """The criteria that get a score of their own."""
        return () if self.counts_wins else self.criteria


@dataclass(frozen=True)
class Judgements:
    rows: pl.DataFrame  # a row per judge, call, output and criterion
    calls: pl.LazyFrame  # a row per request: the reply that counts; it is large, and most readers need little of it
    outputs: pl.DataFrame  # a row per output of the judging set
    scoring: Scoring

    @cached_property
    def items(self) -> pl.DataFrame:
        return self.outputs.select("item_id", "group", "tags").unique("item_id", keep="first", maintain_order=True)

    @cached_property
    def item_ids(self) -> list[str]:
        return self.items["item_id"].to_list()

    @cached_property
    def arms(self) -> list[str]:
        return sorted(self.outputs["arm"].unique())

    @cached_property
    def judges(self) -> list[str]:
        return sorted(self.rows["judge"].drop_nulls().unique())

    @cached_property
    def largest_block(self) -> int:
        """The most outputs that one call showed."""
        return int(self.rows.select(pl.col("seat").max()).item())

    @cached_property
    def main_rows(self) -> pl.DataFrame:
        """The rows that scores come from, numbered, each with the `unit` it is scored with and whether that `counts`.

        A unit counts only if every reply in it parsed for every judge asked, so a panel never shrinks.
        """
        rows = self.rows.with_columns(was_asked=pl.col("request").is_not_null())
        rows = self.number(rows.drop("reason", "cause", "request").filter(check=MAIN).drop("check"))
        unit, arms = pl.col("item_id"), len(self.arms)
        if self.scoring.scored_together == "call":  # all the calls on the same arms: both orders, and every try
            unit = (unit * arms + pl.min_horizontal("arm", "opponent")) * arms + pl.max_horizontal("arm", "opponent")
        rows = rows.with_columns(unit=unit)
        return rows.with_columns(counts=~pl.col("unit").is_in(rows.filter(pl.col("value").is_null())["unit"].implode()))

    def number(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with items, arms and judges as their places in the lists above, to index arrays with."""
        names = {"item_id": self.item_ids, "arm": self.arms, "opponent": self.arms, "judge": self.judges}
        return frame.with_columns(
            pl.col(column).cast(pl.Enum(values)).to_physical().cast(pl.Int64)
            for column, values in names.items()
            if column in frame
        )

    def save(self, path: Path) -> None:
        """Write the table to `path`, and the two that it refers to beside it."""
        for frame, target in zip((self.calls.collect(), self.outputs, self.rows), _list_files(path), strict=True):
            notes, content = {"rejudge": json.dumps(asdict(self.scoring))}, io.BytesIO()
            frame.rechunk().write_parquet(content, metadata=notes, row_group_size=250_000, compression_level=1)
            write_atomically(target, content.getvalue())

    @classmethod
    def load(cls, path: Path) -> Self:
        calls, outputs, rows = map(Path.read_bytes, _list_files(path))  # polars would take `[` in a path for a pattern
        scoring = Scoring(**json.loads(pl.read_parquet_metadata(io.BytesIO(rows))["rejudge"]))
        return cls(pl.read_parquet(rows), pl.scan_parquet(calls), pl.read_parquet(outputs), scoring)


def _list_files(path: Path) -> list[Path]:
    return [path.with_name("calls.parquet"), path.with_name("outputs.parquet"), path]


def list_outputs(judging_set: JudgingSet) -> pl.DataFrame:
    """The table of outputs, with the places `item` and `column` that each has in the judging set."""
    items, places = judging_set.items, pl.Int32()
    lengths = [[None if text is None else len(text) for text in texts] for texts in judging_set.outputs]
    by_item = pl.DataFrame(
        {
            "item": range(len(items)),
            "item_id": [item.item_id for item in items],
            "group": name_groups(judging_set),
            "tags": [list(item.tags) for item in items],
        },
        {"item": places, **{name: OUTPUTS[name] for name in ("item_id", "group", "tags")}},
    )
    by_column = pl.DataFrame(
        {"column": range(len(judging_set.arms)), "arm": judging_set.arms, "sample": judging_set.samples},
        {"column": places, "arm": pl.String(), "sample": pl.String()},
    )
    outputs = by_item.join(by_column, how="cross", maintain_order="left_right")
    return outputs.with_columns(length=pl.Series([n for row in lengths for n in row], dtype=pl.Int64)).drop_nulls(
        "length"
    )


def tabulate_values(judging_set: JudgingSet, metric: str, values: Floats) -> Judgements:
    """The table of a code metric, from items x columns. It has no judge and no calls."""
    outputs = list_outputs(judging_set)
    value = pl.Series(values[outputs["item"].to_numpy(), outputs["column"].to_numpy()])
    given: dict[str, pl.Expr | int | str] = {
        "check": pl.lit(MAIN),
        "criterion": pl.lit(metric),
        "weight": 1,
        "call": "column",
        "seat": 1,
    }
    rows = outputs.select("item_id", "arm", "sample", value=value, misquote=False, **given)
    rows = rows.select(pl.col(name) if name in rows else pl.lit(None).alias(name) for name in ROWS).cast(ROWS)
    return Judgements(rows, pl.LazyFrame(schema=CALLS), outputs.select(*OUTPUTS), Scoring("score"))
