"""What the report's script reads, beside the items."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from rejudge.explain.explanation import Explanation
from rejudge.inputs.documents import Document
from rejudge.plan.passes import Pass
from rejudge.report.axis import Axis
from rejudge.report.calls import CHECKS
from rejudge.report.comparison import Differences, describe_pair
from rejudge.report.headline import Finding, name_measure
from rejudge.results.meanings import describe_flag
from rejudge.score.judgements import Judgements

_PAIR = ("difference", "ci", "n", "wins", "ties", "losses", "separated", "depends_on_missing")


@dataclass(frozen=True)
class Slice:
    """The ranking by one judge, on one dimension or criterion, or on the items with one tag."""

    kind: str
    name: str
    label: str
    estimates: Document  # by arm


def list_slices(summary: Document, plan: Pass) -> Iterator[Slice]:
    """A lone judge or dimension would only repeat the ranking."""
    criteria = {criterion.name: criterion for criterion in plan.mode.criteria}
    for kind, named in summary["slices"].items():
        for name, estimates in named.items():
            if kind == "dimension" and plan.mode.task.has_criteria:
                fault = " (a fault: lower is better)" if criteria[name].weight < 0 else ""
                yield Slice("criterion", name, criteria[name].text + fault, estimates)
            elif kind == "tag" or len(named) > 1:
                yield Slice(kind, name, name, estimates)


def describe_pass(
    summary: Document, plan: Pass, judgements: Judgements, explanations: Sequence[Explanation]
) -> Document:
    """Users' names are never keys, since `__proto__` is a name too."""
    arms, task, given = {arm: place for place, arm in enumerate(summary["arms"])}, plan.mode.task, plan.judging_set
    flags = {
        flag: describe_flag(flag, arm, summary)[0] for arm, one in summary["arms"].items() for flag in one["flags"]
    }
    return {
        "scorer": summary["scorer_id"],
        "status": summary["status"],
        "measure": name_measure(summary),
        "itemCount": len(judgements.item_ids),
        "arms": list(arms),
        "columns": [[arms[arm], sample] for arm, sample in zip(given.arms, given.samples, strict=True)],
        "judges": judgements.judges,
        "checks": CHECKS,
        "valuesAre": plan.mode.values_are,
        "criteria": [[one.name, one.text, one.weight] for one in plan.mode.criteria],
        "flags": list(flags.items()),
        "kinds": [
            asdict(one.subject) | {"name": group.name, "description": group.description, "items": group.item_ids}
            for one in explanations
            for group in one.list_groups()
        ],
        "prompt": {
            "instructions": plan.question.instructions,
            "sourceLabel": task.source_label,
            "outputLabel": task.output_label,
            "fieldLabels": list(task.shows.values()),
            "isBlind": plan.scorer.protocol.blinding,
        },
    }


def describe_ranking(summary: Document, slices: Sequence[Slice]) -> Document:
    arms = list(summary["arms"])
    return {
        "pairs": _describe_pairs(summary["pairs"], arms),
        "compared": arms[:2],
        "whole": _describe_slice(Slice("", "", "", summary["arms"]), arms),
        "slices": [_describe_slice(one, arms) for one in slices],
    }


def describe_decision(summary: Document, finding: Finding, differences: Differences) -> Document:
    compared = [summary["comparison"][side] for side in ("arm", "against")]
    figure: Document = {"title": finding.headline, "measure": f"Difference in mean {name_measure(summary)}"}
    figure |= {"ticks": differences.axis.ticks, "rows": differences.rows}
    return {
        "pairs": _describe_pairs([describe_pair(summary)], list(summary["arms"])),
        "compared": compared,
        "decision": {"headline": finding.headline, "support": finding.is_real, "figure": figure},
    }


def _describe_pairs(pairs: Sequence[Document], arms: Sequence[str]) -> list[list[object]]:
    places = {arm: place for place, arm in enumerate(arms)}
    return [[places[one["arm"]], places[one["against"]], *(one[key] for key in _PAIR)] for one in pairs]


def _describe_slice(one: Slice, arms: Sequence[str]) -> Document:
    return {
        "key": one.kind and f"{one.kind}:{one.name}",
        "kind": one.kind,
        "label": one.label,
        "ticks": Axis.around_estimates(one.estimates.values()).ticks,
        "estimates": [[one.estimates[arm][key] for key in ("mean", "ci", "n")] for arm in arms],
    }
