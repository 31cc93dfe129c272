"""report.html"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rejudge.hashing import hash_bytes, hash_value
from rejudge.inputs.documents import Document
from rejudge.plan.passes import Pass
from rejudge.report.html import embed_json, render_page
from rejudge.report.items import embed_items
from rejudge.report.prose import state_correction, state_finding, state_methods
from rejudge.score.judgements import Judgements
from rejudge.score.scoring import score_arms
from rejudge.score.table import Scores
from rejudge.stats.resampling import divide

_HEATMAP_ARMS = 60


@dataclass(frozen=True)
class Axis:
    """Round ticks around some values."""

    ticks: list[float]

    @classmethod
    def around(cls, values: Iterable[float | None]) -> "Axis":
        known = [value for value in values if value is not None] or [0]
        span = (max(known) - min(known)) or 1
        unit = 10.0 ** math.floor(math.log10(span / 4))
        step = next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= 4.001)
        first = math.floor(min(known) / step + 1e-6)
        return cls([round(n * step, 9) for n in range(first, max(math.ceil(max(known) / step - 1e-6), first + 1) + 1)])

    def place(self, value: float) -> str:
        return f"{min(max((value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 0), 1):.2%}"


def render_report(summary: Document, plan: Pass, judgements: Judgements) -> str:
    arms, scores = summary["arms"], score_arms(judgements, summary["status"])
    items = embed_items(plan, judgements, scores)
    names = embed_json({"arms": scores.arms, "judges": [judge.name for judge in plan.judges]})
    estimates = [*arms.values(), *(found["corrected"] for found in arms.values() if "corrected" in found)]
    verdicts = "".join(judgements.calls["verdicts"].explode().drop_nulls().sort())
    return render_page(
        "report",
        f'{{"names":{names},"items":[{",".join(items)}]}}',
        s=summary,
        finding=state_finding(summary),
        correction=state_correction(summary),
        measure="win rate" if scores.wins else "score",
        axis=Axis.around(value for found in estimates for value in (found["mean"], *found["ci"])),
        unit_axis=Axis([0, 0.5, 1]),
        heatmap=_compare_head_to_head(scores, list(arms)[:_HEATMAP_ARMS]),
        items_shown=len(items),
        methods=state_methods(summary, plan, judgements.largest_block),
        hashes={
            "instructions": hash_value(plan.question.instructions),
            "verdicts": hash_bytes(verdicts.encode()),
        },
    )


def _compare_head_to_head(scores: Scores, arms: list[str]) -> dict[str, list[tuple[float, int]]]:
    """For each pair: the share that the first won, a tie counting half, and on how many items they met."""
    if wins := scores.wins:
        won = wins.total()
        met = won + won.T
    else:
        outcomes = [(np.sign((values[:, None] - scores.values).round(9)) + 1) / 2 for values in scores.values.T]
        won = np.array([np.nansum(row, 0) for row in outcomes])
        met = (won + won.T) * (1 - np.eye(len(won)))
    order = np.ix_(*[[scores.arms.index(arm) for arm in arms]] * 2)
    shares, counts = np.nan_to_num(divide(won, met))[order].round(6).tolist(), np.ceil(met.round(6))[order].tolist()
    return {arm: list(zip(shares[n], map(int, counts[n]), strict=True)) for n, arm in enumerate(arms)}
