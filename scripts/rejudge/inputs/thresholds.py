"""Minimums that a measured value has to reach."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """`metric` defaults to the primary one. `arms`, an arm's name or a glob, and `confident` are for scorers only."""

    minimum: float
    metric: str | None = None
    arms: str = "*"
    confident: bool = False  # the interval's lower end is held to the minimum, rather than the mean

    def is_met(self, value: float | None) -> bool:
        """What was not measured meets nothing."""
        return value is not None and value >= self.minimum
