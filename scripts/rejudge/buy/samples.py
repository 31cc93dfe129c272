"""A sample of a pass's stored verdicts: how old they are, where they came from and which model gave them."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from math import ceil
from typing import NamedTuple

import numpy as np

from rejudge.buy.drift import LOOKS
from rejudge.buy.receipts import PROBE_REPEAT
from rejudge.hashing import draw
from rejudge.inputs.providers import Provider
from rejudge.inputs.scorer import Judge
from rejudge.plan.passes import MAIN, NOISE, Pass
from rejudge.plan.requests import Request, build_request
from rejudge.stats.resampling import Floats
from rejudge.store.answers import read_answer
from rejudge.store.verdicts import Store, Verdict

_FRESH_FOR = timedelta(days=7)
_FROM_AN_ITEM = 8
_ENOUGH = 160  # more than a probe takes, since it takes only those that are in doubt


class Sample(NamedTuple):
    request: Request
    verdict: Verdict
    values: Floats
    twin: Floats | None  # the values of the same request in the noise check

    @property
    def probe(self) -> Request:
        return build_request(self.request.judge, self.request.prompt, PROBE_REPEAT)


def draw_samples(plan: Pass, store: Store, judges: Iterable[Judge]) -> dict[Judge, list[Sample]]:
    """Parsed verdicts, chosen by hash so that adding to the pass leaves most of the sample as it was.

    The items go in the order in which the noise check takes them. Without the requests that it asked twice, a probe
    knows nothing of the judge's noise, and could find no change in a pick or a pair.
    """
    samples: dict[Judge, dict[str, Sample]] = {judge: {} for judge in judges}
    items, seed = plan.judging_set.items, plan.scorer.protocol.order_seed
    each = max(_FROM_AN_ITEM, ceil(LOOKS[-1] / len(items)))
    seen = dict.fromkeys(samples, 0)  # items with a verdict
    order = sorted(range(len(items)), key=lambda item: draw(seed, NOISE, items[item].item_id))
    for item in order if any(store) else ():
        short = [judge for judge in samples if seen[judge] < LOOKS[-1] and len(samples[judge]) < _ENOUGH]
        if not short:
            break
        blocks = takewhile(lambda block: block.check == MAIN, plan.blocks(item))
        requests = sorted((request for block in blocks for request in block.requests), key=lambda r: r.key)
        for judge in short:
            chosen = list(islice((r for r in requests if r.judge is judge and r.key in store), each))
            samples[judge] |= {r.key: sample for r in chosen if (sample := _read_sample(store, r))}
            seen[judge] += bool(chosen)
    return {j: sorted(found.values(), key=lambda s: (s.twin is None, s.request.key)) for j, found in samples.items()}


def _read_sample(store: Store, request: Request) -> Sample | None:
    if not (reading := read_answer(store, request)).answer:
        return None
    twin = build_request(request.judge, request.prompt, 1)
    again = read_answer(store, twin).answer if twin.key in store else None
    values = np.array(reading.answer.values, dtype=float)
    return Sample(request, reading.verdict, values, np.array(again.values, dtype=float) if again else None)


def find_doubt(verdict: Verdict, provider: Provider) -> str | None:
    """Why today's judge may not be the one that gave this verdict."""
    if provider.api == "fake":
        return None
    if verdict.bought_on is None:
        return "are of unknown age"
    if verdict.address != provider.address:
        return "came from another address"
    return "are over a week old" if verdict.bought_on < (datetime.now(UTC) - _FRESH_FOR).date().isoformat() else None
