"""Choosing a scorer's task from what a dataset, its runs and its labels hold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor
from pathlib import Path

from rejudge.errors import InputError, name_some
from rejudge.inputs.dataset import Item, load_items
from rejudge.inputs.documents import Document, read_yaml
from rejudge.inputs.labels import load_description
from rejudge.inputs.messages import split_transcript
from rejudge.inputs.project import Project
from rejudge.inputs.runs import Output, find_latest, load_runs, load_samples
from rejudge.inputs.tables import find_table, fold, read_table
from rejudge.inputs.task import NEWS_DIMENSIONS
from rejudge.modes import MODES
from rejudge.plan.parts import gather_fields

STARTER = Path(__file__).parents[1] / "starter"
# What a task may need to show: its label, and the names under which people keep it.
_FIELDS = {
    "references": ("GOLD ANSWERS", ("references", "reference", "ground_truth", "gt_answer", "expected_output")),
    "contexts": ("RETRIEVED PASSAGES", ("contexts", "context", "retrieved_contexts", "retrieved_context", "passages")),
}


@dataclass(frozen=True)
class Survey:
    """What a dataset offers to a judge."""

    dataset_id: str
    arms: int
    fields: dict[str, str]  # for each kind in `_FIELDS` that every output has, its name in the files
    lacking: dict[str, list[str]]  # for each kind that only some have, the items without it
    criteria: list[int]  # how many each item has of its own
    has_conversations: bool  # as sources
    has_actions: bool  # outputs with tool calls, or with further turns of the user
    ratings: dict[str, set[float]]  # the scores given on each dimension
    has_preferences: bool
    labelled_by: str | None

    @property
    def is_graded(self) -> bool:
        """Whether its ratings are on a scale, rather than pass or fail."""
        return any(scores - {0, 1} for scores in self.ratings.values())


@dataclass(frozen=True)
class Proposal:
    mode: str
    task: Document
    notes: list[str]  # what it was chosen for, and what to look at


def load_ready_tasks() -> Document:
    return read_yaml(STARTER / "tasks.yaml")


def survey_dataset(project: Project, dataset_id: str) -> Survey:
    items, runs, folder = load_items(project, dataset_id), load_runs(project, dataset_id), project.dataset(dataset_id)
    outputs: defaultdict[str, list[Output]] = defaultdict(list)
    for latest in map(find_latest, runs.values()):
        for item_id, tries in load_samples(latest).items():
            outputs[item_id] += tries
    held = {item.item_id: _list_fields(item, outputs[item.item_id]) for item in items}
    fields, lacking = {}, {}
    for kind, (_, names) in _FIELDS.items():
        gaps = {name: [item_id for item_id, known in held.items() if name not in known] for name in names}
        if not gaps[name := min(names, key=lambda name: len(gaps[name]))]:
            fields[kind] = name
        elif len(gaps[name]) < len(items):
            lacking[name] = gaps[name]
    return Survey(
        dataset_id,
        len(runs),
        fields,
        lacking,
        [len(item.criteria) for item in items],
        any(split_transcript(item.source) for item in items),
        any(_shows_actions(output.text) for tries in outputs.values() for output in tries),
        _list_ratings(folder),
        bool(find_table(folder, "preferences")),
        load_description(project, dataset_id).get("labelled_by"),
    )


def _shows_actions(text: str) -> bool:
    """An answer with a thinking block is a transcript too, but no agent's."""
    return any("tool call" in heading or heading.startswith("user") for heading, _ in split_transcript(text))


def _list_fields(item: Item, outputs: Sequence[Output]) -> set[str]:
    """Those that can be shown with every one of the item's outputs."""
    rows = [gather_fields(item), *(output.fields for output in outputs)]
    of_item, *own = [{fold(name) for name, cell in row.items() if cell not in (None, "")} for row in rows]
    return of_item | (set.intersection(*own) if own else set())


def _list_ratings(folder: Path) -> dict[str, set[float]]:
    ratings = defaultdict(set)
    for row in read_table(path, ("dimension", "score")) if (path := find_table(folder, "ratings")) else ():
        if (score := row.score("score")) is not None:
            ratings[fold(row.name("dimension"))].add(score)
    return dict(sorted(ratings.items()))


