"""From the judgement table to a score for each item and arm. Controls never enter a score."""

from dataclasses import replace

import numpy as np
import polars as pl

from rejudge.score.judgements import Judgements
from rejudge.score.table import Scores
from rejudge.stats.resampling import Floats, divide, mean_present
from rejudge.stats.wins import Wins


def score_tries(rows: pl.DataFrame) -> pl.DataFrame:
    """A `value` for each try and judge (and opponent): the weighted values over the positive weights."""
    keys = ["item_id", "arm", "sample", "judge", "opponent"]
    weighted = rows.lazy().select(*keys, pl.col("value") * pl.col("weight"), pl.col("weight").clip(0))
    return weighted.group_by(keys).sum().select(*keys, pl.col("value") / pl.col("weight")).collect()


def score_arms(judgements: Judgements, status: str, *, with_wins: bool = True) -> Scores:
    """Items without any score are left out, though not from `least` and `most`."""
    rows, scoring = judgements.main_rows, judgements.scoring
    counted = rows.filter("counts")
    scores = _tabulate(judgements, counted, status)
    wins = list_wins(judgements, counted) if scoring.counts_wins and (with_wins or scoring.is_sparse) else None
    if wins and scoring.is_sparse:
        by_judge = {
            name: list_wins(judgements, counted.filter(judge=judge)) for judge, name in enumerate(judgements.judges)
        }
        scores = scores.adjust(wins, by_judge)
    if counted.height < rows.height and scoring.bounds:
        least, most = (_suppose(judgements, rows, scores, *ends) for ends in (scoring.bounds, scoring.bounds[::-1]))
        scores = replace(scores, least=least, most=most)
    return replace(scores, wins=wins).keep_scored()


def _suppose(judgements: Judgements, rows: pl.DataFrame, scores: Scores, value: float, opposite: float) -> Scores:
    """The scores if each missing value were `value`, or `opposite` where its weight is negative."""
    if not judgements.scoring.is_sparse:
        supposed = pl.col("value").fill_null(pl.when(pl.col("weight") < 0).then(opposite).otherwise(value))
        return _tabulate(judgements, rows.with_columns(supposed), scores.status)
    # Adjusted values are no shares of an item's games, so each game that does not count moves them by its weight.
    games = rows.group_by("item_id", "arm").agg(value=pl.len(), lost=(~pl.col("counts")).sum())
    planned, lost = (np.nan_to_num(_lay_out(judgements, games, name)) for name in ("value", "lost"))

    def move(values: Floats) -> Floats:
        return values + divide(lost, planned.mean(0)) * (value - mean_present(values))

    return replace(scores, values=move(scores.values), by_judge={j: move(v) for j, v in scores.by_judge.items()})


def _tabulate(judgements: Judgements, rows: pl.DataFrame, status: str) -> Scores:
    def average(frame: pl.DataFrame, *keys: str) -> pl.DataFrame:
        return frame.group_by("item_id", "arm", *keys).agg(pl.col("value").mean())

    def average_tries(frame: pl.DataFrame, *keys: str) -> pl.DataFrame:
        """Within an opponent first: one with more tries is met more often, and must not weigh more."""
        has_tries = frame["sample"].null_count() < frame.height
        return average(average(frame, "judge", "opponent", *keys) if has_tries else frame, "judge", *keys)

    scoring, items = judgements.scoring, judgements.items
    if scoring.counts_wins:  # a try may play several rounds, and the shares add up only if each round counts once
        rows = rows.with_columns(sample=pl.lit(None, pl.String))
    by_judge = average_tries(score_tries(rows))
    by_criterion = average(
        average_tries(rows.filter(pl.col("criterion").is_in(scoring.dimensions)), "criterion"), "criterion"
    )
    lengths = average(judgements.number(judgements.outputs.select("item_id", "arm", value="length")))
    return Scores(
        scoring.primary,
        status,
        judgements.arms,
        judgements.item_ids,
        items["group"].to_list(),
        items["tags"].to_list(),
        _lay_out(judgements, lengths),
        _lay_out(judgements, average(by_judge)),
        by_judge={name: _lay_out(judgements, by_judge.filter(judge=n)) for n, name in enumerate(judgements.judges)},
        by_dimension={name: _lay_out(judgements, by_criterion.filter(criterion=name)) for name in scoring.dimensions},
        bounds=(scoring.bounds[0], scoring.bounds[1]) if scoring.bounds else None,
        scale=(scoring.scale[0], scoring.scale[1]) if scoring.scale else None,
    )


def _lay_out(judgements: Judgements, frame: pl.DataFrame, column: str = "value") -> Floats:
    table = np.full((len(judgements.item_ids), len(judgements.arms)), np.nan)
    table[frame["item_id"].to_numpy(), frame["arm"].to_numpy()] = frame[column].to_numpy()
    return table.round(12)  # polars adds in no fixed order, and the last bits must not decide a tie


def list_wins(judgements: Judgements, rows: pl.DataFrame) -> Wins:
    """Each winner of a call beats each loser and ties with the other winners. Two losers have not met."""
    if rows["opponent"].null_count():
        call = ("item_id", "judge", "call")
        rows = rows.select(*call, "arm", "value", asked=pl.struct("judge", "call").n_unique().over("item_id"))
        games = rows.filter(pl.col("value") > 0).join(rows.select(*call, opponent="arm", other="value"), on=call)
        share = (pl.when(pl.col("other") > 0).then(0.5).otherwise(1.0) / pl.col("asked")).sum()
    else:
        games, share = rows, pl.col("value").mean()
    pair = ("item_id", "arm", "opponent")
    won = games.filter(pl.col("arm") != pl.col("opponent")).group_by(pair).agg(share=share)
    item, winner, loser, shares = (column.to_numpy() for column in won.filter(pl.col("share") > 0).sort(pair))
    return Wins(item, winner, loser, shares, len(judgements.item_ids), len(judgements.arms))
