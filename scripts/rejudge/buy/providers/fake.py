"""An offline judge for examples and tests. It counts words, so it can never pass the gate."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rejudge.buy.orders import Order
from rejudge.buy.providers.base import NO_TOKENS, Reply
from rejudge.hashing import draw
from rejudge.inputs.documents import Document
from rejudge.stats.resampling import Floats

_NOISE = 0.05
_FIRST_PLACE_BONUS = 0.03
# How much each dimension cares that a text is grounded, complete, free of repeats and well formed.
_WEIGHTS = {
    "consistency": (0.9, 0.1, 0, 0),
    "faithfulness": (0.9, 0.1, 0, 0),
    "relevance": (0.2, 0.7, 0.1, 0),
    "fluency": (0, 0, 0.4, 0.6),
    "coherence": (0.1, 0.2, 0.4, 0.3),
}
_OVERALL = (0.3, 0.35, 0.25, 0.1)
# Where a field such as a gold answer is shown: how much each cares that a text has its words, and no others.
_GOLD_WEIGHTS = {"completeness": (1, 0), "focus": (0, 1)}
_FIELD = re.compile(r"<field-\w+>(.*?)</field-\w+>", re.DOTALL)
_WORD = re.compile(r"\w{4,}|\d+")


class FakeClient:
    def __init__(self, *_: object) -> None:
        """It has no server, and so needs nothing that other clients are given."""

    async def send(self, order: Order) -> Reply:
        request = order.request
        prompt, model = request.prompt, request.judge.model
        mode = prompt.question.mode
        gold = " ".join(_FIELD.findall(prompt.prefix))
        if gold:
            traits = np.array([_compare_with_gold(prompt.prefix, gold, text) for text in prompt.shown])
            qualities = traits @ np.array([_GOLD_WEIGHTS.get(column, (0.6, 0.4)) for column in prompt.columns]).T
        else:
            traits = np.array([_find_traits(prompt.prefix, text) for text in prompt.shown])
            qualities = traits @ np.array([_WEIGHTS.get(column, _OVERALL) for column in prompt.columns]).T
            qualities **= 2  # texts with any sense in them score high on every trait
        noise = [[_wobble(request.key, str(n), column) for column in prompt.columns] for n in range(len(traits))]
        qualities += _NOISE * (np.array(noise) + _wobble(model))
        qualities[0] += _FIRST_PLACE_BONUS
        reply = mode.invent_reply(qualities.round(6), prompt.shown)
        if gold and mode.task.reasons:
            _give_reasons(reply, [_explain(prompt.prefix, gold, text) for text in prompt.shown], qualities.mean(1))
        text = json.dumps(reply)
        output = min(len(text) // 3, order.max_tokens)
        return Reply(text, "stop", model, NO_TOKENS | {"input": prompt.total_bytes // 4, "output": output})

    async def close(self) -> None:
        """It holds nothing open."""


def _wobble(*names: str) -> float:
    return draw(0, *names)[0] / 127.5 - 1


def _list_stems(text: str) -> list[str]:
    return [word[:5] for word in _WORD.findall(text.lower())]


def _compare_with_gold(material: str, gold: str, text: str) -> tuple[float, float]:
    """Nobody words it just as the gold text does, so four fifths count as all. A scrap is too short for focus."""
    wanted, words = set(_list_stems(gold)), _list_stems(text)
    shared, foreign = len(wanted & set(words)), len(set(words) - set(_list_stems(material)))
    focus = (shared - 2 * max(foreign - 2, 0)) / max(len(words), 0.5 * len(wanted), 1)
    return min(1.25 * shared / max(len(wanted), 1), 1), min(max(1.25 * focus, 0), 1)


def _explain(material: str, gold: str, text: str) -> str:
    wanted, known, words = set(_list_stems(gold)), set(_list_stems(material)), _list_stems(text)
    foreign = list(dict.fromkeys(word for word in _WORD.findall(text.lower()) if word[:5] not in known))
    faults = {
        f", and {len(foreign)} that the source lacks ({', '.join(foreign[:3])})": len(foreign) > 2,
        f", and it repeats {len(words) - len(set(words))} words": len(words) - len(set(words)) > 3,
    }
    found = f"has {len(wanted & set(words))} of the gold text's {len(wanted)} key words"
    return found + "".join(fault for fault, holds in faults.items() if holds)


def _give_reasons(reply: Document, reasons: Sequence[str], qualities: Floats) -> None:
    for number, reason in enumerate(reasons, 1):
        if str(number) in reply:
            reply[str(number)]["reason"] = f"Fake judge: it {reason}."
    if "reason" in reply:
        reply["reason"] = f"Fake judge: output {qualities.argmax() + 1} {reasons[int(qualities.argmax())]}."


@lru_cache(maxsize=4096)
def _find_traits(source: str, text: str) -> tuple[float, float, float, float]:
    known, words = _list_stems(source), _list_stems(text)
    if not words:
        return 0, 0, 0, 0
    shared = len(set(words) & set(known))
    formed = (text[0].isupper() + text.rstrip().endswith((".", "!", "?"))) / 2
    return (
        shared / len(set(words)),
        min(shared / (0.6 * len(set(known))), 1),
        (len(set(words)) / len(words)) ** 2,
        formed,
    )
