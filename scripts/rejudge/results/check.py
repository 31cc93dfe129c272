"""Holding results to a scorer's thresholds."""

from collections.abc import Iterator

from rejudge.audit.holding import DOES_NOT_HOLD
from rejudge.display import format_number
from rejudge.errors import InputError
from rejudge.inputs.documents import Document
from rejudge.inputs.runs import match_arms
from rejudge.inputs.scorer import Scorer
from rejudge.inputs.thresholds import Threshold
from rejudge.results.meanings import describe_scope


def check_summary(scorer: Scorer, summary: Document) -> Iterator[tuple[bool, str]]:
    """Each check: whether it passed, and what it found."""
    for judge, found in summary.get("audit", {}).get("judges", {}).items():
        yield found["verdict"] != DOES_NOT_HOLD, f"the audit of judge `{judge}`: {found['verdict']}"
    metrics = summary["slices"]["dimension"] | {summary["primary"]: summary["arms"]}
    scope = describe_scope(summary)
    for threshold in scorer.thresholds:
        if (metric := threshold.metric or summary["primary"]) not in metrics:
            raise InputError(
                f"{scorer.path}: `thresholds` names the metric `{metric}`. Use one of {', '.join(metrics)}."
            )
        if not (arms := match_arms(summary["arms"], threshold.arms)):
            yield False, f"no arm in the results matches {threshold.arms!r}"
        for arm in arms:
            passed, finding = _hold(threshold, metrics[metric][arm])
            yield passed, f"{arm}: {metric} {finding}" + (f". {scope}" if scope else "")


def _hold(threshold: Threshold, found: Document) -> tuple[bool, str]:
    """It must be met whatever the missing scores are: a judge may refuse just the outputs that would have failed."""
    seen, worst = (
        case["ci"][0] if threshold.confident else case["mean"] for case in (found, found.get("worst_case", found))
    )
    lower_end = f", lower end {format_number(seen, 4)}" if threshold.confident else ""
    finding = f"{format_number(found['mean'], 4)}{lower_end}, minimum {threshold.minimum:g}"
    if threshold.is_met(seen) and not threshold.is_met(worst):
        return False, (
            f"{finding}, but {format_number(worst, 4)} if the scores that no verdict gave are the lowest "
            "(ask for those again with `--config retry_unparsed=true`)"
        )
    return threshold.is_met(seen), finding
