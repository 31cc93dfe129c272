"""report.html. Every interval and finding comes from the summary; the page's script only arranges them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import polars as pl

from rejudge.explain.cases import is_current
from rejudge.explain.explanation import Explanation
from rejudge.hashing import hash_bytes, hash_value
from rejudge.inputs.documents import Document
from rejudge.plan.passes import Pass
from rejudge.report import brief
from rejudge.report.axis import Axis
from rejudge.report.comparison import list_differences, state_decision
from rejudge.report.data import describe_decision, describe_pass, describe_ranking, list_slices
from rejudge.report.headline import name_measure, state_finding
from rejudge.report.html import embed_json, render_page
from rejudge.report.items import embed_items
from rejudge.report.methods import state_methods
from rejudge.results.meanings import describe_flag
from rejudge.score.judgements import Judgements

MOST_BYTES = 19_000_000
_HEAD_TO_HEAD_ARMS = 40
_DATA = "<the data>"  # no user's text can pose as this, since theirs is escaped


def render_report(
    summary: Document, plan: Pass, judgements: Judgements, explanations: Sequence[Explanation] = ()
) -> str:
    current = [one for one in explanations if is_current(plan, judgements, one)]
    slices, arms, differences = list(list_slices(summary, plan)), summary["arms"], None
    if "comparison" in summary:
        labels = {one.name: f"{one.kind}: {one.label}" for one in slices if one.kind not in ("judge", "tag")}
        finding, differences = state_decision(summary), list_differences(summary, labels)
        shown = describe_decision(summary, finding, differences)
    else:
        finding, shown = state_finding(summary), describe_ranking(summary, slices)
    verdicts = judgements.calls.select(pl.col("verdicts").explode().drop_nulls().sort().str.join("")).collect().item()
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
        metrics={plan.mode.metric: plan.mode.metric_meaning},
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
    data = embed_json(describe_pass(summary, plan, judgements, current) | shown)
    named = [group.item_ids for one in current for group in one.list_groups()]
    named += [[remark["item_id"] for remark in summary.get("audit", {}).get("remarks", ())]]
    room = MOST_BYTES - len((page + data).encode(errors="backslashreplace"))
    items = embed_items(summary, plan, judgements, named, room)
    return page.replace(_DATA, f'{data[:-1]},"items":[{",".join(items)}]}}')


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
