"""Each item's calls, in the compact form that the report's script reads. Prompts are rebuilt there from their parts."""

import json
from collections.abc import Sequence

import numpy as np
import polars as pl

from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.passes import MAIN, NOISE, POSITION
from rejudge.score.judgements import Judgements

CHECKS = (MAIN, POSITION, NOISE)
_quote = json.JSONEncoder(ensure_ascii=False).encode
_CALL = ("item_id", "call", "judge")


class Calls:
    """Made for all items at once, since polars is slow only on many small questions."""

    def __init__(self, judging_set: JudgingSet, judgements: Judgements) -> None:
        rows = _number_rows(judging_set, judgements)
        starts = pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift()) for key in _CALL)
        rows = rows.with_columns(place=starts.cum_sum() - 1, starts=starts)
        seats = rows.filter(pl.col("starts") | (pl.col("seat") != pl.col("seat").shift()))
        shown = seats.group_by("place", maintain_order=True).agg(shown="column")["shown"]
        replies = judgements.calls.select("request", "reply", "reasoning", "cause").collect()
        calls = rows.filter("starts").select("item_id", "check", "judge", "request", "place", shown=shown)
        calls = calls.join(replies, on="request", how="left", maintain_order="left")
        # Without reasons most replies stand many times, so a call names the first of its item that got the same.
        same = ("item_id", "reply", "reasoning", "cause", pl.col("shown").list.len())
        calls = calls.with_columns(answer=pl.col("place").min().over(same))
        firsts = calls.filter(pl.col("answer") == pl.col("place"))
        cells = rows.filter(pl.col("place").is_in(firsts["place"].implode())).group_by("place").agg("value", "reason")
        self._answers = firsts.join(cells, on="place", maintain_order="left").select(
            "item_id", "place", "reply", "reasoning", "cause", "value", "reason"
        )
        self._starts = np.searchsorted(
            self._answers["item_id"].to_numpy(), np.arange(len(judgements.item_ids) + 1)
        ).tolist()
        by_item = calls.group_by("item_id", maintain_order=True).agg("check", "judge", "shown", "answer")
        encoded = by_item.select("item_id", pl.struct(pl.exclude("item_id")).struct.json_encode())
        self._calls: dict[int, str] = dict(encoded.rows())

    def encode_calls(self, item: int) -> str:
        """JSON of parallel lists of numbers: `check`, `judge`, the columns `shown`, and the key of the `answer`."""
        return self._calls.get(item, '{"check":[]}')

    def list_answers(self, item: int) -> dict[int, list[object]]:
        """Each is the reply, its reasoning, why it did not parse, and the values and reasons by seat and criterion."""
        start, end = self._starts[item : item + 2]
        return {
            place: [reply, reasoning or None, cause, values, _locate(reasons, reply or "")]
            for _, place, reply, reasoning, cause, values, reasons in self._answers[start:end].rows()
        }


def _number_rows(judging_set: JudgingSet, judgements: Judgements) -> pl.DataFrame:
    """With the `column` that each output has in the judging set."""
    names = {"arm": judging_set.arms, "sample": judging_set.samples}
    columns = pl.DataFrame(names, dict.fromkeys(names, pl.String())).with_row_index("column")
    rows = judgements.number(
        judgements.rows.select(*_CALL, "check", "arm", "sample", "seat", "request", "value", "reason")
    )
    rows = rows.join(judgements.number(columns), on=("arm", "sample"), nulls_equal=True, maintain_order="left")
    return rows.with_columns(pl.col("check").cast(pl.Enum(CHECKS)).to_physical(), pl.col("value").round(6))


def _locate(reasons: Sequence[str | None], reply: str) -> list[object] | None:
    """A reason that stands in the reply is given as its start and end there, which halves the size of a page."""
    if not any(reasons):
        return None
    located: dict[str | None, object] = {None: None}
    for reason in filter(None, reasons):
        if reason not in located:
            located[reason] = _find_span(_quote(reason), reply) or reason
    return [located[reason or None] for reason in reasons]


def _find_span(quoted: str, reply: str) -> list[int] | None:
    """In UTF-16 units, as JavaScript counts."""
    if (start := reply.find(quoted)) < 0:
        return None
    if reply.isascii():
        return [start, start + len(quoted)]
    before, within = (len(text.encode("utf-16-le", "surrogatepass")) // 2 for text in (reply[:start], quoted))
    return [before, before + within]
