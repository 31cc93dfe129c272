"""Grade with a rubric: one output at a time, with a reason and quoted evidence."""

from collections.abc import Mapping, Sequence

from rejudge.errors import SchemaViolationError
from rejudge.inputs.dataset import Criterion, Item
from rejudge.inputs.documents import Document
from rejudge.inputs.labels import Labels
from rejudge.inputs.task import Task
from rejudge.modes.base import Answer
from rejudge.modes.grade import Grade
from rejudge.modes.rating import RaterQuestion
from rejudge.modes.shapes import build_object, expect_among, expect_keys, expect_text
from rejudge.modes.single import Single
from rejudge.stats.resampling import Floats


class RubricGrade(Single, Grade):
    guidance = "You are a careful, impartial evaluator. Score the output against the rubric."

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        assert task.rubric
        self.rubric = task.rubric

    @property
    def levels(self) -> Sequence[int]:
        return tuple(self.rubric.levels)

    def describe_task(self) -> str:
        levels = "\n".join(f"- {score}: {text}" for score, text in self.rubric.levels.items())
        return f"Criterion: {self.rubric.criterion}\nGive the score whose description fits best:\n{levels}"

    def describe_reply(self) -> str:
        if self.task.reasons:  # a small judge quotes any placeholder that it is offered
            return (
                'It has the form {"reason": "...", "evidence": ["...", ...], "score": SCORE}. First give the reason, '
                "in one or two sentences. The evidence lists quotes copied exactly from the output: at least one, "
                "unless the output has no text."
            )
        return (
            'It has the form {"score": SCORE, "reason": "a short justification", "evidence": ["a quote", ...]}, '
            'with at least one quote copied exactly from the output. If the output is empty, quote "(empty)".'
        )

    def describe_method(self, dimensions: str) -> str:
        return super().describe_method(f"the rubric {self.rubric.stamp}")

    def find_size(self, item: Item, shown: Sequence[str]) -> int:
        """The fewest quotes that a reply may have."""
        return int(not self.task.reasons or bool(shown[0].strip()))

    def build_schema(self, size: int) -> Document:
        score = {"type": "integer", "enum": list(self.levels)}
        evidence = {"type": "array", "items": {"type": "string"}, "minItems": size}
        if self.task.reasons:
            return build_object({"evidence": evidence, "score": score}, reason=True)
        return build_object({"score": score, "reason": {"type": "string"}, "evidence": evidence})

    def read(self, reply: Document, size: int) -> Answer:
        expect_keys(reply, ("score", "reason", "evidence"))
        score, reason = expect_among(reply["score"], self.levels), expect_text(reply["reason"])
        if not isinstance(evidence := reply["evidence"], list) or len(evidence) < size:
            raise SchemaViolationError("no evidence", "a score that nobody can review is not a measurement")
        quotes = tuple(expect_text(quote, "no evidence") for quote in evidence if size or quote != "")
        return Answer(((score,),), ((reason,),), quotes)

    def invent_reply(self, qualities: Floats, shown: Sequence[str]) -> Document:
        score = self.find_level(qualities[0, 0])
        evidence = [quote] if (quote := shown[0].strip()[:60]) else [] if self.task.reasons else ["(empty)"]
        return {"score": score, "reason": self.rubric.levels[score], "evidence": evidence}

    def find_dimensions(self, labels: Labels, criteria: Sequence[Criterion]) -> Sequence[str]:
        return labels.dimensions if len(labels.dimensions) == 1 else super().find_dimensions(labels, criteria)

    def list_questions(self, item: Item) -> tuple[RaterQuestion, ...]:
        return (RaterQuestion(self.rubric.name, self.rubric.name, self.rubric.criterion),)

    def list_ratings(self) -> Mapping[str, str]:
        return {str(score): f"{score}: {text}" for score, text in self.rubric.levels.items()}

    def allows_rating(self, score: float) -> bool:
        return score in self.levels


def find_misquotes(evidence: Sequence[str], candidate: str) -> list[str]:
    """The quotes that are not in the candidate, white space aside."""
    text = " ".join(candidate.split()) or "(empty)"
    return [quote for quote in evidence if " ".join(quote.split()) not in text]
