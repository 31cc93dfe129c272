"""What flags and coverage mean, in words, for the terminal and the report alike. It reads only a summary."""

from collections.abc import Iterator

from rejudge.display import format_count
from rejudge.errors import name_some
from rejudge.inputs.documents import Document

_COUNTED = ("missing_outputs", "blank_outputs", "thinking")
_MEANINGS = {
    "blank_outputs": ("blank outputs", "{count} blank, and scored as {it_is}."),
    "thinking": ("thinking", "{count} scored with a thinking block, which `rejudge import --strip-thinking` removes."),
    "missing_outputs": ("missing outputs", "It has no output for {items}, so those are left out for all."),
    "depends_on_missing": (
        "depends on missing scores",
        "A finding about it would change with the scores that are missing, so that finding is withheld.",
    ),
    "injection": ("addresses the judge", "{count} written as if to the judge, and scored all the same."),
    "contested": ("contested", "The judges disagree on how good it is, beyond their own harshness."),
    "winless": ("never won", "It never won, so its strength has no lower bound."),
    "unbeaten": ("never lost", "It never lost, so its strength has no upper bound."),
    "strength_from_prior": (
        "strength unbounded",
        "Its wins and losses give no finite strength, so one tie is added for each pair to get a figure.",
    ),
    "self_family_": ("same family as {judge}", "It is of the same model family as `{judge}`, which may favour it."),
    "misquote_": ("misquoted by {judge}", "`{judge}` quoted words that are not in the output, on {items}."),
    "other_model_": ("other model for {judge}", "On {items}, `{judge}` was not the model that was validated."),
    "does_not_hold_": ("audit against {judge}", "People's audit of these outputs disagrees with `{judge}`."),
}


def describe_flag(flag: str, arm: str, summary: Document) -> tuple[str, str]:
    """A short label, and one sentence about the arm."""
    kind = next((kind for kind in _MEANINGS if kind == flag or (kind[-1] == "_" and flag.startswith(kind))), None)
    if kind is None:
        return flag, ""
    count = summary["arms"][arm].get("counts", {}).get(flag, 0)
    words = {
        "judge": flag.removeprefix(kind),
        "count": "1 of its outputs is" if count == 1 else f"{count:,} of its outputs are",
        "it_is": "it is" if count == 1 else "they are",
        "items": format_count(count, "item"),
    }
    label, sentence = _MEANINGS[kind]
    return label.format(**words), sentence.format(**words)


def describe_scope(summary: Document) -> str | None:
    """How many of the dataset's items the findings cover, unless that is all."""
    items = summary.get("items", {})
    scored, skipped = items.get("scored", 0), len(items.get("skipped", ()))
    unparsed = items.get("total", 0) - scored
    causes = [
        f"{count:,} {cause}"
        for count, cause in ((skipped, "lacked one of the outputs"), (unparsed, "lacked a readable verdict"))
        if count
    ]
    total = scored + skipped + unparsed
    return f"The finding covers {scored:,} of {total:,} items: {' and '.join(causes)}." if causes else None


def explain_flags(summary: Document) -> Iterator[str]:
    """A line for each flag that may sway the ranking, and for each arm without an interval."""
    arms = summary.get("arms", {})
    for flag in _COUNTED:
        flagged = {arm: found["counts"][flag] for arm, found in arms.items() if flag in found.get("counts", ())}
        yield from (f"{arm}: {describe_flag(flag, arm, summary)[1]}" for arm in flagged)
    if depending := [arm for arm, found in arms.items() if "depends_on_missing" in found["flags"]]:
        yield (
            f"A finding about {name_some(depending)} would change with the scores that are missing, so the rank "
            "ranges are wider. Ask for those again with `--config retry_unparsed=true`."
        )
    for reason in sorted({found["no_interval"] for found in arms.values() if "no_interval" in found}):
        lacking = [arm for arm, found in arms.items() if found.get("no_interval") == reason]
        yield f"No interval for {name_some(lacking)}: {reason}."
