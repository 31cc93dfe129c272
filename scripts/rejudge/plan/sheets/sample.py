"""sample.json: what has been drawn for a scorer's raters. It lies beside the sheet, so it names no arm."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from rejudge.errors import InputError
from rejudge.files import dump_json, write_atomically
from rejudge.hashing import draw, hash_value
from rejudge.inputs.documents import Document, check
from rejudge.inputs.folders import is_present
from rejudge.inputs.runs import Run
from rejudge.inputs.scorer import JudgeScorer
from rejudge.inputs.tables import read_json
from rejudge.modes.base import Mode

FORMAT = 1
Pair = tuple[str, str]  # of hidden arms, in sorted order


@dataclass(frozen=True)
class Drawn:
    items: Sequence[str] = ()
    runs: Mapping[str, str] = field(default_factory=dict)  # hidden arm -> hidden run id


@dataclass(frozen=True)
class Wording:
    """A task as it stood when its first sheet was drawn. Tokens keep hashing this one, so rewording keeps them."""

    answers: Sequence[str]  # the mode, and what a rater may write
    questions: Mapping[str, str]  # by column
    task: Document

    @classmethod
    def of(cls, mode: Mode) -> Self:
        questions = {str(criterion.name): criterion.text for criterion in mode.criteria}
        return cls([mode.name, *mode.list_ratings()], questions, mode.task.describe())

    def carries_over_to(self, now: "Wording") -> bool:
        """Not to another scale, nor once a question has moved to another's column, as numbered criteria can."""
        columns = {text: column for column, text in self.questions.items() if text}
        moved = (
            column in self.questions or columns[text] in now.questions
            for column, text in now.questions.items()
            if text in columns and self.questions.get(column) != text
        )
        return self.answers == now.answers and not any(moved)


@dataclass(frozen=True)
class Sample:
    wordings: Sequence[Wording] = ()
    drawn: Drawn = field(default_factory=Drawn)  # the latest sheet
    validation: Drawn | None = None  # what is set aside to tune and validate judges, and so is no part of an audit
    pairs: Mapping[str, Sequence[Pair]] = field(default_factory=dict)  # by item, where not all of them are asked
    paired_arms: Sequence[str] = ()  # the hidden arms that those were drawn among

    def find_wording(self, mode: Mode) -> Wording:
        now = Wording.of(mode)
        return next((wording for wording in self.wordings if wording.carries_over_to(now)), now)

    def keep_wording(self, mode: Mode) -> Self:
        wording = self.find_wording(mode)
        return self if wording in self.wordings else replace(self, wordings=[*self.wordings, wording])


def hide(name: str) -> str:
    return hash_value(name, 10)


def hide_runs(runs: Sequence[Run]) -> dict[str, str]:
    return {hide(run.arm): hide(run.run_id) for run in runs}


def order_items(scorer: JudgeScorer, item_ids: Sequence[str]) -> list[int]:
    """A sample of any size is the start of this list, so a larger one extends a smaller."""
    return sorted(range(len(item_ids)), key=lambda item: draw(scorer.protocol.order_seed, "audit", item_ids[item]))


def load_sample(folder: Path) -> Sample:
    if not is_present(path := folder / "sample.json"):
        return Sample()
    try:
        if not isinstance(stored := read_json(path), dict):
            raise InputError(f"{path}: it is not a JSON object.")
        check(stored, "audit-sample", path)
    except InputError as error:
        raise InputError(f"{error}\nrejudge writes this file, and ratings depend on it. Restore it from git.") from None
    return Sample(
        [Wording(**wording) for wording in stored["wordings"]],
        Drawn(**stored["drawn"]),
        Drawn(**stored["validation"]) if stored.get("validation") else None,
        {item_id: [(one, other) for one, other in pairs] for item_id, pairs in stored["pairs"].items()},
        stored["paired_arms"],
    )


def save_sample(folder: Path, sample: Sample) -> None:
    write_atomically(folder / "sample.json", dump_json({"format": FORMAT, **asdict(sample)}))
