"""Reading a pass from the store, and keeping account of what was read."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from rejudge.inputs.documents import Document
from rejudge.modes.base import Answer
from rejudge.plan.passes import Block, Pass
from rejudge.plan.requests import Request
from rejudge.store.answers import Reading, read_answer
from rejudge.store.verdicts import Store


class Answered(NamedTuple):
    block: Block
    answers: list[Answer | None]  # one per judge
    readings: list[Reading]  # empty where no call was needed


@dataclass
class Account:
    """One judge's distinct calls."""

    requests: list[str] = field(default_factory=list)
    cost_usd: float = 0
    causes: Counter[str] = field(default_factory=Counter)
    unparsed_items: defaultdict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))  # by cause
    models: Counter[str] = field(default_factory=Counter)
    replies: Counter[tuple[int, int]] = field(default_factory=Counter)  # by block size and hash of the answer

    @property
    def same_reply(self) -> float:
        """The share of parsed replies that are the most common one for their block size."""
        most: dict[int, int] = {}
        for (size, _), count in self.replies.items():
            most[size] = max(most.get(size, 0), count)
        return sum(most.values()) / max(self.replies.total(), 1)

    def describe(self) -> Document:
        return {
            "calls": len(self.requests),
            "unparsed": dict(sorted(self.causes.items())),
            "cost_usd": self.cost_usd,
            "answered_by": dict(sorted(self.models.items())),
        }


class Reader:
    def __init__(self, plan: Pass, store: Store) -> None:
        self.plan, self.store = plan, store
        self.accounts = {judge.name: Account() for judge in plan.judges}
        self._counted: set[str] = set()

    def read_item(self, item: int) -> list[Answered]:
        answered = []
        for block in self.plan.blocks(item):
            readings = [self._read(item, request) for request in block.requests]
            answers = [reading.answer for reading in readings] or [block.known for _ in self.plan.judges]
            answered.append(Answered(block, answers, readings))
        return answered

    def _read(self, item: int, request: Request) -> Reading:
        reading = read_answer(self.store, request)
        account = self.accounts[request.judge.name]
        if reading.cause:
            account.unparsed_items[reading.cause][self.plan.judging_set.items[item].item_id] = None
        if request.key not in self._counted:
            self._counted.add(request.key)
            account.requests.append(request.key)
            account.cost_usd += reading.cost_usd
            if reading.verdict.model:
                account.models[reading.verdict.model] += 1
            if reading.answer:
                account.replies[len(reading.answer.values), hash(reading.answer.values)] += 1
            else:
                account.causes[reading.cause or ""] += 1
        return reading
