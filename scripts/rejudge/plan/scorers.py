"""Reading the files under data/scorers, and the rules that they obey in every mode."""

from collections.abc import Collection, Iterator
from itertools import combinations
from pathlib import Path

from rejudge.errors import InputError
from rejudge.inputs.config import Config
from rejudge.inputs.documents import Document, check, read_text, read_yaml
from rejudge.inputs.families import normalise_family
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import CodeScorer, Comparison, Judge, JudgeScorer, Protocol, Scorer, Validation
from rejudge.inputs.thresholds import Threshold
from rejudge.modes import MODES, build_mode
from rejudge.modes.base import Mode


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
    if not is_code:
        document = _read_mode_names(document, path)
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


def _read_mode_names(document: Document, path: Path) -> Document:
    """The schema leaves these open, so that a new mode needs no edit to it."""

    def choose(key: str, written: str, known: Collection[str]) -> str:
        if (name := written.strip().lower()) not in known:
            raise InputError(f"{path}: `{key}` is {written[:80]!r}. Write one of {', '.join(known)}.")
        return name

    named: Document = {"mode": choose("mode", document["mode"], MODES)}
    if validation := document.get("validation"):
        choices = {"mode": list(MODES), "metric": sorted({mode.metric for mode in MODES.values()})}
        stated = [key for key in choices if key in validation]
        named["validation"] = validation | {k: choose(f"validation.{k}", validation[k], choices[k]) for k in stated}
    return document | named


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
    task = MODES[document["mode"]].read_task(document.get("task"), path)
    scorer = JudgeScorer(
        mode=document["mode"],
        judges=_build_judges(document["judges"]),
        candidates=_build_judges(document["candidates"]),
        prompt=prompt,
        task=task,
        protocol=_build_protocol(document["protocol"], build_mode(document["mode"], task), path),
        cost_cap_usd=document.get("cost_cap_usd"),
        **shared,
    )
    if broken := list(_find_broken_rules(scorer)):
        raise InputError("\n".join(f"{path}: {rule}" for rule in broken))
    return scorer


def _build_protocol(written: Document, mode: Mode, path: Path) -> Protocol:
    block = mode.limit_block(written.get("outputs_per_call", mode.default_block))
    if "position_check_fraction" not in written and block > 1 and not written.get("both_orders"):
        raise InputError(f"{path}: `protocol.position_check_fraction` is missing. Add it, with a share such as 0.1.")
    settings: Document = written | {"outputs_per_call": block}
    return Protocol(**settings)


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
