"""The page of `rejudge compare`. Only the comparison's own intervals allow for an early stop, so it shows no other."""

from collections.abc import Mapping
from dataclasses import dataclass

from rejudge.decide import wording
from rejudge.display import format_number
from rejudge.inputs.documents import Document
from rejudge.report.axis import Axis
from rejudge.report.headline import Finding, name_measure
from rejudge.stats.decisions import BETTER, NOT_WORSE, UNDECIDED, WORSE

_ANSWERS = {
    BETTER: "Yes. The whole interval lies above zero.",
    WORSE: "Yes. The whole interval lies below zero.",
    NOT_WORSE: "No gain is shown. But the interval rules out a loss of {margin}, the most that was to be accepted.",
    UNDECIDED: "That is not shown: the interval includes zero, which does not make the two equal.",
}


@dataclass(frozen=True)
class Differences:
    """The main figure: the whole, and then each dimension, criterion and tag."""

    rows: list[tuple[str, float | None, list[float | None], int]]  # a label, the difference, its interval, the items
    axis: Axis


def state_decision(summary: Document) -> Finding:
    found = summary["comparison"]
    size, *caveats = wording.state_evidence(summary | {"primary": f"mean {name_measure(summary)}"})
    answer = _ANSWERS[found["finding"]].format(margin=format_number(found["margin"]).rstrip("0").rstrip("."))
    if None in found["ci"]:
        answer = "That cannot be told: too few items, or groups of items, have a score for both."
    headline = wording.state_finding(found)
    return Finding(headline[0].upper() + headline[1:], size, " ".join([answer, *caveats]))


def list_differences(summary: Document, labels: Mapping[str, str]) -> Differences:
    """`labels` has those of the dimensions or criteria that are worth a row."""
    found = summary["comparison"]
    parts = [(label, found["by_dimension"][name]) for name, label in labels.items()]
    parts += [(f"tag: {tag}", part) for tag, part in found["by_tag"].items()]
    parts.sort(key=lambda entry: entry[1]["difference"] or 0)
    rows = [("Everything", found["difference"], found["ci"], summary["pairs"][0]["n"])]
    rows += [(label, part["difference"], part["ci"], part["n"]) for label, part in parts]
    ends = [value for _, difference, ci, _ in rows for value in (difference, *ci)]
    return Differences(rows, Axis.around([*ends, 0, -(found["margin"] or 0)]))


def describe_pair(summary: Document) -> Document:
    """The one entry of the summary's `pairs`, with the comparison's own interval."""
    found, (pair,) = summary["comparison"], summary["pairs"]
    counts = {} if pair["arm"] == found["arm"] else {"wins": pair["losses"], "losses": pair["wins"]}
    own = {key: found[key] for key in ("arm", "against", "difference", "ci", "depends_on_missing")}
    return dict(pair | counts | own | {"separated": found["finding"] in (BETTER, WORSE)})
