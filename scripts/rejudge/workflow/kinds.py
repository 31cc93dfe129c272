"""The kinds of build."""

from rejudge.errors import InputError
from rejudge.inputs.config import Config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import CodeScorer, JudgeScorer, load_scorer
from rejudge.workflow.build import Build
from rejudge.workflow.compared import ComparedBuild, ComparedCodeBuild
from rejudge.workflow.judged import JudgedBuild
from rejudge.workflow.rescored import RescoredBuild
from rejudge.workflow.validation import ValidationBuild


def open_build(project: Project, config: Config, kind: str, name: str) -> Build:
    """`name` is that of its folders: the scorer's id, perhaps with more after an `@`."""
    scorer = load_scorer(project, name.partition("@")[0])
    if kind == ComparedBuild.kind and isinstance(scorer, JudgeScorer):
        return ComparedBuild(project, config, scorer, name)
    if kind == ComparedBuild.kind and isinstance(scorer, CodeScorer):
        return ComparedCodeBuild(project, config, scorer, name)
    if isinstance(scorer, CodeScorer) and kind == RescoredBuild.kind:
        return RescoredBuild(project, config, scorer, name)
    if isinstance(scorer, JudgeScorer) and kind != RescoredBuild.kind and name == scorer.scorer_id:
        return (JudgedBuild if kind == JudgedBuild.kind else ValidationBuild)(project, config, scorer)
    raise InputError(f"{scorer.path}: a scorer of this `kind` has no {kind} runs named {name}. Build the other target.")
