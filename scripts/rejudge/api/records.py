"""What goes into the Python API, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rejudge.errors import InputError
from rejudge.hashing import hash_value
from rejudge.inputs.task import Rubric


@dataclass(frozen=True)
class Case:
    """One output to score. `label` is people's score of it, and `model` the model that wrote it."""

    case_id: str
    output: str
    source: str = ""
    label: int | None = None
    model: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "case_id", str(self.case_id))
        for name, text in (("output", self.output), ("source", self.source)):
            if not isinstance(text, str) or text.encode(errors="replace").decode() != text:
                raise InputError(f"case {self.case_id!r}: `{name}` must be text, with no half characters.")

    @property
    def digest(self) -> str:
        return hash_value([self.source, self.output])


def as_case(case: Case | Mapping[str, Any]) -> Case:
    try:
        return case if isinstance(case, Case) else Case(**case)
    except TypeError as error:
        raise InputError(f"A case is a `rejudge.Case`, or a mapping of its fields: {error}.") from None


@dataclass(frozen=True)
class Usage:
    """What the replies cost when they were bought. Tokens are None if the provider gave no count."""

    calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float
    latency_seconds: float = field(compare=False)  # how long this caller waited; next to nothing if it was stored


@dataclass(frozen=True)
class JudgeScore:
    case_id: str
    score: int  # the lower median of the samples, so always a level of the rubric
    reason: str
    evidence: tuple[str, ...]
    stamp: str
    samples: tuple[int, ...]
    disagreement: float  # the samples' spread over the rubric's range
    flagged: tuple[str, ...]
    candidate_chars: int
    self_scored: bool
    usage: Usage
    rubric: Rubric = field(repr=False)
    case_digest: str = field(repr=False)


@dataclass(frozen=True)
class Comparison:
    winner: Literal["a", "b", "tie"]
    shown_first: Literal["a", "b"]
    flagged: tuple[str, ...]
    usage: Usage
