"""rate.html: a sheet as one page to send to a rater."""

from collections.abc import Sequence

from rejudge.audit.screens import Screen, format_duration, time_screens
from rejudge.hashing import hash_value
from rejudge.inputs.messages import split_transcript
from rejudge.modes.rating import RaterQuestion
from rejudge.plan.parts import Part
from rejudge.plan.sheets.rows import Rows
from rejudge.report.html import embed_json, number_text, render_page


def render_rating_page(rows: Rows, screens: Sequence[Screen]) -> str:
    mode, items = rows.mode, rows.judging_set.items
    texts: dict[str, int] = {}
    questions: dict[tuple[RaterQuestion, ...], int] = {}

    def refer(parts: Sequence[Part]) -> list[tuple[str, int]]:
        return [(label, number_text(texts, text)) for label, text in parts]

    described = [
        {
            "tokens": screen.tokens,
            "questions": questions.setdefault(mode.list_questions(items[screen.item]), len(questions)),
            "shared": refer(screen.shared),
            "outputs": [
                refer([Part(f"Output {number}" if len(screen.outputs) > 1 else "Output", own[-1].text), *own[:-1]])
                for number, own in enumerate(screen.outputs, 1)
            ],
        }
        for screen in screens
    ]
    data = {
        # Pages with the same id share a rater's work in the browser, and a download holds all of it.
        "id": hash_value([rows.scorer.scorer_id, rows.scorer.dataset_id, rows.wording.answers, rows.wording.task]),
        "screens": described,
        "texts": [split_transcript(text) or [("", text)] for text in texts],
        "questions": list(questions),
        "columns": mode.lay_out_sheet([items[item] for item in {screen.item for screen in screens}]),
        "options": list(mode.list_ratings().items()),
        "together": any(len(screen.tokens) > 1 for screen in screens),
    }
    duration = format_duration(time_screens(rows, screens))
    return render_page("rate", embed_json(data), task=mode.describe_task(), duration=duration)
