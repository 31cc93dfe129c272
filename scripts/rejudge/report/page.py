"""report.html"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rejudge.hashing import hash_value
from rejudge.inputs.documents import Document
from rejudge.report.html import embed_json, render_page
from rejudge.report.items import embed_items
from rejudge.report.prose import state_correction, state_finding, state_methods
from rejudge.score.projection import Projection
from rejudge.score.table import Scores
from rejudge.stats.resampling import divide, mean_present
from rejudge.store.verdicts import Store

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


def render_report(summary: Document, projection: Projection, scores: Scores, store: Store) -> str:
    plan, arms = projection.plan, summary["arms"]
    items = embed_items(projection, store)
    names = embed_json({"arms": scores.arms, "judges": [judge.name for judge in plan.judges]})
    estimates = [*arms.values(), *(found["corrected"] for found in arms.values() if "corrected" in found)]
    requests = [request for account in projection.accounts.values() for request in account.requests]
    return render_page(
        "report",
        f'{{"names":{names},"items":[{",".join(items)}]}}',
        s=summary,
        finding=state_finding(summary),
        correction=state_correction(summary),
        measure="win rate" if plan.mode.is_choice else "score",
        axis=Axis.around(value for found in estimates for value in (found["mean"], *found["ci"])),
        unit_axis=Axis([0, 0.5, 1]),
        heatmap=_compare_head_to_head(projection, scores, list(arms)[:_HEATMAP_ARMS]),
        items_shown=len(items),
        methods=state_methods(summary, plan, projection.largest_block),
        hashes={
            "instructions": hash_value(plan.question.instructions),
            "verdicts": store.fingerprint(sorted(requests)),
        },
    )


def _compare_head_to_head(
    projection: Projection, scores: Scores, arms: list[str]
) -> dict[str, list[tuple[float, int]]]:
    """For each pair: the share that the first won, a tie counting half, and on how many items."""
    order = [scores.arms.index(arm) for arm in arms]
    rows = {}
    for arm, index in zip(arms, order, strict=True):
        if projection.plan.mode.scores_whole_items:
            outcomes = (np.sign((scores.values[:, [index]] - scores.values[:, order]).round(9)) + 1) / 2
        else:
            won, lost = (
                side.sum(0, dtype=float)[:, order]
                for side in (projection.wins[:, :, index], projection.wins[..., index])
            )
            outcomes = divide(won, won + lost)
        counts = (~np.isnan(outcomes)).sum(0) * (np.array(order) != index)
        rows[arm] = list(zip(np.nan_to_num(mean_present(outcomes)).round(6).tolist(), counts.tolist(), strict=True))
    return rows
