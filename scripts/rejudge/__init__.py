"""Re-measure frozen model outputs with LLM judges. Names are loaded on first use, so importing is quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rejudge.api.agreement import agreement as agreement
    from rejudge.api.frames import load_judged_run as load_judged_run
    from rejudge.api.frames import load_judgements as load_judgements
    from rejudge.api.judge import LlmJudge as LlmJudge
    from rejudge.api.measure import JudgeMetric as JudgeMetric
    from rejudge.api.measure import measure as measure
    from rejudge.api.records import Case as Case
    from rejudge.api.records import Checklist as Checklist
    from rejudge.api.records import JudgeScore as JudgeScore
    from rejudge.errors import CostCapError as CostCapError
    from rejudge.errors import ProviderError as ProviderError
    from rejudge.errors import RejudgeError as RejudgeError
    from rejudge.errors import SchemaViolationError as SchemaViolationError
    from rejudge.files import SNAKEFILE as SNAKEFILE
    from rejudge.gate.calibration import Calibration as Calibration
    from rejudge.gate.calibration import CalibrationError as CalibrationError
    from rejudge.inputs.families import shares_family as shares_family
    from rejudge.inputs.task import Rubric as Rubric
    from rejudge.inputs.thresholds import Threshold as Threshold

_EXPORTS = {
    "api.agreement": ("agreement",),
    "api.frames": ("load_judged_run", "load_judgements"),
    "api.judge": ("LlmJudge",),
    "api.measure": ("JudgeMetric", "measure"),
    "api.records": ("Case", "Checklist", "JudgeScore"),
    "errors": ("CostCapError", "ProviderError", "RejudgeError", "SchemaViolationError"),
    "files": ("SNAKEFILE",),
    "gate.calibration": ("Calibration", "CalibrationError"),
    "inputs.families": ("shares_family",),
    "inputs.task": ("Rubric",),
    "inputs.thresholds": ("Threshold",),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'rejudge' has no attribute {name!r}")
    return getattr(import_module(f"rejudge.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
