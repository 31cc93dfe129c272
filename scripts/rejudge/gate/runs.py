"""Validation runs: what a judge did on a labelled dataset, kept under the hash of its content."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rejudge.errors import InputError
from rejudge.files import round_floats
from rejudge.gate.agreement import Unit, measure_agreement
from rejudge.hashing import hash_value
from rejudge.inputs.documents import Document, check_stored
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import CodeScorer, Judge, JudgeScorer, Protocol, Validation
from rejudge.inputs.tables import read_json
from rejudge.inputs.task import Task, build_task
from rejudge.modes.grade import Grade
from rejudge.plan.passes import POSITION, Pass, ask
from rejudge.plan.validation import LabelledSet, load_labelled_set, plan_validation, require_validation
from rejudge.score.code import score_with_code
from rejudge.score.reader import Account, Reader
from rejudge.score.repeats import Repeats
from rejudge.store.verdicts import Store

FORMAT = 1


def describe_question(scorer: JudgeScorer) -> Document:
    """What a validation is a statement about, beside the judge's settings."""
    instructions = hash_value(ask(scorer).instructions)
    return {"mode": scorer.mode, "prompt": scorer.prompt, "task": scorer.task.describe(), "instructions": instructions}


def describe_sampling(scorer: JudgeScorer) -> Document:
    protocol = {key: getattr(scorer.protocol, key) for key in ("outputs_per_call", "blinding", "order_seed")}
    return protocol | {"pairs_per_item": require_validation(scorer).pairs_per_item}


def measure_judge(plan: Pass, labelled: LabelledSet, judge: Judge, store: Store) -> tuple[Document, Account]:
    """One judge's validation run, from stored verdicts."""
    scorer, mode = replace(plan.scorer, judges=(judge,)), plan.mode
    reader, position = Reader(replace(plan, scorer=scorer), store), Repeats()
    units: list[Unit] = []
    for item in range(len(plan.judging_set.items)):
        answered = reader.read_item(item)
        position.add(answered, POSITION, 0, mode.is_choice)
        blocks = [
            Unit(
                item,
                block.arms,
                np.array(answer.values if answer else [[np.nan] * len(mode.columns)] * len(block.arms)),
            )
            for block, (answer,), _ in answered
        ]
        merged = [arm for unit in blocks for arm in unit.arms], [row for unit in blocks for row in unit.values]
        units += blocks if mode.is_choice else [Unit(item, tuple(merged[0]), np.array(merged[1], dtype=float))]
    account = reader.accounts[judge.name]
    agreement = measure_agreement(mode, plan.judging_set, labelled.labels, units)
    run = {
        "format": FORMAT,
        "judge": judge.settings(),
        **describe_question(scorer),
        "protocol": describe_sampling(scorer),
        "dataset_id": plan.judging_set.dataset_id,
        "labelled_by": labelled.labels.labelled_by,
        "inputs": labelled.digest(),
        "largest_block": max(
            len(arms) for n in range(len(labelled.present)) for b in plan.lay_out(n).values() for arms in b
        ),
    }
    measured = {
        **agreement,
        mode.metric: agreement["value"],
        f"{mode.metric}_chance": agreement["chance"],
        "position": position.describe(),
        "same_reply": account.same_reply,
        **account.describe(),
        "models": sorted(account.models),
        "verdicts": sorted(name for request in account.requests for name in store.names(request)),
    }
    return run | round_floats(measured), account


def load_validation_run(path: Path) -> Document:
    """Refuses a run that is not what its folder's name says."""
    run = read_json(path)
    check_stored(run, "validation", path, path.parent.name)
    assert isinstance(run, dict)
    return run


def recompute(project: Project, path: Path, run: Document) -> Document:
    """The run as its own description and the verdicts that it names give it today."""
    protocol = dict(run["protocol"])
    validation = Validation(run["dataset_id"], pairs_per_item=protocol.pop("pairs_per_item"))
    judge = Judge(name="judge", family="", **run["judge"])
    scorer = JudgeScorer(
        path=path,
        scorer_id="",
        dataset_id=run["dataset_id"],
        validation=validation,
        mode=run["mode"],
        judges=(judge,),
        prompt=run["prompt"],
        task=build_task(run["task"]),
        protocol=Protocol(**protocol),
    )
    plan, labelled = plan_validation(project, scorer)
    if labelled.digest() != run["inputs"]:
        raise InputError(
            f"the texts or labels of `{run['dataset_id']}` have changed. Calibrate again, and delete this run."
        )
    return measure_judge(plan, labelled, judge, Store(project.verdicts, only=run["verdicts"]))[0]


def load_labels_for_code(project: Project, scorer: CodeScorer, reference_id: str | None) -> LabelledSet:
    """Those of its `validation`, or else of its own dataset, which is the one that alternative references belong to."""
    dataset_id = scorer.validation.dataset_id if scorer.validation else scorer.dataset_id
    return load_labelled_set(
        project, dataset_id, Grade.fewest_outputs, reference_id if dataset_id == scorer.dataset_id else None
    )


def measure_code(scorer: CodeScorer, labelled: LabelledSet) -> Document:
    """A code metric's Kendall tau with each rated dimension, as a grading judge's is measured."""
    dataset_id = labelled.judging_set.dataset_id
    if not (dimensions := labelled.labels.dimensions):
        raise InputError(f"{scorer.path}: a code scorer is measured against ratings. Add some to `{dataset_id}`.")
    values = score_with_code(scorer, labelled.judging_set, labelled.present)
    units = (
        Unit(item, tuple(arms), np.tile(values[item, arms, None], len(dimensions)))
        for item, arms in enumerate(labelled.present)
    )
    mode = Grade(Task("", "", dict.fromkeys(dimensions, ""), (0, 1)))
    agreement = measure_agreement(mode, labelled.judging_set, labelled.labels, units)
    measured: Document = round_floats(
        {"dataset_id": dataset_id, "labelled_by": labelled.labels.labelled_by, **agreement}
    )
    return measured
