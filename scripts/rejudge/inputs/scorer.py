"""Scorers: the files under data/scorers, and the rules that they obey."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from rejudge.errors import InputError
from rejudge.inputs.config import Config
from rejudge.inputs.documents import Document, check, read_text, read_yaml
from rejudge.inputs.families import normalise_family
from rejudge.inputs.project import Project
from rejudge.inputs.task import Task, build_task
from rejudge.inputs.thresholds import Threshold

_SCHEMA_PROPERTIES = 68  # the most that Anthropic's API is known to compile in one reply schema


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


def choose_scorers(project: Project, config: Config) -> list[Scorer]:
    return [load_scorer(project, scorer_id) for scorer_id in config.scorers or project.scorer_ids()]


def load_judge_scorer(project: Project, scorer_id: str) -> JudgeScorer:
    scorer = load_scorer(project, scorer_id)
    if not isinstance(scorer, JudgeScorer):
        raise InputError(f"{scorer.path}: this needs a scorer of `kind: judge`. For code, use `rejudge rescore`.")
    return scorer


def load_scorer(project: Project, scorer_id: str) -> Scorer:
    path = project.scorer(scorer_id)
    if not path.is_file():
        known = ", ".join(project.scorer_ids()) or "none yet; write one with `rejudge new-scorer`"
        raise InputError(f"{path}: there is no scorer `{scorer_id}`. The scorers are: {known}.")
    written = read_yaml(path)
    is_code = str(written.get("kind")).lower() == "code"
    document = check(written, "code-scorer" if is_code else "scorer", path)
    if document["scorer_id"] != scorer_id:
        raise InputError(f"{path}: `scorer_id` is {document['scorer_id']!r}. Make it the file's name, {scorer_id!r}.")
    shared: Document = {
        "path": path,
        "scorer_id": scorer_id,
        "dataset_id": document["dataset_id"],
        "arms_match": document.get("arms_match"),
        "skips_missing": document["missing"] == "skip_item",
        "thresholds": tuple(Threshold(**threshold) for threshold in document["thresholds"]),
        "comparisons": tuple(Comparison(**comparison) for comparison in document["comparisons"]),
        "validation": Validation(**document["validation"]) if "validation" in document else None,
    }
    return _build_code_scorer(project, document, shared) if is_code else _build_judge_scorer(project, document, shared)


def _build_code_scorer(project: Project, document: Document, shared: Document) -> CodeScorer:
    if len(document.keys() & {"metric", "function", "field"}) != 1:
        raise InputError(f"{shared['path']}: give either `metric` or `function`, or a `field` that holds the scores.")
    if "field" in document:
        return CodeScorer(metric=document["field"], source=None, reference_id=None, reads_field=True, **shared)
    metric, source, file = document.get("metric"), None, None
    if metric is None:
        name, _, metric = document["function"].rpartition(":")
        source = read_text(file := project.inside_data(name, f"{shared['path']}, `function`"))
    return CodeScorer(metric=metric, source=source, file=file, reference_id=document.get("reference_id"), **shared)


def _build_judge_scorer(project: Project, document: Document, shared: Document) -> JudgeScorer:
    path, prompt = shared["path"], None
    if "prompt" in document:
        prompt = read_text(project.inside_data(document["prompt"], f"{path}, `prompt`")).strip()
    task = build_task(document.get("task"), path, checklist=document["mode"] == "checklist")
    scorer = JudgeScorer(
        mode=document["mode"],
        judges=_build_judges(document["judges"]),
        candidates=_build_judges(document["candidates"]),
        prompt=prompt,
        task=task,
        protocol=_build_protocol(document["protocol"], document["mode"], task, path),
        cost_cap_usd=document.get("cost_cap_usd"),
        **shared,
    )
    if broken := list(_find_broken_rules(scorer)):
        raise InputError("\n".join(f"{path}: {rule}" for rule in broken))
    return scorer


def _build_protocol(written: Document, mode: str, task: Task, path: Path) -> Protocol:
    block = written.get("outputs_per_call", 2 if mode == "pairwise" else 1 if task.rubric or task.has_criteria else 16)
    if mode == "grade" and (task.reasons or task.shows):  # other scorers keep the blocks that they have paid for
        block = min(block, max(_SCHEMA_PROPERTIES // (1 + task.reasons + len(task.dimensions)), 1))
    if "position_check_fraction" not in written and block > 1 and not written.get("both_orders"):
        raise InputError(f"{path}: `protocol.position_check_fraction` is missing. Add it, with a share such as 0.1.")
    return Protocol(**written | {"outputs_per_call": block})


def _build_judges(written: list[Document]) -> tuple[Judge, ...]:
    return tuple(sorted((Judge(**judge) for judge in written), key=lambda judge: judge.name))


def _find_broken_rules(scorer: JudgeScorer) -> Iterator[str]:
    protocol = scorer.protocol
    if len({normalise_family(judge.family) for judge in scorer.judges}) < 2:
        yield "`judges` must come from at least two families, or self-preference goes unseen. Add another family."
    for one, other in combinations(scorer.judges + scorer.candidates, 2):
        if one.name == other.name:
            yield f"two judges have the name `{one.name}`. Rename one."
        elif one.settings() == other.settings():
            yield f"the judges `{one.name}` and `{other.name}` are one model with the same settings. Change a `model`."
    if scorer.prompt == "":
        yield "the `prompt` file is empty. Write the instructions in it, or remove the key."
    if protocol.noise_check_fraction == 0:
        yield "`protocol.noise_check_fraction` is 0, so the judges' noise would go unmeasured. Use 0.1."
    if protocol.position_check_fraction == 0 and protocol.outputs_per_call > 1 and not protocol.both_orders:
        yield "`protocol.position_check_fraction` is 0, but a call sees several outputs, so order matters. Use 0.1."
    if (protocol.judges_per_item or 0) > len(scorer.judges):
        yield f"`protocol.judges_per_item` is more than the {len(scorer.judges)} judges. Lower it."
