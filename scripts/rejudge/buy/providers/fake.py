"""An offline judge for examples and tests. It counts words, so it can never pass the gate."""

import json
import re
from functools import lru_cache

import numpy as np

from rejudge.buy.orders import Order
from rejudge.buy.providers.base import NO_TOKENS, Reply
from rejudge.hashing import draw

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


class FakeClient:
    def __init__(self, *_: object) -> None:
        """It has no server, and so needs nothing that other clients are given."""

    async def send(self, order: Order) -> Reply:
        request = order.request
        prompt, model = request.prompt, request.judge.model
        mode = prompt.question.mode
        traits = np.array([_find_traits(prompt.prefix, text) for text in prompt.shown])
        qualities = traits @ np.array([_WEIGHTS.get(column, _OVERALL) for column in prompt.columns]).T
        qualities **= 2  # texts with any sense in them score high on every trait
        noise = [[_wobble(request.key, str(n), column) for column in prompt.columns] for n in range(len(traits))]
        qualities += _NOISE * (np.array(noise) + _wobble(model))
        qualities[0] += _FIRST_PLACE_BONUS
        text = json.dumps(mode.invent_reply(qualities.round(6), prompt.shown))
        output = min(len(text) // 3, order.max_tokens)
        return Reply(text, "stop", model, NO_TOKENS | {"input": prompt.total_bytes // 4, "output": output})

    async def close(self) -> None:
        """It holds nothing open."""


def _wobble(*names: str) -> float:
    return draw(0, *names)[0] / 127.5 - 1


@lru_cache(maxsize=4096)
def _find_traits(source: str, text: str) -> tuple[float, float, float, float]:
    known, words = ([word[:5] for word in re.findall(r"\w{4,}|\d+", part.lower())] for part in (source, text))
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
