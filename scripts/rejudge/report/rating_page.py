"""rate.html: an audit's sample as one page to send to a rater."""

from collections.abc import Sequence
from itertools import groupby

from rejudge.audit.sample import Entry
from rejudge.plan.passes import Pass
from rejudge.report.html import embed_json, render_page


def render_rating_page(plan: Pass, entries: Sequence[Entry]) -> str:
    mode = plan.mode
    items = [
        {"source": plan.judging_set.items[item].source, "rows": [[entry.token, *entry.texts] for entry in rows]}
        for item, rows in groupby(entries, key=lambda entry: entry.item)
    ]
    data = {
        "items": items,
        "columns": mode.lay_out_sheet(),
        "hints": [] if mode.is_choice else list(mode.task.dimensions.values()),
        "options": mode.list_ratings(),
        "together": mode.rates_against_all,
    }
    return render_page("rate", embed_json(data), task=mode.describe_task(), label=mode.task.source_label)
