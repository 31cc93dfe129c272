"""Which two runs a comparison is about."""

from collections.abc import Sequence
from dataclasses import replace

from rejudge.errors import InputError, name_some
from rejudge.files import slug
from rejudge.hashing import hash_value
from rejudge.inputs.project import Project
from rejudge.inputs.runs import Run, find_latest, load_runs
from rejudge.inputs.scorer import Comparison, Scorer


def name_comparison(scorer_id: str, asked: Comparison) -> str:
    """The name of its folders."""
    code = hash_value(
        [asked.arm, asked.against, None if asked.margin is None else float(asked.margin), asked.stop_early], 8
    )
    return f"{scorer_id}@{slug(asked.arm)[:30]}-vs-{slug(asked.against)[:30]}-{code}"


def choose_pair(project: Project, scorer: Scorer, asked: Comparison) -> tuple[Run, Run]:
    """Each name is an arm, which stands for its latest run, or else the id of a run."""
    by_arm = load_runs(project, scorer.dataset_id)
    by_id = {run.run_id: run for runs in by_arm.values() for run in runs}
    for name in (asked.arm, asked.against):
        if name not in by_arm and name not in by_id:
            raise InputError(
                f"{scorer.path}: {scorer.dataset_id} has no arm or run {name!r} to compare. "
                f"Its arms are: {name_some(by_arm, 40)}. Its runs are: {name_some(by_id, 40)}."
            )
    one, other = (find_latest(by_arm[name]) if name in by_arm else by_id[name] for name in (asked.arm, asked.against))
    other = by_id.get(asked.against, other) if one == other else other  # an arm's first run may have the arm's name
    if one == other:
        earlier = name_some(run.run_id for run in by_arm[one.arm] if run != one)
        raise InputError(
            f"{asked.arm!r} and {asked.against!r} are the same run, {one.folder}. Compare it against another arm"
            + (f", or against one of its other runs: {earlier}." if earlier else ", or import a new run of it first.")
        )
    return name_pair(one, other)


def name_pair(one: Run, other: Run) -> tuple[Run, Run]:
    """Names seed the order in which outputs are shown, so they must stay when a newer run arrives.

    A run has its arm's name, unless it is compared against a run of the same arm.
    """
    if one.arm != other.arm:
        return one, other
    return one, replace(other, arm=other.run_id if other.run_id != one.arm else f"{other.run_id} (earlier)")


def order_runs(runs: Sequence[Run]) -> list[Run]:
    """The runs of one arm, the earliest first."""
    rest, ordered = list(runs), list[Run]()
    while rest:
        ordered.insert(0, latest := find_latest(rest))
        rest.remove(latest)
    return ordered
