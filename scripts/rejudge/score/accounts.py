"""What each judge's calls came to: how many, at what cost, and which did not parse."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from rejudge.errors import name_some
from rejudge.score.judgements import Judgements

_REFUSED = ("refused", "input too long", "rejected by the server")  # the reply is then the server's own words
_REMEDIES = {"truncated": " `--config retry_unparsed=true` asks just those again, with a higher limit."}


@dataclass(frozen=True)
class Account:
    """One judge's distinct calls."""

    calls: int
    unparsed: Mapping[str, int]  # by cause
    cost_usd: float
    answered_by: Mapping[str, int]  # by model


def count_calls(judgements: Judgements, judge: str) -> Account:
    calls = judgements.calls.select("judge", "cause", "model", "cost_usd").filter(judge=judge).collect()

    def count(column: str) -> dict[str, int]:
        return dict(calls.filter(pl.col(column) != "")[column].value_counts().sort(column).rows())

    return Account(calls.height, count("cause"), float(calls["cost_usd"].sum()), count("model"))


def measure_same_reply(judgements: Judgements, judge: str) -> tuple[float, int]:
    """The share of a judge's parsed replies that are the most common one of their size, and how many parsed."""
    rows = judgements.rows.lazy().filter(judge=judge).drop_nulls(["request", "value"])
    cell = pl.col("seat").hash(1) ^ pl.col("criterion").hash(2) ^ pl.col("value").hash(3)
    answers = (
        rows.select(pl.col("request", "item_id").hash(), "call", answer=cell.hash() // 2**20)  # small enough to add up
        .group_by("item_id", "call")
        .agg(pl.col("request").first(), pl.col("answer").sum(), size=pl.len())
    )
    counts = answers.unique("request").group_by("size", "answer").len().collect()
    parsed = int(counts["len"].sum())
    return int(counts.group_by("size").agg(pl.col("len").max())["len"].sum()) / max(parsed, 1), parsed


def describe_unparsed(judgements: Judgements) -> Iterator[str]:
    unparsed = judgements.rows.filter(pl.col("cause").is_not_null())
    for (judge, cause), rows in sorted(unparsed.partition_by("judge", "cause", as_dict=True).items()):
        calls = judgements.calls.filter(judge=judge, cause=cause).select("reply").collect()
        words = " ".join(calls["reply"][0].split())[:300] if cause in _REFUSED else ""
        items = name_some(rows["item_id"].unique(maintain_order=True))
        more = f" The server said: {words}" if words else _REMEDIES.get(str(cause), "")
        yield f"judge `{judge}`: {calls.height:,} unparsed ({cause}), on the items {items}.{more}"
