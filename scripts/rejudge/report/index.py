"""data/runs-judged/index.html: every scorer's finding on one page."""

from collections.abc import Mapping

from rejudge.inputs.documents import Document
from rejudge.report.axis import Axis
from rejudge.report.headline import name_measure, state_finding
from rejudge.report.html import render_page

_ARMS_SHOWN = 8


def render_index(summaries: Mapping[str, Document]) -> str:
    """`summaries` are by the name of their folder, which holds the report."""
    entries = []
    for name, summary in sorted(summaries.items()):
        top = dict(list(summary["arms"].items())[:_ARMS_SHOWN])
        axis = Axis.around_estimates(top.values())
        entries.append((name, summary, state_finding(summary), name_measure(summary), top, axis))
    return render_page("index", "null", entries=entries)
