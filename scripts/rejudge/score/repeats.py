"""The position and noise checks: does a verdict hold when it is asked for again?"""

from collections.abc import Sequence
from dataclasses import dataclass

from rejudge.inputs.documents import Document
from rejudge.plan.passes import MAIN
from rejudge.score.reader import Answered


@dataclass
class Repeats:
    """One judge under one check. A verdict is a whole choice, or one score of one output on one dimension."""

    items: int = 0
    verdicts: int = 0
    held: int = 0
    change: float = 0

    def add(self, answered: Sequence[Answered], check: str, judge: int, is_choice: bool) -> None:
        if again := _list_verdicts(answered, check, judge, is_choice):
            first = _list_verdicts(answered, MAIN, judge, is_choice)
            pairs = [(first[key], values) for key, values in again.items() if key in first]
            self.items += bool(pairs)
            self.verdicts += len(pairs)
            self.held += sum(before == after for before, after in pairs)
            self.change += sum(max(abs(a - b) for a, b in zip(*pair, strict=True)) for pair in pairs)

    def describe(self) -> Document:
        held, change = (self.held / self.verdicts, self.change / self.verdicts) if self.verdicts else (None, None)
        return {"held": held, "mean_change": change, "items": self.items, "n": self.verdicts}


def _list_verdicts(answered: Sequence[Answered], check: str, judge: int, is_choice: bool) -> dict[object, list[float]]:
    """Keyed by arms, never by the seat that they had."""
    verdicts: dict[object, list[float]] = {}
    for block, answers, _ in answered:
        if block.check == check and not block.known and (answer := answers[judge]):
            seats = sorted(zip(block.arms, answer.values, strict=True))
            if is_choice:
                verdicts[frozenset(block.arms)] = [values[0] for _, values in seats]
            else:
                verdicts |= {(arm, n): [value] for arm, values in seats for n, value in enumerate(values)}
    return verdicts
