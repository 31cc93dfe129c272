"""A sample of a pass's stored verdicts: how old they are, where they came from and which model gave them."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from heapq import nsmallest
from math import ceil
from typing import NamedTuple

import numpy as np

from rejudge.buy.drift import LOOKS
from rejudge.buy.receipts import PROBE_REPEAT
from rejudge.hashing import draw
from rejudge.inputs.providers import Provider
from rejudge.inputs.scorer import Judge
from rejudge.plan.passes import Pass
from rejudge.plan.requests import Request, build_request
from rejudge.stats.resampling import Floats
from rejudge.store.answers import read_answer
from rejudge.store.verdicts import Store, Verdict

_FRESH_FOR = timedelta(days=7)
_FROM_AN_ITEM = 4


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

    Those that the noise check asked twice come first, since they show the judge's noise too.
    """
    samples: dict[Judge, list[Sample]] = {judge: [] for judge in judges}
    items = plan.judging_set.items
    each = max(_FROM_AN_ITEM, ceil(LOOKS[-1] / len(items)))
    wanted = dict.fromkeys(samples, LOOKS[-1])  # items with a verdict, still to be seen
    order = sorted(range(len(items)), key=lambda item: draw(0, "probe", items[item].item_id))
    for _, requests in plan.requests(order if samples and any(store) else ()):
        stored = [request for request in requests if not request.repeat and request.key in store]
        for judge in [judge for judge, left in wanted.items() if left]:
            chosen = nsmallest(each, (r for r in stored if r.judge is judge), key=lambda request: request.key)
            samples[judge] += filter(None, (_read_sample(store, request) for request in chosen))
            wanted[judge] -= bool(chosen)
        if not any(wanted.values()):
            break
    return {judge: sorted(found, key=lambda s: (s.twin is None, s.request.key)) for judge, found in samples.items()}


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
