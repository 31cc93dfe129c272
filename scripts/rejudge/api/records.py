"""What goes into the Python API, and what comes out."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rejudge.errors import InputError
from rejudge.hashing import hash_bytes, hash_value
from rejudge.inputs.dataset import Item
from rejudge.inputs.messages import render_transcript
from rejudge.inputs.task import Rubric

Messages = Sequence[Mapping[str, Any]]  # in OpenAI's or Anthropic's shape
Criteria = Sequence[str | Mapping[str, Any]]  # texts, or mappings of `text`, `weight` and `name`


@dataclass(frozen=True)
class Checklist:
    """Criteria that are asked of every case, before its own. `floor` is the kappa that each must reach."""

    name: str
    version: str | int
    criteria: Criteria = ()
    floor: float = 0.6

    def as_rubric(self) -> Rubric:
        """The scale on which each criterion is calibrated."""
        return Rubric(self.name, self.version, "Is the criterion met?", {0: "No.", 1: "Yes."}, self.floor)


@dataclass(frozen=True)
class Case:
    """One output to score. `label` is people's score of it, and `model` the model that wrote it.

    `output` and `source` may be lists of messages, which become transcripts. `fields` holds what the judge's `shows`
    names. With a checklist, `criteria` are the case's own, and `label` has a 1 or a 0 for each criterion.
    """

    case_id: str
    output: str | Messages
    source: str | Messages = ""
    label: int | Sequence[int] | None = None
    model: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict, hash=False)
    criteria: Criteria = field(default=(), hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "case_id", str(self.case_id))
        for name, text in (("output", self.output), ("source", self.source)):
            object.__setattr__(self, name, _read_text(text, f"case {self.case_id!r}: `{name}`"))
        if not isinstance(self.fields, Mapping) or not all(isinstance(name, str) for name in self.fields):
            raise InputError(f"case {self.case_id!r}: `fields` must map names to values.")

    def as_item(self) -> Item:
        fields = dict(self.fields) | ({"criteria": self.criteria} if self.criteria else {})
        return Item(self.case_id, str(self.source), fields=fields, where="The case")

    @property
    def digest(self) -> str:
        """Of all that a judge may be shown, so that a score is not taken for that of an edited case."""
        fields = self.as_item().fields
        more = [hash_bytes(json.dumps(fields, sort_keys=True, default=str).encode())] if fields else []
        return hash_value([self.source, self.output, *more])


def _read_text(given: object, where: str) -> str:
    try:
        text = render_transcript(given) if isinstance(given, list | tuple) else given
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    if not isinstance(text, str) or text.encode(errors="replace").decode() != text:
        raise InputError(f"{where} must be text or a list of messages, with no half characters.")
    return text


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


class CriterionVerdict(NamedTuple):
    name: str
    met: bool
    reason: str


@dataclass(frozen=True)
class JudgeScore:
    case_id: str
    score: float  # a rubric's level, the lower median of the samples; or a checklist's weighted share
    reason: str
    evidence: tuple[str, ...]
    stamp: str
    samples: tuple[float, ...]
    disagreement: float  # the samples' spread over the rubric's range
    flagged: tuple[str, ...]
    candidate_chars: int
    self_scored: bool
    usage: Usage
    rubric: Rubric = field(repr=False)
    case_digest: str = field(repr=False)
    verdicts: tuple[CriterionVerdict, ...] = ()  # with a checklist


@dataclass(frozen=True)
class Comparison:
    winner: Literal["a", "b", "tie"]
    shown_first: Literal["a", "b"]
    flagged: tuple[str, ...]
    usage: Usage
    reason: str = ""  # with `reasons`; it calls the output that was shown first "1"
