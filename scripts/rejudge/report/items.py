"""The data of the report's item browser."""

import numpy as np
import polars as pl

from rejudge.files import round_floats
from rejudge.plan.passes import Pass
from rejudge.report.html import embed_json
from rejudge.results.flags import flag_scores
from rejudge.score.judgements import Judgements
from rejudge.score.table import Scores
from rejudge.stats.resampling import mean_present

_BUDGET_BYTES = 15_000_000


def embed_items(plan: Pass, judgements: Judgements, scores: Scores) -> list[str]:
    """The most contested items, as many as fit. Items with an unparsed reply and no score come last."""
    ids, judging_set = judgements.item_ids, plan.judging_set
    by_judge = np.full((len(scores.by_judge), len(ids), len(scores.arms)), np.nan)
    by_judge[:, np.isin(ids, scores.item_ids)] = list(scores.by_judge.values())
    centred = by_judge - mean_present(by_judge.reshape(len(by_judge), -1), axis=1)[:, None, None]
    spreads = mean_present(np.ptp(centred, axis=0), axis=1)
    flags, calls = flag_scores(judgements, judging_set, {}), _list_calls(judgements)
    embedded, room = [], _BUDGET_BYTES
    for item in np.argsort(-spreads.round(9), kind="stable").tolist():
        replies: dict[tuple[str, str | None], int] = {}  # most replies stand many times
        shown = [
            [check, arms, [replies.setdefault(reply, len(replies)) for reply in zip(texts, causes, strict=True)]]
            for check, arms, texts, causes in calls.filter(item_id=item)["check", "arm", "reply", "cause"].rows()
        ]
        described = judging_set.items[item]
        text = embed_json(
            {
                "id": described.item_id,
                "source": described.source,
                "tags": described.tags,
                "outputs": [judging_set.outputs[item][judging_set.arms.index(arm)] for arm in scores.arms],
                "scores": round_floats(by_judge[:, item].T.tolist()),
                "flags": [sorted(flags.get((described.item_id, arm), ())) for arm in scores.arms],
                "calls": shown,
                "replies": list(replies),
                "spread": round_floats(spreads[item]),
            }
        )
        if (size := len(text.encode(errors="backslashreplace"))) <= room:
            embedded.append(text)
            room -= size
        elif size < _BUDGET_BYTES / 10:  # one giant must not crowd out all the rest
            break
    return embedded


def _list_calls(judgements: Judgements) -> pl.DataFrame:
    """A row per block, with the arms in the order shown and each judge's reply."""
    rows, block = judgements.number(judgements.rows), ["item_id", "call"]
    seats = rows.unique([*block, "seat"], keep="first", maintain_order=True)
    asked = rows.filter(seat=1).unique([*block, "judge"], keep="first", maintain_order=True).select(*block, "request")
    replies = asked.join(judgements.calls, on="request", how="left", maintain_order="left")
    answered = pl.col("reply", "cause").filter(pl.col("request").is_not_null())
    shown = seats.group_by(*block, "check", maintain_order=True).agg("arm")
    return shown.join(replies.group_by(block).agg(answered), on=block, maintain_order="left")
