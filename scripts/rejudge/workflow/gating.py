"""Stopping before anything is bought from a judge that has not earned the right to score."""

from collections.abc import Sequence

from rejudge.errors import GateError
from rejudge.gate.gate import examine
from rejudge.inputs.config import Config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import JudgeScorer, Scorer


def apply_gate(project: Project, config: Config, scorers: Sequence[Scorer], *, lenient: bool = True) -> None:
    """Only where it is `lenient` does the setting `unvalidated` let a refused judge through."""
    refusals = []
    for scorer in scorers:
        if isinstance(scorer, JudgeScorer) and not (lenient and config.allows_unvalidated(scorer.scorer_id)):
            refusals += examine(project, scorer).describe_refusal(scorer)
    if refusals:
        way_out = "To run it anyway, with every output labelled, pass `--config unvalidated=true` (`--unvalidated`)."
        raise GateError("\n".join([*refusals, way_out if lenient else "`check` accepts validated judges only."]))
