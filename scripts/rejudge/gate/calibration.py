"""What is known of a rubric judge's agreement with people, and the four ways in which that is not enough."""

from dataclasses import dataclass

from rejudge.errors import GateError
from rejudge.inputs.task import Rubric

NEARLY_ALL = 0.9


class CalibrationError(GateError):
    """`reason` is one of `drift`, `unmeasured`, `ties` and `below_floor`."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """A statement about one stamp. What is undefined is None."""

    rubric: Rubric | None
    stamp: str
    n: int
    kappa: float | None
    ties: float | None
    weighted_kappa: float | None = None
    spearman: float | None = None
    exact: float | None = None
    length_bias: float | None = None
    self_scored: float | None = None
    unparsed: int = 0

    def require(self, *stamps: str) -> None:
        """Raise unless the judge may be trusted for scores with these stamps."""
        if self.n and (drifted := sorted(set(stamps) - {self.stamp})):
            raise CalibrationError(
                "drift",
                f"drift: scores are stamped {drifted[0]}, but the calibration covers {self.stamp}. "
                "Calibrate again with this rubric, model and settings.",
            )
        if self.kappa is None or self.rubric is None:
            raise CalibrationError(
                "unmeasured",
                f"agreement was not measured: kappa is undefined on {self.n} labelled cases. "
                "Calibrate on cases that people rated at several levels.",
            )
        if self.ties is not None and self.ties >= NEARLY_ALL:
            raise CalibrationError(
                "ties",
                f"the judge gave one and the same score to {self.ties:.0%} of the cases, so it tells nothing apart. "
                "Sharpen the levels, or calibrate on more varied cases.",
            )
        if self.kappa < self.rubric.floor:
            raise CalibrationError(
                "below_floor",
                f"kappa {self.kappa:.3f} is below the rubric's floor of {self.rubric.floor:g}. "
                "Clarify the rubric or use a stronger model, and calibrate again.",
            )
