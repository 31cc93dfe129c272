"""A ranking as text."""

from collections.abc import Callable, Iterator, Mapping

from rejudge.display import format_interval, format_number, format_rank, format_table
from rejudge.errors import name_some
from rejudge.inputs.documents import Document
from rejudge.results.meanings import describe_scope, explain_flags
from rejudge.score.table import UNVALIDATED


def _format_estimate(found: Document | None, key: str = "mean") -> str:
    return f"{format_number(found[key])} ({format_interval(found['ci'])})" if found else "-"


def format_status(status: str) -> str:
    return f"{UNVALIDATED}: not shown to agree with people" if status == UNVALIDATED else status


def format_ranking(arms: Document, primary: str, more: dict[str, Callable[[str], str]] | None = None) -> str:
    """`more` are further columns, each a function of the arm."""
    columns: dict[str, Callable[[str], str]] = {
        "rank": lambda arm: format_rank(arms[arm]["rank"]),
        "arm": str,
        primary: lambda arm: format_number(arms[arm]["mean"]),
        "95% interval": lambda arm: format_interval(arms[arm]["ci"]),
        "n": lambda arm: f"{arms[arm]['n']:,}",
    }
    if any("strength" in found for found in arms.values()):
        columns["strength"] = lambda arm: _format_estimate(arms[arm].get("strength"), "value")
    if any("corrected" in found for found in arms.values()):
        columns["corrected"] = lambda arm: _format_estimate(arms[arm].get("corrected"))
    if tries := min({len(found.get("pass_at", ())) for found in arms.values()} - {0, 1}, default=0):
        columns[f"any of {tries} pass"] = lambda arm: format_number(arms[arm]["pass_at"].get(str(tries)))
        columns[f"all {tries} pass"] = lambda arm: format_number(arms[arm]["pass_all"].get(str(tries)))
    columns |= more or {}
    if any(found["flags"] for found in arms.values()):
        columns["flags"] = lambda arm: ", ".join(arms[arm]["flags"])
    align = "".join("l" if name in ("rank", "arm", "flags") else "r" for name in columns)
    return format_table(list(columns), [[cell(arm) for cell in columns.values()] for arm in arms], align)


def list_robustness_columns(robustness: Document) -> dict[str, Callable[[str], str]]:
    def control_length(arm: str) -> str:
        found = robustness["length"]["arms"][arm]
        return _format_estimate(found) if found["identifiable"] else "not identifiable"

    def leave_out(ranking: Document) -> Callable[[str], str]:
        return lambda arm: f"{format_number(ranking[arm]['mean'])} [{format_rank(ranking[arm]['rank'])}]"

    without = {f"without {judge} [rank]": leave_out(arms) for judge, arms in robustness["without_judge"].items()}
    return {"length-controlled": control_length, **without}


def list_caveats(summary: Document) -> list[str]:
    gaps = (summary.get("validation") or {}).get("not_covered", ())
    audited = summary.get("audit", {}).get("judges", {})
    return [
        *filter(None, [describe_scope(summary)]),
        *(f"Warning: {warning}" for warning in (*summary.get("warnings", ()), *explain_flags(summary))),
        *(f"Not covered by the validation. {gap}" for gap in gaps),
        *(f"Audit of `{name}`: {found['verdict']} ({format_agreement(found)})." for name, found in audited.items()),
        *_explain_withheld(summary.get("audit", {}).get("why_withheld", {})),
    ]


def _explain_withheld(reasons: Mapping[str, str]) -> Iterator[str]:
    for reason in dict.fromkeys(reasons.values()):
        arms = name_some(arm for arm, own in reasons.items() if own == reason)
        yield f"The corrected mean of {arms} is withheld. {reason}"


def format_agreement(found: Document) -> str:
    return (
        f"{found['metric']} {format_number(found['value'])}, 95% interval {format_interval(found['ci'])}, "
        f"chance {format_number(found['chance'])}, people {format_number(found['ceiling'])}, {found['items']:,} items"
    )


def format_summary(summary: Document) -> str:
    title = f"{summary['scorer_id']} ({format_status(summary['status'])})"
    return "\n".join([title, format_ranking(summary["arms"], summary["primary"]), *list_caveats(summary)])
