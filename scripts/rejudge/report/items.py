"""The data of the report's item browser."""

import numpy as np

from rejudge.files import round_floats
from rejudge.inputs.documents import Document
from rejudge.report.html import embed_json
from rejudge.score.projection import Projection
from rejudge.score.reader import Reader
from rejudge.stats.resampling import Floats, mean_present
from rejudge.store.verdicts import Store

_BUDGET_BYTES = 15_000_000


def embed_items(projection: Projection, store: Store) -> list[str]:
    """The most contested items, as many as fit. Items with an unparsed reply and no score come last."""
    by_judge = projection.values.mean(3)
    centred = by_judge - mean_present(by_judge.reshape(len(by_judge), -1), axis=1)[:, None, None]
    spreads = mean_present(np.ptp(centred, axis=0), axis=1)
    reader = Reader(projection.plan, store)
    embedded, room = [], _BUDGET_BYTES
    for item in np.argsort(-spreads.round(9), kind="stable").tolist():
        text = embed_json(
            _describe_item(projection, reader, item, by_judge[:, item]) | {"spread": round_floats(spreads[item])}
        )
        if (size := len(text.encode(errors="backslashreplace"))) <= room:
            embedded.append(text)
            room -= size
        elif size < _BUDGET_BYTES / 10:  # one giant must not crowd out all the rest
            break
    return embedded


def _describe_item(projection: Projection, reader: Reader, item: int, scores: Floats) -> Document:
    judging_set = projection.plan.judging_set
    replies: dict[tuple[str, str | None], int] = {}  # most replies stand many times
    calls = [
        [block.check, block.arms, [replies.setdefault((r.verdict.reply, r.cause), len(replies)) for r in readings]]
        for block, _, readings in reader.read_item(item)
    ]
    return {
        "id": judging_set.items[item].item_id,
        "source": judging_set.items[item].source,
        "tags": judging_set.items[item].tags,
        "outputs": judging_set.outputs[item],
        "scores": round_floats(scores.T.tolist()),
        "flags": [sorted(projection.flags.get((item, arm), ())) for arm in range(len(judging_set.runs))],
        "calls": calls,
        "replies": list(replies),
    }
