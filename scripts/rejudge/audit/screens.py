"""What a rater sees at once, and how long it takes them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from rejudge.plan.parts import Part
from rejudge.plan.sheets.rows import Entry, Rows

# Assumed, not measured: careful reading at 250 words a minute, and a moment to weigh up and to answer.
_CHARACTERS_A_SECOND = 25
_SECONDS_A_SCREEN, _SECONDS_AN_ANSWER = 8, 4


@dataclass(frozen=True)
class Screen:
    """One row of the sheet or, where outputs are rated against all their rivals, all of an item's rows."""

    item: int
    tokens: list[str]
    shared: list[Part]  # as the judge sees them: the source, and the fields that the outputs have in common
    outputs: list[list[Part]]  # each output's own fields, then its text


def list_screens(rows: Rows, entries: Iterable[Entry]) -> list[Screen]:
    screens = []
    for item, own in groupby(entries, key=lambda entry: entry.item):
        for group in rows.mode.group_rows(list(own)):
            parts = rows.judging_set.list_parts(item, [column for entry in group for column in entry.columns[0]])
            screens.append(Screen(item, [entry.token for entry in group], *parts))
    return screens


def time_reading(parts: Iterable[Part]) -> float:
    return sum(len(part.text) for part in parts) / _CHARACTERS_A_SECOND


def time_answering(rows: Rows, item: int) -> float:
    return _SECONDS_A_SCREEN + _SECONDS_AN_ANSWER * len(rows.mode.lay_out_sheet([rows.judging_set.items[item]]))


def time_screens(rows: Rows, screens: Sequence[Screen]) -> float:
    """In seconds. What stays on the screen is read once."""
    seconds, before = 0.0, list[Part]()
    for screen in screens:
        new = [part for part in screen.shared if part not in before] + [p for own in screen.outputs for p in own]
        seconds, before = seconds + time_reading(new) + time_answering(rows, screen.item), screen.shared
    return seconds


def format_duration(seconds: float) -> str:
    if (minutes := round(seconds / 60)) < 90:
        return f"about {minutes} minutes" if minutes > 1 else "about a minute"
    return f"about {round(minutes / 30) / 2:,g} hours"
