"""The two questions of an explanation. Stored replies are addressed by this text, so a change makes users pay again."""

import re
from collections import Counter
from collections.abc import Sequence

from rejudge.errors import SchemaViolationError
from rejudge.explain.explanation import Kind
from rejudge.inputs.dataset import Criterion, Item
from rejudge.inputs.documents import Document
from rejudge.inputs.task import Task
from rejudge.modes.base import Answer
from rejudge.modes.checklist import Checklist
from rejudge.modes.shapes import build_object, expect_keys, expect_text
from rejudge.stats.resampling import Floats

MOST_KINDS = 6
_NAME_CHARACTERS, _DESCRIPTION_CHARACTERS = 80, 400


class _AboutReasons(Checklist):
    """A question that shows the judges' reasons where a scorer would show outputs."""

    guidance = (
        "You are a careful analyst of errors. Judges gave low scores to some outputs of one system. You are not shown "
        "those outputs. In place of each, you are shown the reasons that the judges gave."
    )

    def __init__(self, criteria: tuple[Criterion, ...] = (Criterion(""),)) -> None:
        super().__init__(
            Task("WHAT THE JUDGES WERE ASKED", "REASONS", {}, (0, 1), has_criteria=True, criteria=criteria)
        )

    def describe_item(self, item: Item) -> str:
        return ""


class Proposing(_AboutReasons):
    """Write the checklist of failures. In its answer, each entry of `reasons` is a kind's name and description."""

    def describe_task(self) -> str:
        return (
            "Group the outputs that went wrong in the same way, even where their reasons use different words, and name "
            "each group as a general kind of failure. A kind is never a topic, a score or an output's number. "
            'For example, "it is curt", "it mocks the question" and "it scolds the user" would all be one kind. '
            f"Use as few kinds as you can: two or three are often enough, and {MOST_KINDS} are the most. "
            "No two may overlap. Do not count anything."
        )

    def describe_reply(self) -> str:
        return (
            'It has the form {"kinds": [{"name": "...", "description": "..."}, ...]}. A name has two to five words. '
            "A description is one general sentence, in your own words, that fits every output of its kind. "
            "Never copy a reason, or any detail of one."
        )

    def build_schema(self, size: int) -> Document:
        kind = build_object({"name": {"type": "string"}, "description": {"type": "string"}})
        return build_object({"kinds": {"type": "array", "items": kind, "minItems": 1}})

    def read(self, reply: Document, size: int) -> Answer:
        expect_keys(reply, ("kinds",))
        if not isinstance(listed := reply["kinds"], list) or not 0 < len(listed) <= 2 * MOST_KINDS:
            raise SchemaViolationError("wrong count", f"expected 1 to {MOST_KINDS} kinds")
        kinds: dict[str, tuple[str, ...]] = {}
        for kind in listed:
            expect_keys(kind, ("name", "description"))
            name = _tidy(kind["name"], _NAME_CHARACTERS)
            kinds.setdefault(name.casefold(), (name, _tidy(kind["description"], _DESCRIPTION_CHARACTERS)))
        return Answer((), tuple(kinds.values()))

    def invent_reply(self, qualities: Floats, shown: Sequence[str]) -> Document:
        """The commonest clauses."""
        counted = Counter(clause for text in shown for clause in _list_clauses(text))
        common = [clause for clause, _ in counted.most_common(MOST_KINDS)] or ["No reason"]
        return {"kinds": [{"name": clause, "description": _invent_description(clause)} for clause in common]}


class Sorting(_AboutReasons):
    """Hold one output's reasons against the kinds. It asks for names, since a small model mixes up numbers."""

    def __init__(self, kinds: Sequence[Kind]) -> None:
        super().__init__(tuple(Criterion(f"{kind.name}: {kind.description}") for kind in kinds))
        self._kinds = kinds

    def describe_task(self) -> str:
        listed = "\n".join(f"- {criterion.text}" for criterion in self.criteria)
        return f"Say which of these kinds of failure the reasons describe. Go by the reasons alone.\n{listed}"

    def describe_reply(self) -> str:
        return 'It has the form {"kinds": [NAME, ...]}. List only the kinds that clearly fit, or none.'

    def build_schema(self, size: int) -> Document:
        name = {"type": "string", "enum": [kind.name for kind in self._kinds]}
        return build_object({"kinds": {"type": "array", "items": name}})

    def read(self, reply: Document, size: int) -> Answer:
        expect_keys(reply, ("kinds",))
        if not isinstance(reply["kinds"], list):
            raise SchemaViolationError("wrong count", "`kinds` must be a list")
        names = [kind.name.casefold() for kind in self._kinds]
        if not (chosen := {str(name).strip().casefold() for name in reply["kinds"]}) <= set(names):
            raise SchemaViolationError("off the scale", "it names a kind that is not in the list")
        return Answer((tuple(float(name in chosen) for name in names),))

    def invent_reply(self, qualities: Floats, shown: Sequence[str]) -> Document:
        found = {_invent_description(clause) for clause in _list_clauses(shown[0])}
        return {"kinds": [kind.name for kind in self._kinds if kind.description in found]}


def _tidy(text: object, most: int) -> str:
    """A name goes into the next reply's schema, where servers refuse a double quote or a line break."""
    return " ".join(expect_text(text, "no text").replace('"', "'").split())[:most].rstrip()


def _list_clauses(text: str) -> list[str]:
    """For a simulated judge, which can only match words: each clause once, without its numbers and asides."""
    plain = re.sub(r"\d+", "N", re.sub(r"\(.*?\)|^- ", "", text, flags=re.MULTILINE))
    clauses = (clause.strip() for clause in re.split(r"[.:;,\n](?: and)?", plain))
    return list(dict.fromkeys(clause for clause in clauses if clause.count(" ") > 1))


def _invent_description(clause: str) -> str:
    return _tidy(f"A simulated judge found these words in the reasons: {clause}.", _DESCRIPTION_CHARACTERS)
