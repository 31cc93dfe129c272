"""Holding results to a scorer's thresholds."""

from collections.abc import Iterator

from rejudge.audit.findings import DOES_NOT_HOLD
from rejudge.display import format_number
from rejudge.errors import InputError
from rejudge.inputs.documents import Document
from rejudge.inputs.runs import match_arms
from rejudge.inputs.scorer import Scorer


def check_summary(scorer: Scorer, summary: Document) -> Iterator[tuple[bool, str]]:
    """Each check: whether it passed, and what it found."""
    for judge, found in summary.get("audit", {}).get("judges", {}).items():
        yield found["verdict"] != DOES_NOT_HOLD, f"the audit of judge `{judge}`: {found['verdict']}"
    for threshold in scorer.thresholds:
        metric = threshold.metric or summary["primary"]
        if not (arms := match_arms(summary["arms"], threshold.arms)):
            yield False, f"no arm in the results matches {threshold.arms!r}"
        for arm in arms:
            means = summary["arms"][arm].get("by_dimension", {}) | {summary["primary"]: summary["arms"][arm]["mean"]}
            if metric not in means:
                raise InputError(
                    f"{scorer.path}: `thresholds` names the metric `{metric}`. Use one of {', '.join(means)}."
                )
            yield (
                threshold.is_met(means[metric]),
                f"{arm}: {metric} {format_number(means[metric], 4)}, minimum {threshold.minimum:g}",
            )