def propose(survey: Survey, asked: Sequence[str], mode: str | None) -> Proposal:
    """`asked` are ready tasks and `mode` a mode, where the user named any."""
    ready = load_ready_tasks()
    if not asked and survey.is_graded and MODES[mode or "grade"].task_key == "dimensions":
        return _propose_from_ratings(survey, mode or "grade", ready["general"])
    names, why = (list(dict.fromkeys(asked)), "as you asked") if asked else _choose_tasks(survey)
    needed = [kind for name in names for kind in ready[name]["shows"]]
    if absent := [kind for kind in needed if kind not in survey.fields]:
        raise InputError(
            f"{survey.dataset_id}: the task needs `{absent[0]}` on every item or output. "
            + " ".join(_describe_gaps(survey) or ["Add it, or choose another --task."])
        )
    only_preferences = survey.has_preferences and not survey.ratings and survey.arms > 1
    is_general = names == ["general"] and not any(survey.criteria) and not survey.ratings
    mode = mode or ("pairwise" if only_preferences else "grade" if is_general else "checklist")
    task = {key: ready[names[0]][key] for key in ("source_label", "output_label")}
    if survey.has_conversations:
        task["source_label"] = "CONVERSATION SO FAR"
    if survey.fields:
        task["shows"] = {name: _FIELDS[kind][0] for kind, name in survey.fields.items()}
    criteria = {name: text for task_name in names for name, text in ready[task_name]["criteria"].items()}
    notes = [
        f"It asks about {' and '.join(f'`{name}`' for name in names)} in {mode} mode, {why}.",
        *_describe_gaps(survey),
    ]
    if MODES[mode].task_key == "dimensions":
        task |= MODES[mode].write_task(criteria)
    elif not asked and all(survey.criteria):
        notes[0] = "It asks each item's own `criteria`, in checklist mode."
    else:
        task["criteria"] = [{"name": name, "text": text} for name, text in _fit_ratings(criteria, survey, notes)]
    return Proposal(mode, task, notes)


def _choose_tasks(survey: Survey) -> tuple[list[str], str]:
    if survey.has_actions:
        return ["agent"], "since the outputs have tool calls or several turns"
    if survey.fields:
        names = ["correctness" if kind == "references" else "faithfulness" for kind in survey.fields]
        return names, f"since the data has {' and '.join(f'`{name}`' for name in survey.fields.values())}"
    if any(survey.criteria):
        return ["instructions"], "beside the `criteria` that items have"
    return ["general"], "since the data has no references, contexts, criteria or transcripts"


def _describe_gaps(survey: Survey) -> list[str]:
    return [
        f"`{name}` cannot be shown, since the items {name_some(gap)} lack it. Add it there to use it."
        for name, gap in survey.lacking.items()
    ]


def _fit_ratings(criteria: dict[str, str], survey: Survey, notes: list[str]) -> list[tuple[str, str]]:
    """A judge is validated on every shared criterion, so with pass or fail ratings those are the rated ones."""
    rated = [name for name in survey.ratings if not name.isdigit()]
    if list(survey.ratings) == ["1"] and not any(survey.criteria):
        return list(criteria.items())[:1]
    if not rated or survey.is_graded:
        return list(criteria.items())
    if len(rated) == 1 and rated[0] not in criteria:
        criteria = {rated[0]: next(iter(criteria.values()))}
    notes.append(f"Its criteria are named after the labels ({name_some(rated)}). Check that they mean the same.")
    return [(name, criteria.get(name, f"The output deserves a pass for {name}.")) for name in rated]


def _propose_from_ratings(survey: Survey, mode: str, general: Document) -> Proposal:
    """The judge is asked what the raters were, on their scale, so that their ratings can validate it."""
    scores = set.union(*survey.ratings.values())
    task = {key: general[key] for key in ("source_label", "output_label")}
    if "contexts" in survey.fields:
        task["shows"] = {survey.fields["contexts"]: _FIELDS["contexts"][0]}
    dimensions = {name: (general["criteria"] | NEWS_DIMENSIONS).get(name, "") for name in survey.ratings}
    scale = (low := floor(min(scores))), max(ceil(max(scores)), low + 1)
    note = f"It asks about what the labels rate ({name_some(survey.ratings)}). Give each the raters' own question."
    return Proposal(mode, task | MODES[mode].write_task(dimensions, scale), [note])
