"""The report's sentences."""

from rejudge.display import format_interval, format_number
from rejudge.errors import name_some
from rejudge.inputs.documents import Document
from rejudge.plan.passes import Pass
from rejudge.score.table import UNVALIDATED


def state_finding(summary: Document) -> tuple[str, str]:
    """A headline, and what supports it."""
    arms = summary["arms"]
    best = next(iter(arms))
    measure = "score" if summary["primary"] == "judge_score" else "win rate"
    figures = f"{format_number(arms[best]['mean'])} (95% interval {format_interval(arms[best]['ci'])})"
    support = f"{best} has the highest mean {measure}, {figures}, on {arms[best]['n']:,} items."
    contenders = [arm for arm, found in arms.items() if found["rank"][0] == 1]
    if len(arms) == 1:
        return f"{best} is the only arm", support
    settled = sum(found["rank"][0] == found["rank"][1] for found in arms.values())
    support += f" The data fix the exact rank of {settled or 'none'} of the {len(arms)} arms."
    if contenders == [best]:
        return f"{best} ranks first", support
    if len(contenders) == len(arms):
        return "The data do not separate these arms", support
    return f"{len(contenders)} arms could rank first", f"They are {name_some(contenders, 8)}. {support}"


def state_correction(summary: Document) -> str:
    """What an audit makes of the finding, once it covers every arm."""
    if "audit" not in summary or summary["audit"]["withheld"]:
        return ""
    first = [arm for arm, found in summary["arms"].items() if found["corrected"]["rank"][0] == 1]
    finding = f"{first[0]} ranks first" if len(first) == 1 else f"any of {name_some(first, 8)} could rank first"
    return f"With the judges' bias removed by people's audit, {finding}."


def state_methods(summary: Document, plan: Pass, largest_block: int) -> str:
    protocol, task = plan.scorer.protocol, plan.mode.task
    judges = ", ".join(f"{judge.model} ({judge.family})" for judge in plan.judges)
    criteria = f"the rubric {task.rubric.stamp}" if task.rubric else ", ".join(task.dimensions)
    sparse = (
        f" Each pair was judged on {protocol.pair_fraction:.0%} of the items." if protocol.pair_fraction < 1 else ""
    )
    runs = "; ".join(
        f"{summary['judges'][name]['model']} reached {run['metric']} {format_number(run['value'])} "
        f"(95% interval {format_interval(run['ci'])}) on {run['items']} items of {run['dataset_id']}"
        for name, run in summary["validation"]["runs"].items()
    )
    sentences = [
        f"The outputs of {len(summary['arms'])} systems on {summary['items']['scored']:,} of "
        f"{summary['items']['total']:,} items of {summary['dataset_id']} were judged by {judges}.",
        f"Each judge {plan.mode.describe_method(criteria)}, seeing up to {largest_block} at a time in a seeded random "
        f"order with system names {'hidden' if protocol.blinding else 'shown'}.{sparse}",
        "Results are means over judges and items; unparsed replies were left out, never imputed.",
        "Strengths are Bradley-Terry fits by the MM algorithm (Hunter 2004)." if plan.mode.is_choice else "",
        "Intervals are 95% expanded percentile intervals from resampling items, or groups of them. Rank ranges hold "
        "for all systems at once, by a step-down max-statistic sign-flip test (Romano and Wolf 2005).",
        f"As controls, {protocol.position_check_fraction:.0%} of the items were shown again in another order and "
        f"{protocol.noise_check_fraction:.0%} were asked twice.",
        f"This is an {UNVALIDATED} result: the panel was not shown to agree with people."
        if summary["status"] == UNVALIDATED
        else f"Against people's labels, {runs}.",
        f"People rated {summary['audit']['items']} items blind; corrected means use PPI++ (Angelopoulos et al. 2023)."
        if "audit" in summary
        else "",
    ]
    return " ".join(filter(None, sentences))
