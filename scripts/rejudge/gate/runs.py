"""Validation runs: what a judge did on labelled outputs, kept under the hash of its content."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from rejudge.errors import InputError
from rejudge.files import round_floats
from rejudge.gate.agreement import Agreement
from rejudge.hashing import hash_value
from rejudge.inputs.documents import Document, check_stored
from rejudge.inputs.folders import list_folder
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import JudgeScorer
from rejudge.inputs.tables import read_json
from rejudge.modes import MODES
from rejudge.plan.passes import ask
from rejudge.plan.validation import require_validation
from rejudge.stats.position import Repeats

FORMAT = 2  # raise it whenever a figure is defined anew: the gate then measures older runs again from their verdicts


@dataclass(frozen=True)
class Attempt:
    """One judge, asked in one way, on some labels."""

    asked: str  # a hash of the judge's settings and the question
    model: str
    dataset_id: str
    outputs: frozenset[str]  # hashes of the labelled texts, where they are known

    def shares_labels(self, other: "Attempt") -> bool:
        """Any labelled output in common counts, or correcting one label would wipe out the count of attempts."""
        if self.outputs and other.outputs:
            return not self.outputs.isdisjoint(other.outputs)
        return self.dataset_id == other.dataset_id


def _hash_asked(judge: Document, instructions: str, task: Document, protocol: Document) -> str:
    return hash_value([judge, instructions, task, protocol])


@dataclass(frozen=True, kw_only=True)
class ValidationRun:
    """The fields are those of run.json, where `agreement` is spread out among the others."""

    run_id: str = ""
    format: int = FORMAT
    judge: Document
    mode: str
    prompt: str | None
    task: Document
    instructions: str
    protocol: Document
    dataset_id: str
    ratings_of: str | None = None  # the scorer whose rating sheets are the labels, where the dataset has none
    labelled_by: str
    inputs: str
    largest_block: int
    agreement: Agreement
    position: Repeats
    calls: int
    unparsed: Mapping[str, int]
    cost_usd: float
    answered_by: Mapping[str, int]
    models: Sequence[str]
    outputs: Sequence[str] = ()  # hashes of the labelled texts
    verdicts: Sequence[str]

    def describe(self) -> Document:
        described: Document = {}
        for name, value in vars(self).items():
            if isinstance(value, Agreement):
                described |= value.describe() | {value.metric: value.value, f"{value.metric}_chance": value.chance}
            elif name != "run_id":
                described[name] = round_floats(asdict(value)) if isinstance(value, Repeats) else value
        return described

    @classmethod
    def read(cls, document: Document, run_id: str) -> "ValidationRun":
        own = {name: document[name] for name in cls.__dataclass_fields__ if name in document}
        nested: Document = {"agreement": Agreement.read(document), "position": Repeats(**document["position"])}
        return cls(run_id=run_id, **own | nested)

    @property
    def attempt(self) -> Attempt:
        asked = _hash_asked(self.judge, self.instructions, self.task, self.protocol)
        return Attempt(asked, self.judge["model"], self.dataset_id, frozenset(self.outputs))


def describe_question(scorer: JudgeScorer) -> Document:
    """What a validation is a statement about, beside the judge's settings."""
    instructions = hash_value(ask(scorer).instructions)
    task = scorer.task.describe_for_judges()
    return {"mode": scorer.mode, "prompt": scorer.prompt, "task": task, "instructions": instructions}


def describe_sampling(scorer: JudgeScorer, tune: bool = False) -> Document:
    validation = require_validation(scorer)
    protocol = {key: getattr(scorer.protocol, key) for key in ("outputs_per_call", "blinding", "order_seed")}
    part = {"holdout": validation.holdout, "tune": tune} if validation.holdout else {}
    return protocol | {"pairs_per_item": validation.pairs_per_item} | part


def load_validation_run(path: Path) -> ValidationRun:
    """Refuses a run that is not what its folder's name says."""
    run = read_json(path)
    check_stored(run, "validation", path, path.parent.name)
    if run["mode"] not in MODES:
        raise InputError(f"{path}: this rejudge has no mode {run['mode'][:80]!r}. Upgrade rejudge.")
    return ValidationRun.read(run, path.parent.name)


def list_stored_runs(project: Project) -> list[ValidationRun]:
    """Their hashes are not checked: an edited run was an attempt too. `rejudge validate` names those unread."""
    runs = []
    for folder in list_folder(project.data / "validations"):
        with suppress(InputError, KeyError, TypeError, AttributeError):
            runs.append(ValidationRun.read(read_json(folder / "run.json"), folder.name))
    return runs


def plan_attempts(scorer: JudgeScorer, tune: bool, outputs: Iterable[str] = ()) -> dict[str, Attempt]:
    """What calibrating this scorer comes to, by the name of each judge and candidate."""
    question, protocol, texts = describe_question(scorer), describe_sampling(scorer, tune), frozenset(outputs)
    return {
        judge.name: Attempt(
            _hash_asked(judge.settings(), question["instructions"], question["task"], protocol),
            judge.model,
            require_validation(scorer).dataset_id,
            texts,
        )
        for judge in scorer.judges + scorer.candidates
    }


def count_attempts(scorer: JudgeScorer, name: str, own: Attempt, tried: Iterable[Attempt]) -> int:
    """How many different questions and judges have been tried on the labels of a judge's attempt, itself included.

    The panel's other judges are left out, since each must pass for itself. A model that was replaced, or is only a
    candidate, was one more chance of a lucky pass. The same questions, measured again, are no new attempt.
    """
    panel = {judge.name: judge.model for judge in scorer.judges}
    others = set(panel.values()) - {own.model} if name in panel else set()
    return len({own.asked, *(one.asked for one in tried if one.model not in others and own.shares_labels(one))})
