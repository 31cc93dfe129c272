"""What is known of a rubric judge's agreement with people, and the four ways in which that is not enough."""

from dataclasses import dataclass

from rejudge.errors import GateError
from rejudge.gate.agreement import Agreement, PassRates
from rejudge.gate.conditions import FEWEST_ITEMS, beats_chance, beats_length, is_constant
from rejudge.gate.length import LengthCheck
from rejudge.inputs.task import Rubric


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
    distinct: int = 0  # cases that differ in their texts; a copy is answered from the store, and proves nothing
    ci: tuple[float, float] | None = None  # of kappa
    p_chance: float = 1
    label_ties: float = 0  # the share of the most common label
    pass_rates: PassRates | None = None  # with two levels, of which the higher is right
    length_check: LengthCheck | None = None

    def require(self, *stamps: str) -> None:
        """Raise unless the judge may be trusted for scores with these stamps."""
        if refusal := self.find_refusal(*stamps):
            raise CalibrationError(*refusal)

    def find_refusal(self, *stamps: str) -> tuple[str, str] | None:
        """The reason and the message."""
        if self.n and (drifted := sorted(set(stamps) - {self.stamp})):
            return "drift", (
                f"drift: scores are stamped {drifted[0]}, but the calibration covers {self.stamp}. "
                "Calibrate again with this rubric, model and settings."
            )
        if self.kappa is None or self.rubric is None:
            return "unmeasured", (
                f"agreement was not measured: kappa is undefined on {self.n} labelled cases. "
                "Calibrate on cases that people rated at several levels."
            )
        if self.distinct < FEWEST_ITEMS:
            return "unmeasured", (
                f"agreement was not measured: there are {self.distinct} different labelled cases, "
                f"fewer than {FEWEST_ITEMS}. Label more cases."
            )
        if is_constant(self.ties or 0, self.label_ties):
            return "ties", (
                f"the judge gave one and the same score to {self.ties:.0%} of the cases, and people to "
                f"{self.label_ties:.0%}. Sharpen the levels, and calibrate again."
            )
        if self.kappa < self.rubric.floor:
            fault = f"is below the rubric's floor of {self.rubric.floor:g}. Clarify the rubric or use a stronger model"
        elif not beats_chance(Agreement("kappa", self.distinct, self.kappa, self.ci, 0, self.p_chance)):
            fault = f"does not beat chance on these {self.distinct} cases. Label more, above all at the rare levels"
        elif not beats_length(self.length_check):
            fault = "is not shown to come from more than the outputs' length. Label more cases where length misleads"
        else:
            return None
        return "below_floor", f"kappa {self.kappa:.3f} {fault}, and calibrate again."
