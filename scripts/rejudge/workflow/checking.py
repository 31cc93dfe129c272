"""What `check` holds: each scorer's comparisons and thresholds, and its judges' audits."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rejudge.decide.runs import name_comparison
from rejudge.errors import InputError
from rejudge.inputs.config import Config
from rejudge.inputs.folders import list_folder
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import JudgeScorer, Scorer
from rejudge.plan.scorers import load_scorer
from rejudge.workflow.build import name_rescored

if TYPE_CHECKING:
    from rejudge.decide.checks import Check


def list_comparisons(scorer: Scorer) -> list[str]:
    return list(dict.fromkeys(name_comparison(scorer.scorer_id, asked) for asked in scorer.comparisons))


def list_checked(project: Project, config: Config, scorers: Sequence[Scorer]) -> list[tuple[str, str]]:
    """The kind and name of each build. A team that only compares is not made to buy a whole pass."""
    builds = []
    for scorer in scorers:
        if isinstance(scorer, JudgeScorer):
            if scorer.thresholds or not scorer.comparisons or list_folder(project.audit(scorer.scorer_id) / "ratings"):
                builds.append(("judged", scorer.scorer_id))
        elif scorer.thresholds:
            builds.append(("rescored", name_rescored(scorer.scorer_id, config.reference_id)))
        builds += [("compared", name) for name in list_comparisons(scorer)]
    if not builds:
        raise InputError(
            "There is nothing to check: add a judge scorer, or `thresholds` or `comparisons` to a code scorer."
        )
    return builds


def read_checks(project: Project, paths: Sequence[Path]) -> "list[Check]":
    from rejudge.decide.checks import list_checks

    summaries = [json.loads(path.read_bytes()) for path in paths]
    return [
        check for summary in summaries for check in list_checks(load_scorer(project, summary["scorer_id"]), summary)
    ]
