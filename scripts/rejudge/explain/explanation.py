"""An explanation, and its file under data/explanations. Building the graph imports this, so it stays light."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from rejudge.errors import InputError
from rejudge.files import dump_json, slug, write_atomically
from rejudge.hashing import hash_value
from rejudge.inputs.documents import Document, check_stored
from rejudge.inputs.folders import list_folder
from rejudge.inputs.project import Project
from rejudge.inputs.tables import read_json


@dataclass(frozen=True)
class Subject:
    """Whose low scores are explained, and what counts as low."""

    arm: str
    against: str | None = None  # low is below this arm's score on the item
    below: float | None = None  # or else, below this

    def describe(self) -> str:
        return f"scored below {self.against}'s" if self.against is not None else f"scored below {self.below:g}"


@dataclass(frozen=True)
class Kind:
    name: str
    description: str


@dataclass(frozen=True)
class Assignment:
    """One low-scoring output."""

    item_id: str
    sample: str | None
    kinds: Sequence[int] | None  # places in the list of kinds; None where the model's reply did not parse


@dataclass(frozen=True)
class Group:
    name: str
    description: str
    item_ids: Sequence[str]  # one for each output, so an item with several tries can stand more than once


@dataclass(frozen=True)
class Explanation:
    subject: Subject
    model: str
    cases: str  # the hash of the outputs and reasons that it was made from
    outputs: int  # all of the arm's that have a score, low or not
    kinds: Sequence[Kind]
    assignments: Sequence[Assignment]

    def list_groups(self) -> list[Group]:
        """The kinds that have any output, commonest first, and then what is in none. Every count comes from here."""
        named = [
            Group(kind.name, kind.description, [one.item_id for one in self.assignments if place in (one.kinds or ())])
            for place, kind in enumerate(self.kinds)
        ]
        unfitting = [one.item_id for one in self.assignments if one.kinds is not None and not one.kinds]
        unparsed = [one.item_id for one in self.assignments if one.kinds is None]
        rest = [
            Group("None of these", "The model put these outputs into no kind.", unfitting),
            Group("Not sorted", "The model's reply about these outputs could not be read.", unparsed),
        ]
        return [group for group in [*sorted(named, key=lambda group: -len(group.item_ids)), *rest] if group.item_ids]

    def state_scope(self) -> str:
        return (
            f"{len(self.assignments):,} of the {self.outputs:,} outputs of {self.subject.arm} "
            f"{self.subject.describe()}. The kinds are model-labelled, by {self.model}, from the judges' reasons. "
            "An output can be of several kinds, and no score depends on them."
        )


def _find_folder(project: Project, scorer_id: str) -> Path:
    return project.data / "explanations" / project.scorer(scorer_id).stem


def write_explanation(project: Project, scorer_id: str, explanation: Explanation) -> Path:
    """It replaces the earlier one about the same arms."""
    arms = [arm for arm in (explanation.subject.arm, explanation.subject.against) if arm is not None]
    path = _find_folder(project, scorer_id) / f"{'-against-'.join(map(slug, arms))}-{hash_value(arms, 8)}.json"
    document = asdict(explanation)
    write_atomically(path, dump_json({"hash": hash_value(document), **document}))
    return path


def read_explanations(project: Project, scorer_id: str) -> list[Explanation]:
    """All that are stored, whether or not they fit the current verdicts."""
    return [_read(path) for path in list_folder(_find_folder(project, scorer_id), "*.json")]


def hash_explanations(explanations: Sequence[Explanation]) -> str:
    return hash_value([asdict(explanation) for explanation in explanations])


def _read(path: Path) -> Explanation:
    try:
        read = read_json(path)
        document: Document = read if isinstance(read, dict) else {}
        check_stored(document, "explanation", path, document.pop("hash", ""))
    except InputError as error:
        raise InputError(f"{error} Or delete it: `rejudge explain` writes it again from stored replies.") from None
    parts: Document = {
        "subject": Subject(**document["subject"]),
        "kinds": [Kind(**kind) for kind in document["kinds"]],
        "assignments": [Assignment(**one) for one in document["assignments"]],
    }
    return Explanation(**document | parts)
