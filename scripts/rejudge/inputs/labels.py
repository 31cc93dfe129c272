"""Labels: ratings and preferences that a judge or a metric is measured against."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rejudge.errors import InputError
from rejudge.hashing import hash_value
from rejudge.inputs.documents import Document, check, read_yaml
from rejudge.inputs.project import Project
from rejudge.inputs.tables import Row, find_table, fold, read_table, refuse_repeat

RATING_COLUMNS = ("item_id", "arm", "rater", "dimension", "score")
PREFERENCE_COLUMNS = ("item_id", "rater", "arm_a", "arm_b", "winner")


@dataclass(frozen=True)
class Labels:
    labelled_by: str
    # (item, arm) -> (rater, folded dimension) -> score
    ratings: dict[tuple[str, str], dict[tuple[str, str], float]] = field(default_factory=lambda: defaultdict(dict))
    # (item, arm, later arm) -> rater -> what the first arm won: 1, 0.5 or 0
    preferences: dict[tuple[str, str, str], dict[str, float]] = field(default_factory=lambda: defaultdict(dict))

    @cached_property
    def dimensions(self) -> list[str]:
        """Ask only once all the ratings are in."""
        return sorted({dimension for scores in self.ratings.values() for _, dimension in scores})

    def arms_by_item(self) -> dict[str, set[str]]:
        arms = defaultdict(set)
        for item_id, *names in (*self.ratings, *self.preferences):
            arms[item_id].update(names)
        return dict(arms)

    def prefer(self, item_id: str, rater: str, one: str, other: str, won: float) -> None:
        self.preferences[item_id, min(one, other), max(one, other)][rater] = won if one < other else 1 - won

    def digest(self) -> str:
        ratings = sorted((*key, *inner, score) for key, row in self.ratings.items() for inner, score in row.items())
        return hash_value([self.labelled_by, ratings, sorted(self.preferences.items())])


def has_labels(project: Project, dataset_id: str) -> bool:
    return any(find_table(project.dataset(dataset_id), stem) for stem in ("ratings", "preferences"))


def load_description(project: Project, dataset_id: str) -> Document:
    path = project.dataset(dataset_id) / "dataset.yaml"
    return check(read_yaml(path), "dataset", path) if path.is_file() else {}


def load_labels(project: Project, dataset_id: str, item_ids: Collection[str], arms: Collection[str]) -> Labels:
    folder = project.dataset(dataset_id)
    if not has_labels(project, dataset_id):
        raise InputError(f"{folder}: it has no ratings.csv or preferences.csv to measure against. Add one.")
    if not (labelled_by := load_description(project, dataset_id).get("labelled_by")):
        raise InputError(f"{folder / 'dataset.yaml'}: add `labelled_by: people`, `model` or `construction`.")
    labels = Labels(labelled_by)
    if path := find_table(folder, "ratings"):
        _read_ratings(path, labels, item_ids, arms)
    if path := find_table(folder, "preferences"):
        _read_preferences(path, labels, item_ids, arms)
    return labels


def _known(row: Row, column: str, known: Collection[str]) -> str:
    if (name := row.name(column)) not in known:
        row.refuse(f"`{column}` is {name!r}, which this dataset and its runs do not have. Correct or remove the row.")
    return name


def _read_ratings(path: Path, labels: Labels, item_ids: Collection[str], arms: Collection[str]) -> None:
    seen: dict[object, str] = {}
    for row in read_table(path, RATING_COLUMNS):
        output = _known(row, "item_id", item_ids), _known(row, "arm", arms)
        key = row.name("rater"), fold(row.name("dimension"))
        refuse_repeat(seen, (output, key), row, "this rating")
        if (score := row.number("score")) is not None:
            labels.ratings[output][key] = score


def _read_preferences(path: Path, labels: Labels, item_ids: Collection[str], arms: Collection[str]) -> None:
    seen: dict[object, str] = {}
    for row in read_table(path, PREFERENCE_COLUMNS):
        item_id, rater = _known(row, "item_id", item_ids), row.name("rater")
        one, other = _known(row, "arm_a", arms), _known(row, "arm_b", arms)
        if one == other:
            row.refuse(f"`arm_a` and `arm_b` are both {one!r}. Name two arms.")
        refuse_repeat(seen, (item_id, rater, frozenset((one, other))), row, "this preference")
        if (winner := row.optional_name("winner")) is None:
            continue
        if winner not in (one, other) and winner.casefold() != "tie":
            row.refuse(f"`winner` is {winner!r}. Write {one!r}, {other!r} or tie.")
        labels.prefer(item_id, rater, one, other, 1.0 if winner == one else 0.0 if winner == other else 0.5)
