"""One arm against another: the finding, its parts, and the items that got most worse."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rejudge.errors import RejudgeError
from rejudge.inputs.runs import Run
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.passes import MAIN
from rejudge.results.coverage import require_coverage
from rejudge.score.judgements import Judgements
from rejudge.score.scoring import score_arms, score_tries
from rejudge.score.table import Scores
from rejudge.stats.decisions import Decision, decide
from rejudge.stats.sample import Sample

_REGRESSIONS = 10


@dataclass(frozen=True)
class Asked:
    """What is to be decided."""

    one: Run
    other: Run
    margin: float | None
    looks: Sequence[int]  # the numbers of items after which it may stop; the last is all of them


@dataclass(frozen=True)
class Part:
    """The difference on one dimension, criterion or tag."""

    difference: float
    ci: tuple[float, float]
    n: int


@dataclass(frozen=True)
class Side:
    score: float
    output: str  # of several tries, the one that shows the regression best
    reasons: Mapping[str, Sequence[str]]  # by judge


@dataclass(frozen=True)
class Regression:
    item_id: str
    difference: float
    source: str
    arm: Side
    against: Side


@dataclass(frozen=True)
class ItemCount:
    used: int
    total: int


@dataclass(frozen=True)
class Compared:
    arm: str
    against: str
    runs: Mapping[str, str]  # by those two names
    margin: float | None
    finding: str
    difference: float
    ci: tuple[float, float]
    items: ItemCount
    stopped_early: bool
    more_items: int | None
    depends_on_missing: bool
    means: Mapping[str, float]
    by_dimension: Mapping[str, Part]
    by_tag: Mapping[str, Part]
    regressions: Sequence[Regression]


def _decide(asked: Asked, scores: Scores, sample: Sample | None = None) -> Decision:
    columns = scores.arms.index(asked.one.arm), scores.arms.index(asked.other.arm)
    return decide(sample or scores.sample, *columns, asked.margin, asked.looks if len(asked.looks) > 1 else ())


def can_stop(asked: Asked, judgements: Judgements) -> bool:
    """After a look. Too few parsed replies would fail the build, so then the next look may still make up for them."""
    main = judgements.main_rows
    try:
        require_coverage(judgements, "")
    except RejudgeError:
        return 2 * main.filter("counts").height < main.height  # a judge that mostly fails must not be asked on
    return _decide(asked, score_arms(judgements, "")).stop


def compare(asked: Asked, judging_set: JudgingSet, judgements: Judgements, scores: Scores) -> Compared:
    """`judgements` hold the items of the last look that was taken."""
    found, names, used = _decide(asked, scores), (asked.one.arm, asked.other.arm), len(judgements.item_ids)
    tags = judgements.items["tags"].to_list()
    return Compared(
        *names,
        {run.arm: run.run_id for run in (asked.one, asked.other)},
        asked.margin,
        found.finding,
        found.difference,
        found.ci,
        ItemCount(used, asked.looks[-1] + len(judging_set.skipped)),
        used < asked.looks[-1],
        found.more_items,
        found.depends_on_missing,
        {name: float(np.nanmean(scores.column(name))) for name in names},
        {name: _measure_part(asked, scores.narrow("dimension", name)) for name in scores.list_parts("dimension")},
        {tag: _measure_part(asked, scores, [tag in own for own in tags]) for tag in scores.list_parts("tag")},
        _list_regressions(asked, judging_set, judgements, scores),
    )


def _measure_part(asked: Asked, scores: Scores, kept: Sequence[bool] | None = None) -> Part:
    """Other items are blanked, not dropped, so that the interval allows for the stop as the finding's does."""
    sample = scores.sample
    if kept is not None:
        blank = np.where(kept, 0, np.nan)[:, None]
        low, high = (None if table is None else table + blank for table in (sample.low, sample.high))
        sample = replace(sample, values=sample.values + blank, low=low, high=high)
    found = _decide(replace(asked, margin=None), scores, sample)
    return Part(found.difference, found.ci, found.n)


def _list_regressions(
    asked: Asked, judging_set: JudgingSet, judgements: Judgements, scores: Scores
) -> list[Regression]:
    differences = (scores.column(asked.one.arm) - scores.column(asked.other.arm)).round(9)
    worst = [row for row in np.argsort(differences, kind="stable")[:_REGRESSIONS].tolist() if differences[row] < 0]
    places, columns = judging_set.places, judging_set.columns
    tries = score_tries(judgements.main_rows.filter("counts"))

    def describe(row: int, arm: str, best: bool) -> Side:
        item_id = scores.item_ids[row]
        own = tries.filter(item_id=judgements.item_ids.index(item_id), arm=judgements.arms.index(arm))
        by_try = own.group_by("sample").agg(pl.col("value").mean().round(9))
        sample = by_try.sort("value", "sample", descending=[best, False])["sample"][0]
        rows = judgements.rows.filter(pl.col("sample").eq_missing(sample), item_id=item_id, arm=arm, check=MAIN)
        reasons = (
            rows.drop_nulls("reason")
            .group_by("judge", maintain_order=True)
            .agg(pl.col("reason").unique(maintain_order=True))
        )
        output = judging_set.outputs[places[item_id]][columns[arm, sample]] or ""
        return Side(float(scores.column(arm)[row]), output, dict(reasons.rows()))

    return [
        Regression(
            scores.item_ids[row],
            float(differences[row]),
            judging_set.items[places[scores.item_ids[row]]].source,
            describe(row, asked.one.arm, best=False),
            describe(row, asked.other.arm, best=True),
        )
        for row in worst
    ]
