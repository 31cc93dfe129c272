"""report.html. Every interval and finding comes from the summary; the page's script only arranges them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial

from rejudge.explain.cases import is_current
from rejudge.explain.explanation import Explanation
from rejudge.hashing import hash_bytes, hash_value
from rejudge.inputs.documents import Document
from rejudge.plan.passes import Pass
from rejudge.report import brief
from rejudge.report.axis import Axis
from rejudge.report.calls import CHECKS
from rejudge.report.comparison import Differences, describe_pair, list_differences, state_decision
from rejudge.report.headline import Finding, name_measure, state_finding
from rejudge.report.html import embed_json, render_page
from rejudge.report.items import embed_items
from rejudge.report.methods import state_methods
from rejudge.results.meanings import describe_flag
from rejudge.score.judgements import Judgements

MOST_BYTES = 19_000_000
_HEAD_TO_HEAD_ARMS = 40
_PAIR = ("difference", "ci", "n", "wins", "ties", "losses", "separated", "depends_on_missing")
_DATA = "<the data>"  # no user's text can pose as this, since theirs is escaped


@dataclass(frozen=True)
class Slice:
    """The ranking by one judge, on one dimension or criterion, or on the items with one tag."""

    kind: str
    name: str
    label: str
    estimates: Document  # by arm


def render_report(
    summary: Document, plan: Pass, judgements: Judgements, explanations: Sequence[Explanation] = ()
) -> str:
    current = [one for one in explanations if is_current(plan, judgements, one)]
    slices, arms, differences = list(_list_slices(summary, plan)), summary["arms"], None
    if "comparison" in summary:
        labels = {one.name: f"{one.kind}: {one.label}" for one in slices if one.kind not in ("judge", "tag")}
        finding, differences = state_decision(summary), list_differences(summary["comparison"], labels)
        shown = _describe_decision(summary, finding, differences)
    else:
        finding, shown = state_finding(summary), _describe_ranking(summary, slices)
    verdicts = judgements.calls["verdicts"].explode().drop_nulls().sort().str.join("").item()
    page = render_page(
        "report",
        _DATA,
        s=summary,
        plan=plan,
        finding=finding,
        differences=differences,
        subject=brief.state_subject(summary, plan),
        trust=brief.state_trust(summary, plan),
        steps=brief.list_steps(summary, plan, current, judgements.rows["reason"].is_not_null().any()),
        labels=brief.name_labels(summary),
        metrics=brief.METRICS,
        measure=name_measure(summary),
        axis=Axis.around_estimates(
            [*arms.values(), *(one["corrected"] for one in arms.values() if "corrected" in one)]
        ),
        find_axis=Axis.around,
        shows_several=judgements.largest_block > 1,
        slices=slices,
        describe_flag=partial(describe_flag, summary=summary),
        flag_notes=_group_flags(summary),
        head_to_head=_tabulate_pairs(summary),
        explanations=current,
        outdated=[one.subject for one in explanations if one not in current],
        methods=state_methods(summary, plan, judgements.largest_block),
        hashes={"instructions": hash_value(plan.question.instructions), "verdicts": hash_bytes(verdicts.encode())},
    )
    data = embed_json(_describe(summary, plan, judgements, current) | shown)
    named = [group.item_ids for one in current for group in one.list_groups()]
    named += [[remark["item_id"] for remark in summary.get("audit", {}).get("remarks", ())]]
    room = MOST_BYTES - len((page + data).encode(errors="backslashreplace"))
    items = embed_items(summary, plan, judgements, named, room)
    return page.replace(_DATA, f'{data[:-1]},"items":[{",".join(items)}]}}')


def _list_slices(summary: Document, plan: Pass) -> Iterator[Slice]:
    """A lone judge or dimension would only repeat the ranking."""
    criteria = {criterion.name: criterion for criterion in plan.mode.criteria}
    for kind, named in summary["slices"].items():
        for name, estimates in named.items():
            if kind == "dimension" and plan.mode.task.has_criteria:
                fault = " (a fault: lower is better)" if criteria[name].weight < 0 else ""
                yield Slice("criterion", name, criteria[name].text + fault, estimates)
            elif kind == "tag" or len(named) > 1:
                yield Slice(kind, name, name, estimates)


def _group_flags(summary: Document) -> dict[tuple[str, str], list[str]]:
    """The arms behind each label and its meaning."""
    grouped = defaultdict(list)
    for arm, found in summary["arms"].items():
        for flag in found["flags"]:
            grouped[describe_flag(flag, arm, summary)].append(arm)
        if "no_interval" in found:
            grouped["no interval", f"There is none, because {found['no_interval']}."].append(arm)
    return dict(sorted(grouped.items(), key=lambda entry: entry[0][0]))


def _tabulate_pairs(summary: Document) -> dict[str, dict[str, tuple[float, bool] | None]]:
    """Row x column: the share of their meetings that the row won, a tie counting half, and if the ranks part them."""
    arms = list(summary["arms"])[:_HEAD_TO_HEAD_ARMS]
    table: dict[str, dict[str, tuple[float, bool] | None]] = {arm: dict.fromkeys(arms) for arm in arms}
    for pair in summary["pairs"]:
        if pair["against"] in table and (met := pair["wins"] + pair["ties"] + pair["losses"]):
            share = (pair["wins"] + pair["ties"] / 2) / met
            table[pair["arm"]][pair["against"]] = share, pair["separated"]
            table[pair["against"]][pair["arm"]] = 1 - share, pair["separated"]
    return table


def _describe(summary: Document, plan: Pass, judgements: Judgements, explanations: Sequence[Explanation]) -> Document:
    """What the script needs beside the items. Users' names are never keys, since `__proto__` is a name too."""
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
        "valuesAre": "wins" if plan.mode.is_choice else "criteria" if task.has_criteria else "scores",
        "hasOpponent": plan.mode.has_opponent,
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


def _describe_ranking(summary: Document, slices: Sequence[Slice]) -> Document:
    arms = list(summary["arms"])
    return {
        "pairs": _describe_pairs(summary["pairs"], arms),
        "compared": arms[:2],
        "whole": _describe_slice(Slice("", "", "", summary["arms"]), arms),
        "slices": [_describe_slice(one, arms) for one in slices],
    }


def _describe_decision(summary: Document, finding: Finding, differences: Differences) -> Document:
    compared = [summary["comparison"][side] for side in ("arm", "against")]
    figure = {"title": finding.headline, "measure": f"Difference in mean {name_measure(summary)}"}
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
