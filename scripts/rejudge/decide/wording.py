"""A comparison in words, for the terminal and for a pull request. Both read a comparison's summary.json."""

import re
from collections.abc import Callable, Iterator

from rejudge.display import escape_controls, format_interval, format_number, format_table
from rejudge.inputs.documents import Document
from rejudge.results.leaderboard import format_status, list_caveats
from rejudge.stats.decisions import BETTER, NOT_WORSE, UNDECIDED, WORSE

_SHOWN = 5  # regressions in a comment
_CHARACTERS = 1200  # of one text: five regressions then fit in a comment, of which GitHub takes 65,536 characters
_PARTS = 40
_MANY = "These parts are many, so about one interval in twenty misses by chance. The finding rests on the whole alone."


def find_exit_code(found: Document) -> int:
    return 4 if found["finding"] == WORSE else 5 if found["finding"] == UNDECIDED and found["margin"] is not None else 0


def state_finding(found: Document, name: Callable[[str], str] = str) -> str:
    arm, against, margin = name(found["arm"]), name(found["against"]), found["margin"] or 0
    if found["finding"] == UNDECIDED:
        question = (
            f"whether {arm} is better or worse than"
            if found["margin"] is None
            else f"that {arm} is within {margin:g} of"
        )
        return f"undecided: these items do not show {question} {against}"
    relation = {
        BETTER: "is better than",
        WORSE: "is worse than",
        NOT_WORSE: f"is not worse, by {margin:g} or more, than",
    }
    return f"{found['finding']}: {arm} {relation[found['finding']]} {against}"


def state_evidence(summary: Document) -> Iterator[str]:
    found = summary["comparison"]
    ours, theirs = (format_number(found["means"][found[side]]) for side in ("arm", "against"))
    yield (
        f"The difference in {summary['primary']} is {format_number(found['difference'])} ({ours} against {theirs}), "
        f"95% interval {format_interval(found['ci'])}, "
        f"with {found['items']['used']:,} of {found['items']['total']:,} items judged."
    )
    if found["stopped_early"]:
        yield "Judging stopped as soon as the finding was known, and the interval allows for that."
    if found["depends_on_missing"]:
        yield "Scores that no verdict gave could change the finding, so the interval allows for any values of them."
    if found["more_items"]:
        yield f"About {found['more_items']:,} more items like these would decide it."
    elif found["finding"] == UNDECIDED:
        yield "No number of items like these would decide it. Ask whether it is not worse, with a wider margin."


def _list_parts(found: Document, name: Callable[[str], str]) -> list[list[str]]:
    """Those that fell most come first. One dimension alone is the whole."""
    dimensions = found["by_dimension"] if len(found["by_dimension"]) > 1 else {}
    return [
        [f"{kind} {name(key)}", format_number(part["difference"]), format_interval(part["ci"]), f"{part['n']:,}"]
        for kind, parts in (("on", dimensions), ("tag", found["by_tag"]))
        for key, part in sorted(parts.items(), key=lambda entry: entry[1]["difference"] or 0)[:_PARTS]
    ]


def _list_texts(found: Document, regression: Document) -> Iterator[tuple[str, str, str]]:
    """Each with a name from the user's files, and our words after it."""
    yield "", "Source", regression["source"]
    for side in ("arm", "against"):
        yield found[side], f" scored {format_number(regression[side]['score'])}", regression[side]["output"]
        reasons = [f"{judge}: {' '.join(texts)}" for judge, texts in regression[side]["reasons"].items()]
        if reasons:
            yield "", "The judges' reasons", "\n".join(reasons)


def _shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [{len(text) - limit:,} more characters]"


def format_comparison(summary: Document) -> str:
    found = summary["comparison"]
    lines = [
        f"{summary['scorer_id']} ({format_status(summary['status'])})",
        f"{state_finding(found)}.",
        *state_evidence(summary),
    ]
    if parts := _list_parts(found, str):
        lines += ["", format_table(("part", "difference", "95% interval", "n"), parts, "lrrr"), _MANY]
    for regression in found["regressions"][:3]:
        lines += ["", f"Item {regression['item_id']} fell by {format_number(-regression['difference'])}"]
        lines += [
            f"  {name}{words}: {_shorten(' '.join(text.split()), 300)}"
            for name, words, text in _list_texts(found, regression)
        ]
    return "\n".join([*lines, *list_caveats(summary)])


def _choose_fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def quote_name(text: str, limit: int = 200) -> str:
    """As code, where nothing is a link, a tag or a mention."""
    text = escape_controls(" ".join(_shorten(text, limit).split()))
    return f"{(fence := _choose_fence(text, 1))} {text} {fence}" if "`" in text or not text else f"`{text}`"


def quote_cell(text: str, limit: int = 200) -> str:
    """In a table a bar ends the cell even within code."""
    return quote_name(text, limit).replace("|", "\\|")


def quote_block(text: str) -> str:
    text = escape_controls(_shorten(text, _CHARACTERS).replace("\r\n", "\n"))[: 2 * _CHARACTERS]
    return f"{(fence := _choose_fence(text, 3))}text\n{text}\n{fence}"


def format_markdown(summary: Document) -> str:
    found = summary["comparison"]
    blocks = [
        f"### {state_finding(found, quote_name)}",
        " ".join(state_evidence(summary)),
        f"Scorer {quote_name(summary['scorer_id'])}: {format_status(summary['status'])}.",
    ]
    if parts := _list_parts(found, quote_cell):
        rows = [["Part", "Difference", "95% interval", "n"], ["---", "--:", "--:", "--:"], *parts]
        blocks += ["\n".join(f"| {' | '.join(row)} |" for row in rows), _MANY]
    if caveats := list_caveats(summary):
        blocks.append(quote_block("\n".join(caveats)))
    if regressions := found["regressions"][:_SHOWN]:
        blocks.append(f"<details><summary>The {len(regressions)} items that got most worse</summary>")
        for regression in regressions:
            blocks.append(
                f"#### Item {quote_name(regression['item_id'])} fell by {format_number(-regression['difference'])}"
            )
            for name, words, text in _list_texts(found, regression):
                blocks += [f"{quote_name(name) if name else ''}{words}:", quote_block(text)]
        blocks.append("</details>")
    return "\n\n".join(blocks) + "\n"
