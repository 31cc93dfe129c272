"""The report's statement of methods, written to be pasted into a paper."""

from rejudge.display import format_count
from rejudge.inputs.documents import Document
from rejudge.plan.passes import Pass
from rejudge.report.brief import describe_method, name_labels
from rejudge.report.headline import describe_estimate
from rejudge.score.table import UNVALIDATED


def state_methods(summary: Document, plan: Pass, largest_block: int) -> str:
    protocol, items = plan.scorer.protocol, summary["items"]
    judges = ", ".join(f"{judge.model} ({judge.family})" for judge in plan.judges)
    runs = "; ".join(
        f"{summary['judges'][name]['model']} reached {run['metric']} {describe_estimate(run['value'], run['ci'])} "
        f"on {format_count(run['items'], 'item')} of {run['dataset_id']}, in {format_count(run['attempts'], 'attempt')}"
        for name, run in summary["validation"]["runs"].items()
    )
    order = (
        f"up to {largest_block} outputs at a time in a seeded random order" if largest_block > 1 else "one at a time"
    )
    sentences = [
        f"The outputs of {format_count(len(summary['arms']), 'system')} on {items['scored']:,} of "
        f"{format_count(items['total'] + len(items.get('skipped', ())), 'item')} of {summary['dataset_id']} "
        f"were judged by {judges}.",
        f"Each judge {describe_method(plan)}, seeing {order}, with system names "
        f"{'hidden' if protocol.blinding else 'shown'}.",
        plan.mode.task.shows and f"Judges were also shown: {', '.join(plan.mode.task.shows.values())}.",
        protocol.pair_fraction < 1 and f"Each pair was judged on {protocol.pair_fraction:.0%} of the items.",
        protocol.both_orders and "Each pair was asked in both orders, and the two were averaged.",
        plan.panels and f"Each item went to {protocol.judges_per_item} of the judges, and control items to all.",
        any(plan.judging_set.samples) and "A system's tries of an item were averaged.",
        "Results are means over judges and items. Unreadable replies were left out, never imputed, and one system "
        "is called better than another only if that holds whatever those would have been.",
        "comparison" not in summary
        and any("strength" in found for found in summary["arms"].values())
        and "Strengths are Bradley-Terry fits by the MM algorithm (Hunter 2004).",
        "The unit of every 95% interval is the item, or its group. Those of means and differences are Student's t, "
        "widened by a Bayesian bootstrap bound (Gaffke 2005) where scores are skewed, few or near an end of the scale.",
        "comparison" in summary
        and "The two were judged alone. Where judging could stop early, the items came in a seeded order and each look "
        "spent a part of the 5% error.",
        "comparison" not in summary
        and len(summary["arms"]) > 1
        and "Rank ranges hold for all systems at once, by a step-down max-statistic sign-flip test "
        "(Romano and Wolf 2005).",
        f"As controls, {1 if protocol.both_orders else protocol.position_check_fraction:.0%} of the items were due to "
        f"be shown in another order, and {protocol.noise_check_fraction:.0%} to be asked twice.",
        f"This is an {UNVALIDATED} result: the judges were not shown to agree with people."
        if summary["status"] == UNVALIDATED
        else f"Against {name_labels(summary)}, {runs}.",
        "audit" in summary
        and f"People rated {summary['audit']['items']:,} items blind; "
        "corrected means use PPI++ (Angelopoulos et al. 2023).",
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))
