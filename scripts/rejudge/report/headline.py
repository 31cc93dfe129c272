"""A result's finding in words. It reads only a summary, so the index page can use it without the heavy libraries."""

from dataclasses import dataclass

from rejudge.display import format_interval, format_number
from rejudge.inputs.documents import Document
from rejudge.report.html import mark_name


@dataclass(frozen=True)
class Finding:
    headline: str
    leader: str  # which system is ahead, and by what figure
    is_real: str  # whether that is more than chance


def join_names(names: list[str], most: int = 8) -> str:
    named = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))


def mark_names(names: list[str]) -> str:
    return join_names([*map(mark_name, names)])


def name_measure(summary: Document) -> str:
    return "win rate" if summary["primary"] == "judge_won" else "score"


def list_contenders(arms: Document) -> list[str]:
    """Those that no other arm is shown to beat."""
    return [arm for arm, found in arms.items() if found["rank"][0] == 1]


def describe_estimate(value: float | None, ci: list[float | None] | None) -> str:
    ends = format_interval(ci)
    return f"{format_number(value)} ({'no interval' if ends == '-' else f'95% interval {ends}'})"


def state_finding(summary: Document) -> Finding:
    arms, measure = summary["arms"], name_measure(summary)
    best, found = next(iter(arms.items()))
    figure = describe_estimate(found["mean"], found["ci"])
    if len(arms) == 1:
        return Finding(
            f"{best} scores {format_number(found['mean'])}",
            f"{mark_name(best)} has a mean {measure} of {figure}.",
            "",
        )
    level = [arm for arm in arms if arms[arm]["mean"] == found["mean"]]
    leader = f"{mark_names(level)} {'has' if len(level) == 1 else 'share'} the highest mean {measure}, {figure}."
    contenders = list_contenders(arms)
    if len(contenders) == 1:
        is_overturned = contenders[0] not in (_list_corrected_contenders(summary) or contenders)
        headline = f"{contenders[0]} ranks first{' by the judges, but not by the audit' * is_overturned}"
        return Finding(headline, leader, _state_lead(summary, contenders[0]))
    if len(contenders) == len(arms) > 2:
        headline = f"No winner: the data do not separate these {len(arms):,} systems"
    elif len(contenders) <= 3:
        headline = f"A tie for first: {join_names(contenders)}"
    else:
        headline = f"A tie for first among {len(contenders):,} of {len(arms):,} systems"
    return Finding(headline, leader, _state_tie(summary, contenders))


def _describe_gap(summary: Document, arm: str, others: list[str]) -> str:
    """From `arm` to the best of the others."""
    pair = next((pair for pair in summary["pairs"] if pair["arm"] == arm and pair["against"] in others), None)
    if not pair or pair["difference"] is None:
        return ""
    gap = describe_estimate(pair["difference"], pair["ci"])
    return f" The gap between {mark_name(arm)} and {mark_name(pair['against'])} is {gap}."


def _state_lead(summary: Document, best: str) -> str:
    gap = _describe_gap(summary, best, list(summary["arms"]))
    if summary["arms"][best]["rank"][1] > 1:
        indirect = "is not shown to beat every other system, but it is the only one that nothing beats"
        return f"Mostly. {mark_name(best)} {indirect}.{gap}"
    lead = "is ahead of every other system by more than the choice of items can explain"
    return f"Yes, in these judges' scores. {mark_name(best)} {lead}.{gap}"


def _state_tie(summary: Document, contenders: list[str]) -> str:
    tied = [pair for pair in summary["pairs"] if pair["arm"] in contenders and pair["against"] in contenders]
    cause = (
        "Some verdicts are missing, and the order could change if they had gone the other way."
        if any(pair["depends_on_missing"] for pair in tied)
        else "Another set of items like these could put them in another order."
    )
    gap = _describe_gap(summary, contenders[0], contenders[1:])
    either = (
        f"Either {' or '.join(map(mark_name, contenders))}"
        if len(contenders) == 2
        else f"Any of {mark_names(contenders)}"
    )
    return f"That is not shown. {either} could be the best. {cause}{gap}"


def _list_corrected_contenders(summary: Document) -> list[str]:
    """Empty until an audit covers every arm."""
    if "audit" not in summary or summary["audit"]["withheld"]:
        return []
    return list_contenders({arm: found["corrected"] for arm, found in summary["arms"].items()})


def state_correction(summary: Document) -> str:
    """What an audit makes of the finding."""
    if not (first := _list_corrected_contenders(summary)):
        return "That is not yet enough to correct every system's score."
    finding = f"{mark_names(first)} ranks first" if len(first) == 1 else f"any of {mark_names(first)} could rank first"
    return f"With the judges' bias removed by people's audit, {finding}."
