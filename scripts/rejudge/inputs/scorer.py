"""What a scorer declares. `plan/scorers.py` reads it from a file, since its defaults depend on the mode."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rejudge.inputs.documents import Document
from rejudge.inputs.task import Task
from rejudge.inputs.thresholds import Threshold


@dataclass(frozen=True, eq=False)
class Judge:
    name: str
    provider: str
    model: str
    family: str
    max_tokens: int
    temperature: float | None = None
    reasoning: str | None = None
    price: Mapping[str, float] | None = None

    def settings(self) -> Document:
        """What a reply can depend on. It enters every request's hash."""
        return {
            "provider": self.provider,
            "model": self.model,
            "max_tokens": self.max_tokens,
            "temperature": self.temperature,
            "reasoning": self.reasoning,
        }


@dataclass(frozen=True)
class Protocol:
    outputs_per_call: int
    blinding: bool
    order_seed: int
    position_check_fraction: float = 0
    noise_check_fraction: float = 0
    contested_threshold: float = 0.5
    pair_fraction: float = 1
    both_orders: bool = False
    judges_per_item: int | None = None  # None: all of them


@dataclass(frozen=True)
class Validation:
    dataset_id: str
    mode: str | None = None
    metric: str | None = None
    min_metric: float | None = None
    pairs_per_item: int = 5
    runs: Mapping[str, Document] = field(default_factory=dict)
    accept: str = "people"  # with "construction", labels from running the task count too
    holdout: float | None = None


@dataclass(frozen=True)
class Comparison:
    """A decision that a scorer declares. `against` is an arm or the id of a run."""

    arm: str
    against: str
    margin: float | None = None
    stop_early: bool = False


@dataclass(frozen=True, kw_only=True)
class Scorer:
    path: Path
    scorer_id: str
    dataset_id: str
    arms_match: str | None = None
    skips_missing: bool = False
    thresholds: tuple[Threshold, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    validation: Validation | None = None


@dataclass(frozen=True, kw_only=True)
class JudgeScorer(Scorer):
    mode: str
    judges: tuple[Judge, ...]  # sorted by name, so their order in the file changes nothing
    prompt: str | None  # the text of the prompt file
    task: Task
    protocol: Protocol
    cost_cap_usd: float | None = None
    candidates: tuple[Judge, ...] = ()  # measured by `calibrate`, and used in no pass

    @property
    def floors(self) -> list[float | None]:
        """What a judge's agreement with people must reach: `min_metric`, and the rubric's floor."""
        validation, rubric = self.validation, self.task.rubric
        return [validation.min_metric if validation else None, rubric.floor if rubric else None]


@dataclass(frozen=True, kw_only=True)
class CodeScorer(Scorer):
    metric: str  # a built-in metric, or the name of a function in `source`
    source: str | None
    reference_id: str | None
    file: Path | None = None  # that `source` was read from
    reads_field: bool = False  # `metric` is the field of each output that holds its score
