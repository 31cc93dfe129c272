"""Tables of ratings and preferences, with the columns of a dataset's own."""

from collections.abc import Mapping

from rejudge.importers.columns import ROLES
from rejudge.importers.exports import Export
from rejudge.importers.imported import Imported, Preference, Rating, make_plain
from rejudge.inputs.documents import Document
from rejudge.inputs.tables import Row, fold, refuse_repeat


def _has_columns(export: Export, *columns: str) -> bool:
    return all(map(export.first.has, columns)) and not any(map(export.first.has, ROLES["output"]))


def is_ratings(export: Export) -> bool:
    return _has_columns(export, "item_id", "arm", "dimension", "score")


def is_preferences(export: Export) -> bool:
    return _has_columns(export, "item_id", "arm_a", "arm_b", "winner")


def read_rating(row: Row, words: Mapping[str, float | None]) -> tuple[Rating, Document]:
    rater, dimension = row.optional_name("rater") or "rater", fold(row.name("dimension"))
    rating = Rating(row.name("item_id"), row.name("arm"), row.optional_name("sample"), rater, dimension)
    return rating, {"score": row.score("score", words)} | make_plain(row.others((*Rating._fields, "score")))


def read_preference(row: Row) -> tuple[Preference, Document]:
    sides = sorted((row.name(f"arm_{side}"), row.optional_name(f"sample_{side}") or "") for side in "ab")
    (one, first), (other, second) = sides
    rater = row.optional_name("rater") or "rater"
    cells = {"winner": row.optional_name("winner")} | make_plain(row.others((*Preference._fields, "winner")))
    return Preference(row.name("item_id"), rater, one, first or None, other, second or None), cells


def read_ratings(export: Export, imported: Imported) -> None:
    seen = dict.fromkeys(imported.ratings, "a row of an earlier file")
    for row in export.rows():
        rating, cells = read_rating(row, imported.options.label_words)
        refuse_repeat(seen, rating, row, "this rating")
        imported.ratings[rating] = cells


def read_preferences(export: Export, imported: Imported) -> None:
    seen = dict.fromkeys(imported.preferences, "a row of an earlier file")
    for row in export.rows():
        pair, cells = read_preference(row)
        refuse_repeat(seen, pair, row, "this preference")
        winner = cells["winner"] or "tie"
        if winner not in (pair.arm_a, pair.arm_b) and winner.casefold() != "tie" and pair.arm_a != pair.arm_b:
            row.refuse(f"`winner` is {winner!r}. Write {pair.arm_a!r}, {pair.arm_b!r} or tie.")
        imported.preferences[pair] = cells
