"""Minimums that a measured value has to reach."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """`metric` defaults to the primary one. `arms` is an arm's name or a glob, and is used by scorers only."""

    minimum: float
    metric: str | None = None
    arms: str = "*"

    def is_met(self, value: float | None) -> bool:
        """What was not measured meets nothing."""
        return value is not None and value >= self.minimum
