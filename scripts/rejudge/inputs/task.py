"""What a judge is asked about: named dimensions on a scale, a rubric, or a checklist."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from rejudge.errors import InputError
from rejudge.hashing import hash_value
from rejudge.inputs.dataset import Criterion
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
    dimensions: Mapping[str, str]  # sorted by name; or a rubric, or the shared criteria, each under its name
    scale: tuple[int, int]
    rubric: Rubric | None = None
    has_criteria: bool = False  # a checklist: `criteria` and each item's own are asked, in place of dimensions
    criteria: tuple[Criterion, ...] = ()
    shows: Mapping[str, str] = field(default_factory=dict)  # each field's label, sorted by field
    reasons: bool = False

    def describe(self) -> Document:
        """What is judged, with nothing left to a default.

        `reasons` and the criteria's weights are left out, since a rater is asked the same whatever they are.
        """
        labels: Document = {"source_label": self.source_label, "output_label": self.output_label}
        if self.shows:
            labels["shows"] = dict(self.shows)
        if self.has_criteria:
            return labels | {"criteria": [{"text": one.text, "name": one.name} for one in self.criteria]}
        if self.rubric:
            return labels | {"rubric": self.rubric.describe()}
        return labels | {"dimensions": dict(self.dimensions), "scale": list(self.scale)}

    def describe_for_judges(self) -> Document:
        """With `reasons`, where they are asked for. Judging sets and validation runs are named by a hash of this."""
        return self.describe() | ({"reasons": True} if self.reasons else {})


def build_task(document: Document | None, origin: object = "task", checklist: bool = False) -> Task:
    written = dict(document or {})
    shows, reasons = _read_shows(written.pop("shows", {}), origin), written.pop("reasons", False)
    task = _build_checklist(written, origin) if checklist else _build_scale(written, origin)
    if reasons and not task.rubric and "reason" in task.dimensions:
        raise InputError(f"{origin}: with `task.reasons`, a reply has a key `reason` already. Rename that dimension.")
    return replace(task, shows=shows, reasons=reasons and not checklist)  # a checklist gives reasons in any case


def check_names(criteria: Sequence[Criterion]) -> str | None:
    """Why labels and results could not tell these criteria apart, if they could not."""
    names = [fold(one.name or str(number)) for number, one in enumerate(criteria, 1)]
    for number, name in enumerate(names, 1):
        if name in names[: number - 1] or (name.isdigit() and name != str(number)):
            return f"criterion {number} has the name `{name}`, which stands for another criterion. Rename it."
    return None


def _read_shows(given: Document | list[str], origin: object) -> dict[str, str]:
    labels = given if isinstance(given, dict) else dict.fromkeys(given)
    shows = {
        fold(name): (label or "").strip() or fold(name).replace("_", " ").upper() for name, label in labels.items()
    }
    if len(shows.keys() - {""}) < len(given):
        raise InputError(f"{origin}: `task.shows` has an empty or a repeated field. Name each field once.")
    if always := sorted(shows.keys() & {"source", "output"}):
        raise InputError(f"{origin}: `task.shows.{always[0]}` is shown in any case. Use `task.{always[0]}_label`.")
    return dict(sorted(shows.items()))


def _build_checklist(document: Document, origin: object) -> Task:
    if foreign := sorted(document.keys() & {"dimensions", "scale", "rubric"}):
        raise InputError(f"{origin}: `mode: checklist` asks `task.criteria`. Remove `task.{foreign[0]}`.")
    written: list[Document] = [{"text": one} if isinstance(one, str) else one for one in document.get("criteria", ())]
    criteria = tuple(Criterion(one["text"].strip(), one.get("weight", 1), one.get("name")) for one in written)
    if any(criterion.weight == 0 for criterion in criteria):
        raise InputError(f"{origin}: `task.criteria`: a `weight` of 0 would be paid for and never count. Change it.")
    if problem := check_names(criteria):
        raise InputError(f"{origin}: `task.criteria`: {problem}")
    labels = document.get("source_label", "SOURCE"), document.get("output_label", "OUTPUT")
    dimensions = {one.name or str(number): one.text for number, one in enumerate(criteria, 1)}
    return Task(*labels, dimensions, (0, 1), has_criteria=True, criteria=criteria)


def _build_scale(document: Document, origin: object) -> Task:
    if "criteria" in document:
        raise InputError(f"{origin}: `task.criteria` needs `mode: checklist`. Set it, or use `task.dimensions`.")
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
