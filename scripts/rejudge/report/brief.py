"""The top of the report: what was judged, how far to trust it, and what to do next."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rejudge.audit.holding import DOES_NOT_HOLD
from rejudge.display import format_count, format_number
from rejudge.explain.explanation import Explanation
from rejudge.inputs.documents import Document
from rejudge.plan.passes import Pass
from rejudge.report.headline import join_names, list_contenders, mark_names, state_correction
from rejudge.report.html import link_to, mark_name
from rejudge.results.meanings import describe_scope

_MOST_STEPS = 3


@dataclass(frozen=True)
class Step:
    text: str
    command: str = ""
    link: str = ""  # if given, the text leads there


def describe_method(plan: Pass) -> str:
    """To follow "Each judge"."""
    return plan.mode.describe_method(join_names([*plan.mode.task.dimensions], 99))


def state_subject(summary: Document, plan: Pass) -> str:
    models = join_names([mark_name(j.name) + f" ({j.model})" * (j.name != j.model) for j in plan.judges])
    judges = f"The judge, {models}," if len(plan.judges) == 1 else f"Each of the judges, {models},"
    tries = ", with several tries of an item" if any(plan.judging_set.samples) else ""
    sentences = [
        f"The outputs of {format_count(len(summary['arms']), 'system')} "
        f"on {format_count(summary['items']['scored'], 'item')} of {summary['dataset_id']}{tries}.",
        f"{judges} {describe_method(plan)}.",
        describe_scope(summary),
    ]
    return " ".join(filter(None, sentences))


def name_labels(summary: Document) -> str:
    """Labels that come from running the task must never pass for people's."""
    by = {run["labelled_by"] for run in summary["validation"]["runs"].values()} - {"people"}
    if "construction" in by:
        return "labels by construction, which come from running the task"
    return f"labels by {join_names(sorted(by))}" if by else "people's labels"


def state_trust(summary: Document, plan: Pass) -> str:
    validation, audit = summary["validation"], summary.get("audit")
    if _is_fake(plan):
        sentences = ["Not at all. A fake judge only counts words, to show how the tool works."]
    elif refused := validation["refused"]:
        sentences = [
            f"Not yet. {mark_names(refused)} {'has' if len(refused) == 1 else 'have'} not passed the check against "
            "labels that are known to be right, so the result is only the judges' opinion."
        ]
    else:
        runs = validation["runs"]
        first = next(iter(runs.values()))
        reached = join_names(
            [f"{mark_name(name)} reached {format_number(run['value'], 2)}" for name, run in runs.items()]
        )
        chance = f"about {format_number(first['chance'], 2)}" if first["chance"] else "0"
        ceiling = "" if first["ceiling"] is None else f", and one rater against the others {first['ceiling']:.2f}"
        sentences = [
            f"They passed a check against {name_labels(summary)}, on {format_count(first['items'], 'item')} of "
            f"{first['dataset_id']}. On a scale where full agreement is 1, {reached}; guessing gets {chance}{ceiling}."
        ]
    if swayed := [name for name, found in summary["controls"]["position"].items() if found["fails"]]:
        sentences.append(f"The order in which outputs are shown sways {mark_names(swayed)}.")
    leader = next(iter(summary["arms"]))
    if related := [name for name, found in summary["controls"]["self_family"].items() if leader in found["arms"]]:
        sentences.append(
            f"{mark_name(leader)} is of the same model family as {mark_names(related)}, which may favour it."
        )
    if audit:
        verdicts = "; ".join(f"{mark_name(name)}: {found['verdict']}" for name, found in audit["judges"].items())
        sentences += [
            f"People also rated {audit['items']:,} of these very items, to see if agreement holds here ({verdicts}).",
            state_correction(summary),
        ]
    elif not validation["refused"]:
        sentences.append("Nobody has audited them on the outputs in this report.")
    return " ".join(filter(None, sentences))


def list_steps(summary: Document, plan: Pass, explanations: Sequence[Explanation], has_reasons: bool) -> list[Step]:
    return list(islice(_suggest(summary, plan, explanations, has_reasons), _MOST_STEPS))


def _is_fake(plan: Pass) -> bool:
    return any(judge.provider == "fake" for judge in plan.judges)


def _suggest(summary: Document, plan: Pass, explanations: Sequence[Explanation], has_reasons: bool) -> Iterator[Step]:
    """The most pressing first."""
    scorer, arms = f"--scorer {plan.scorer.scorer_id}", list(summary["arms"])
    if summary["validation"]["refused"]:
        first = "Use real models, and check" if _is_fake(plan) else "Before you rely on this, check"
        yield Step(f"{first} the judges against labels:", f"rejudge calibrate {scorer} --write")
    if any(found["verdict"] == DOES_NOT_HOLD for found in summary.get("audit", {}).get("judges", {}).values()):
        yield Step("People disagree with a judge. Go by the corrected ranking, or replace that judge", link="#audit")
    if any("depends_on_missing" in found["flags"] for found in summary["arms"].values()):
        yield Step("Ask again for the missing verdicts:", f"rejudge judge-score {scorer} --retry-unparsed")
    if "comparison" in summary:
        yield Step("Read the items that got worse", link="#regressions")
        return
    if len(arms) > 1:
        yield Step(
            f"Read the items on which {mark_names(arms[:2])} differ most",
            link=link_to("compare", a=arms[0], b=arms[1]),
        )
    if len(list_contenders(summary["arms"])) > 1:
        yield Step("To break the tie, add items: only the new ones are paid for. Or choose by cost and speed.")
    if explanations:
        yield Step(
            f"See the kinds of failure behind the low scores of {mark_name(explanations[0].subject.arm)}",
            link="#failures",
        )
    if not summary["validation"]["refused"] and "audit" not in summary:
        yield Step("Have people rate a sample of these outputs:", f"rejudge audit {scorer} --items 30")
    if has_reasons and not explanations:
        yield Step(f"Find out how {mark_name(arms[-1])} fails:", f"rejudge explain {shlex.quote(arms[-1])} {scorer}")
