"""The items that a report holds: their texts, scores and calls."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from rejudge.files import round_floats
from rejudge.inputs.documents import Document
from rejudge.plan.passes import Pass
from rejudge.report.calls import Calls
from rejudge.report.choosing import order_items
from rejudge.report.html import embed_json, number_text
from rejudge.results.flags import flag_scores
from rejudge.score.judgements import Judgements
from rejudge.score.scoring import score_arms
from rejudge.score.table import Scores
from rejudge.stats.resampling import Floats, mean_present

_MOST_TOO_LARGE = 20  # in a row, before the page counts as full: a few huge items must not keep all the rest out


def embed_items(
    summary: Document, plan: Pass, judgements: Judgements, named: Iterable[Sequence[str]], room: int
) -> list[str]:
    """The JSON of as many items as fit in `room` bytes. Each list in `named` holds items that a finding refers to."""
    ids, arms = judgements.item_ids, list(summary["arms"])
    values, spreads = _lay_out(score_arms(judgements, summary["status"], with_wins=False), ids, arms)
    flags: dict[str, dict[str, list[str]]] = defaultdict(dict)
    flagged = defaultdict(list)
    has_flags = any("counts" in found for found in summary["arms"].values())  # finding them means reading every text
    for (item_id, arm), raised in sorted(flag_scores(judgements, plan.judging_set, {}).items()) if has_flags else ():
        flags[item_id][arm] = sorted(set(raised))
        for flag in flags[item_id][arm]:
            flagged[arm, flag].append(item_id)
    unparsed = judgements.rows.select("item_id", "cause").drop_nulls()["item_id"].unique().sort().to_list()
    places = plan.judging_set.places
    calls, embedded, too_large = Calls(plan.judging_set, judgements), {}, 0
    for item in order_items(ids, values, spreads, [*named, *flagged.values(), unparsed]):
        described = _describe_texts(plan, places[ids[item]]) | {
            "scores": round_floats(values[item].tolist()),
            "spread": round_floats(spreads[item]),
            "flags": list(flags[ids[item]].items()),
            "answers": calls.list_answers(item),
        }
        text = f'{embed_json(described)[:-1]},"calls":{calls.encode_calls(item)}}}'
        if (size := len(text.encode(errors="backslashreplace")) + 1) <= room:
            embedded[item], room, too_large = text, room - size, 0
        elif (too_large := too_large + 1) == _MOST_TOO_LARGE:
            break
    return [embedded[item] for item in sorted(embedded)]


def _lay_out(scores: Scores, item_ids: Sequence[str], arms: Sequence[str]) -> tuple[Floats, Floats]:
    """Items x arms, and how far the judges lie apart on each item once their own harshness is taken out."""
    values, spreads = np.full((len(item_ids), len(arms)), np.nan), np.full(len(item_ids), np.nan)
    scored = set(scores.item_ids)
    rows = [row for row, item_id in enumerate(item_ids) if item_id in scored]
    values[rows] = (scores.values if scores.observed is None else scores.observed)[:, [*map(scores.arms.index, arms)]]
    by_judge = np.array(list((scores.observed_by_judge or scores.by_judge).values()))
    if len(by_judge) > 1:
        centred = by_judge - mean_present(by_judge.reshape(len(by_judge), -1), axis=1)[:, None, None]
        gaps = np.fmax.reduce(centred) - np.fmin.reduce(centred)
        spreads[rows] = mean_present(np.where((~np.isnan(centred)).sum(0) > 1, gaps, np.nan), axis=1)
    return values, spreads


def _describe_texts(plan: Pass, place: int) -> Document:
    """Outputs and fields are places in `texts`, since a field is often the same for every output."""
    given, mode = plan.judging_set, plan.mode
    item, texts = given.items[place], dict[str, int]()
    return {
        "id": item.item_id,
        "tags": item.tags,
        "source": item.source,
        "outputs": [None if text is None else number_text(texts, text) for text in given.outputs[place]],
        "fields": [[number_text(texts, text) for text in own] for own in given.shown[place]] if given.shown else [],
        "texts": list(texts),
        "criteria": [[one.name, one.text, one.weight] for one in mode.criteria_of(item)[len(mode.criteria) :]],
        "ending": mode.describe_item(item),
    }
