"""The kinds of build. Only the module of the one that is opened is imported."""

from importlib import import_module

from rejudge.errors import InputError
from rejudge.inputs.config import Config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import CodeScorer, JudgeScorer
from rejudge.plan.scorers import load_scorer
from rejudge.workflow.build import Build

# By kind, which also names the module, and by the scorer's type.
_BUILDS = {
    ("judged", JudgeScorer): "JudgedBuild",
    ("validation", JudgeScorer): "ValidationBuild",
    ("rescored", CodeScorer): "RescoredBuild",
    ("compared", JudgeScorer): "ComparedBuild",
    ("compared", CodeScorer): "ComparedCodeBuild",
}


def open_build(project: Project, config: Config, kind: str, name: str) -> Build:
    """`name` is that of its folders: the scorer's id and, after an `@`, a reference id or a comparison."""
    scorer = load_scorer(project, name.partition("@")[0])
    more = (name,) if kind in ("rescored", "compared") else ()
    if (kind, type(scorer)) not in _BUILDS or not (more or name == scorer.scorer_id):
        raise InputError(
            f"{scorer.path}: a scorer of this `kind` has no {kind} runs named {name}. Build the other target."
        )
    build: Build = getattr(import_module(f"rejudge.workflow.{kind}"), _BUILDS[kind, type(scorer)])(
        project, config, scorer, *more
    )
    return build
