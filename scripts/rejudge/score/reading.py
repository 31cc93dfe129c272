"""Reading a pass's verdicts into the judgement table."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from rejudge.errors import SchemaViolationError, StoreError
from rejudge.modes.base import Answer
from rejudge.modes.replies import parse_reply
from rejudge.modes.rubric import find_misquotes
from rejudge.plan.passes import Pass
from rejudge.score.judgements import CALLS, OUTPUTS, ROWS, Judgements, Scoring, list_outputs
from rejudge.score.plans import FIELDS, list_lines
from rejudge.store.verdicts import Store

_REPLY = ("reply", "finish_reason", "size", "reasoning")  # all that parsing depends on


def read_judgements(
    plan: Pass,
    store: Store,
    lines: Path | None = None,
    names: Sequence[str] | None = None,
    items: Sequence[int] | None = None,
) -> Judgements:
    """`lines` is the plan's file, and `names` the verdicts of a lock, if there are any. `items` may choose a few."""
    blocks = _read_blocks(plan, lines.read_bytes() if lines else b"".join(list_lines(plan, items)))
    outputs = list_outputs(plan.judging_set)
    if items is not None:
        blocks, outputs = (frame.filter(pl.col("item").is_in(items)) for frame in (blocks, outputs))
    requests = (
        blocks.drop_nulls("request")
        .select("request", "judge", "size")
        .unique("request", keep="first", maintain_order=True)
    )
    verdicts = store.read_table(list(store.list_names(requests["request"])) if names is None else names)
    calls, answers = _choose_replies(plan, store, requests, verdicts)
    blocks = blocks.join(calls.select("request", "answer", "cause"), on="request", how="left", maintain_order="left")
    rows = _list_rows(plan, _answer_without_calls(plan, blocks, answers), outputs, answers)
    return Judgements(rows.cast(ROWS), calls.select(*CALLS).lazy(), outputs.select(*OUTPUTS), _describe_scoring(plan))


def _describe_scoring(plan: Pass) -> Scoring:
    mode = plan.mode
    lows, highs = zip(*map(mode.bound_score, plan.judging_set.items), strict=True)
    is_sparse = plan.scorer.protocol.pair_fraction < 1
    return Scoring(mode.primary, mode.bounds, (min(lows), max(highs)), mode.columns, mode.scored_together, is_sparse)


def _read_blocks(plan: Pass, lines: bytes) -> pl.DataFrame:
    schema = {name: pl.String() if name in ("request", "check", "shown") else pl.Int32() for name in FIELDS}
    return pl.read_csv(lines, separator="\t", has_header=False, schema=schema).with_columns(
        pl.col("shown").str.split(",").cast(pl.List(pl.Int32)),
        judge=pl.lit(pl.Series([judge.name for judge in plan.judges])).gather(pl.col("judge")),
    )


def _choose_replies(
    plan: Pass, store: Store, requests: pl.DataFrame, verdicts: pl.DataFrame
) -> tuple[pl.DataFrame, list[Answer | None]]:
    """For each request, the lowest attempt that parses, otherwise the last. Its `answer` is a place in the list."""
    verdicts = requests.join(verdicts, on="request", how="left", maintain_order="left_right")
    if (missing := verdicts.filter(pl.col("name").is_null())).height:
        raise StoreError(
            f"{store.folder}: the verdict {missing['request'][0]} is missing. Run `snakemake judged_runs` to buy it."
        )
    replies = verdicts.select(_REPLY).unique(maintain_order=True)  # without reasons, most stand many times
    answers: list[Answer | None] = []
    causes: list[str | None] = []
    for reply in replies.iter_rows():
        try:
            answers.append(parse_reply(plan.mode, *reply))
            causes.append(None)
        except SchemaViolationError as error:
            answers.append(None)
            causes.append(error.cause)
    replies = replies.with_row_index("answer").with_columns(cause=pl.Series(causes, dtype=pl.String))
    verdicts = verdicts.join(replies, on=_REPLY, maintain_order="left").rename({"name": "verdict"})
    if verdicts.height == requests.height:
        return verdicts.with_columns(verdicts=pl.concat_list("verdict")), answers
    totals = verdicts.group_by("request", maintain_order=True).agg(pl.col("cost_usd").sum(), verdicts="verdict")
    verdicts = verdicts.sort("attempt", "verdict").drop("cost_usd")
    preferred = pl.concat([verdicts.filter(pl.col("cause").is_null()), verdicts.reverse()])
    return totals.join(preferred.unique("request", keep="first"), on="request", maintain_order="left"), answers


def _answer_without_calls(plan: Pass, blocks: pl.DataFrame, answers: list[Answer | None]) -> pl.DataFrame:
    """Equal outputs tie without a call. Their answer joins the list."""
    if not blocks["request"].null_count():
        return blocks
    answers.append(plan.mode.answer_without_call(["", ""]))
    return blocks.with_columns(pl.col("answer").fill_null(len(answers) - 1))


def _list_rows(
    plan: Pass, blocks: pl.DataFrame, outputs: pl.DataFrame, answers: Sequence[Answer | None]
) -> pl.DataFrame:
    places = pl.Int32()
    criteria = pl.DataFrame(
        [
            (item, place, criterion.name, criterion.weight)
            for item, described in enumerate(plan.judging_set.items)
            for place, criterion in enumerate(plan.mode.criteria_of(described))
        ],
        {"item": places, "place": places, "criterion": pl.String(), "weight": pl.Float64()},
        orient="row",
    )
    cells = pl.DataFrame(
        [
            (number, seat + 1, place, value, (answer.reasons[seat][place] or None) if answer.reasons else None)
            for number, answer in enumerate(answers)
            if answer
            for seat, values in enumerate(answer.values)
            for place, value in enumerate(values)
        ],
        {
            "answer": blocks.schema["answer"],
            "seat": places,
            "place": places,
            "value": pl.Float64(),
            "reason": pl.String(),
        },
        orient="row",
    )
    arms = pl.lit(pl.Series(plan.judging_set.arms))
    seats = blocks.with_columns(seat=pl.int_ranges(1, pl.col("shown").list.len() + 1, dtype=places))
    seats, opponent = seats.explode("shown", "seat"), None
    if plan.mode.opponents:  # the seats of a call are rows that follow each other
        other = pl.lit(pl.Series(plan.mode.opponents)).gather(pl.col("seat") - 1)
        opponent = arms.gather(pl.col("column").gather(pl.int_range(pl.len()) - pl.col("seat") + 1 + other))
    seats = seats.rename({"shown": "column"}).with_columns(
        opponent=opponent,
        misquote=_find_misquotes(plan, seats, answers),
    )
    return (
        seats.lazy()
        .join(outputs.lazy(), on=("item", "column"), maintain_order="left")
        .join(criteria.lazy(), on="item", maintain_order="left_right")
        .join(cells.lazy(), on=("answer", "seat", "place"), how="left", maintain_order="left")
        .select(*ROWS)
        .collect()
    )


def _find_misquotes(plan: Pass, seats: pl.DataFrame, answers: Sequence[Answer | None]) -> pl.Series | bool:
    if not any(answer and answer.evidence for answer in answers):
        return False
    texts = plan.judging_set.outputs
    quoted = (
        (answers[number], texts[item][column]) for number, item, column in seats["answer", "item", "shown"].iter_rows()
    )
    return pl.Series([bool(answer and find_misquotes(answer.evidence, text or "")) for answer, text in quoted])
