"""What a judge is asked about: named dimensions on a scale, or a rubric."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from rejudge.errors import InputError
from rejudge.hashing import hash_value
from rejudge.inputs.documents import Document
from rejudge.inputs.tables import fold

NEWS_DIMENSIONS = {
    "coherence": "Do the sentences build an organised whole rather than a heap of facts?",
    "consistency": "Is every statement supported by the source?",
    "fluency": "Is each sentence grammatical and easy to read?",
    "relevance": "Does it keep what matters most in the source, and leave out the rest?",
}


@dataclass(frozen=True)
class Rubric:
    """One criterion, and the description that earns each score. `floor` is the kappa that a judge must reach."""

    name: str
    version: str | int
    criterion: str
    levels: Mapping[int, str]
    floor: float = 0.6

    def __post_init__(self) -> None:
        texts = [self.name, str(self.version), self.criterion]
        if not isinstance(self.levels, Mapping) or not 2 <= len(self.levels) <= 101:
            raise InputError(f"rubric {self.name}: `levels` must map 2 to 101 scores to their descriptions.")
        if not all(re.fullmatch(r"-?\d{1,6}", str(score)) for score in self.levels):
            raise InputError(f"rubric {self.name}: each key of `levels` must be a whole number.")
        levels = {int(score): text for score, text in self.levels.items()}
        if len(levels) < len(self.levels):
            raise InputError(f"rubric {self.name}: a score stands twice in `levels`. Keep one.")
        if not all(isinstance(text, str) and text.strip() for text in [*texts, *levels.values()]):
            raise InputError(f"rubric {self.name}: its name, version, criterion and every level need text.")
        if not 0 <= self.floor <= 1:
            raise InputError(f"rubric {self.name}: `floor` is a kappa, so it lies between 0 and 1.")
        object.__setattr__(self, "levels", dict(sorted(levels.items())))

    def describe(self) -> Document:
        """All that scores depend on. The floor is not part of it: raising it is no drift."""
        levels = {str(score): text for score, text in self.levels.items()}
        return {"name": self.name, "version": str(self.version), "criterion": self.criterion, "levels": levels}

    @property
    def stamp(self) -> str:
        """`name@version+hash`: the hash covers the wording, so a forgotten version bump still shows."""
        return f"{self.name}@{self.version}+{hash_value(self.describe(), 8)}"


@dataclass(frozen=True)
class Task:
    source_label: str
    output_label: str
    dimensions: Mapping[str, str]  # sorted by name; a rubric is one dimension under its own name
    scale: tuple[int, int]
    rubric: Rubric | None = None

    def describe(self) -> Document:
        """The task as a scorer would write it, with nothing left to a default."""
        labels: Document = {"source_label": self.source_label, "output_label": self.output_label}
        if self.rubric:
            return labels | {"rubric": self.rubric.describe()}
        return labels | {"dimensions": dict(self.dimensions), "scale": list(self.scale)}


def build_task(document: Document | None, origin: object = "task") -> Task:
    if not document:
        return Task("ARTICLE", "SUMMARIES", NEWS_DIMENSIONS, (1, 5))
    labels = document.get("source_label", "SOURCE"), document.get("output_label", "OUTPUTS")
    if "rubric" in document:
        if document.keys() & {"dimensions", "scale"}:
            raise InputError(f"{origin}: `task.rubric` has its own levels. Remove `task.dimensions` and `task.scale`.")
        try:
            rubric = document["rubric"] if isinstance(document["rubric"], Rubric) else Rubric(**document["rubric"])
        except InputError as error:
            raise InputError(f"{origin}: {error}") from None
        return Task(*labels, {rubric.name: rubric.criterion}, (min(rubric.levels), max(rubric.levels)), rubric)
    given = document.get("dimensions", NEWS_DIMENSIONS)
    dimensions = {name: (given[name] or "") if isinstance(given, dict) else "" for name in sorted(given)}
    if len({fold(name) for name in dimensions} - {""}) < len(given):
        raise InputError(f"{origin}: `task.dimensions` has an empty or a repeated name. Give each its own.")
    low, high = document.get("scale", (1, 5))
    if low >= high:
        raise InputError(f"{origin}: `task.scale` is [{low}, {high}]. Write the lowest score, then the highest.")
    return Task(*labels, dimensions, (low, high))
