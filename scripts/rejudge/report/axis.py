"""The axis of a plot: round ticks around some values."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from rejudge.inputs.documents import Document


@dataclass(frozen=True)
class Axis:
    ticks: list[float]  # evenly spaced

    @classmethod
    def around(cls, values: Iterable[float | None]) -> "Axis":
        known = [value for value in values if value is not None] or [0]
        span = (max(known) - min(known)) or 1
        unit = 10.0 ** math.floor(math.log10(span / 4))
        step = next(unit * factor for factor in (1, 2, 2.5, 5, 10) if span / (unit * factor) <= 4.001)
        first = math.floor(min(known) / step + 1e-6)
        return cls([round(n * step, 9) for n in range(first, max(math.ceil(max(known) / step - 1e-6), first + 1) + 1)])

    @classmethod
    def around_estimates(cls, estimates: Iterable[Document]) -> "Axis":
        return cls.around(value for found in estimates for value in (found["mean"], *found["ci"]))

    def place(self, value: float) -> str:
        return f"{min(max((value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 0), 1):.2%}"
