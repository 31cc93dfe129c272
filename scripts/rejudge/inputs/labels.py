"""Labels: ratings and preferences that a judge or a metric is measured against."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from rejudge.errors import InputError
from rejudge.hashing import hash_value
from rejudge.inputs.documents import Document, check, read_yaml
from rejudge.inputs.folders import is_present
from rejudge.inputs.project import Project
from rejudge.inputs.runs import name_try
from rejudge.inputs.tables import Row, find_table, fold, read_table, refuse_repeat

RATING_COLUMNS = ("item_id", "arm", "rater", "dimension", "score")
PREFERENCE_COLUMNS = ("item_id", "rater", "arm_a", "arm_b", "winner")


@dataclass(frozen=True)
class Labels:
    """Where an arm has several tries of an item, `arm` in these keys is the try's name, from `name_try`."""

    labelled_by: str
    # (item, arm) -> (rater, folded dimension) -> score
    ratings: dict[tuple[str, str], dict[tuple[str, str], float]] = field(default_factory=lambda: defaultdict(dict))
    # (item, arm, later arm) -> rater -> what the first arm won: 1, 0.5 or 0
    preferences: dict[tuple[str, str, str], dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    tries: dict[str, tuple[str, str]] = field(default_factory=dict, compare=False)  # a try's name -> arm, sample
    # (item, arm) -> (rater, remark)
    remarks: dict[tuple[str, str], list[tuple[str, str]]] = field(default_factory=dict, compare=False)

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

    def find_preferences(self, item_id: str, one: str, other: str) -> dict[str, float]:
        """By rater, what `one` won."""
        chosen = self.preferences.get((item_id, min(one, other), max(one, other)), {})
        return chosen if one < other else {rater: 1 - won for rater, won in chosen.items()}

    def select(self, keeps: Callable[[str, str], bool]) -> "Labels":
        """The labels of the outputs for which `keeps(item_id, arm)`."""
        return replace(
            self,
            ratings={output: scores for output, scores in self.ratings.items() if keeps(*output)},
            preferences={
                (item_id, one, other): chosen
                for (item_id, one, other), chosen in self.preferences.items()
                if keeps(item_id, one) and keeps(item_id, other)
            },
        )

    def digest(self) -> str:
        ratings = sorted((*key, *inner, score) for key, row in self.ratings.items() for inner, score in row.items())
        return hash_value([self.labelled_by, ratings, sorted(self.preferences.items())])


def has_labels(project: Project, dataset_id: str) -> bool:
    return any(find_table(project.dataset(dataset_id), stem) for stem in ("ratings", "preferences"))


def load_description(project: Project, dataset_id: str) -> Document:
    path = project.dataset(dataset_id) / "dataset.yaml"
    return check(read_yaml(path), "dataset", path) if is_present(path) else {}


def load_labels(
    project: Project,
    dataset_id: str,
    item_ids: Collection[str],
    arms: Collection[str],
    samples_of: Callable[[str], Collection[str]] = lambda arm: (),
) -> Labels:
    """For an arm without tries, a `sample` cell tells nothing apart and is ignored."""
    folder = project.dataset(dataset_id)
    if not has_labels(project, dataset_id):
        raise InputError(f"{folder}: it has no ratings.csv or preferences.csv to measure against. Add one.")
    if not (labelled_by := load_description(project, dataset_id).get("labelled_by")):
        raise InputError(f"{folder / 'dataset.yaml'}: add `labelled_by: people`, `model` or `construction`.")
    reader = _Reader(Labels(labelled_by), item_ids, arms, samples_of)
    if path := find_table(folder, "ratings"):
        reader.read_ratings(path)
    if path := find_table(folder, "preferences"):
        reader.read_preferences(path)
    return reader.labels


@dataclass(frozen=True)
class _Reader:
    """Raters whose names differ only in case may not label one output: they would seem to agree with each other."""

    labels: Labels
    item_ids: Collection[str]
    arms: Collection[str]
    samples_of: Callable[[str], Collection[str]]

    def read_ratings(self, path: Path) -> None:
        seen: dict[object, str] = {}
        for row in read_table(path, RATING_COLUMNS):
            output = _known(row, "item_id", self.item_ids), self._name_output(row, "arm", "sample")
            key = row.name("rater"), fold(row.name("dimension"))
            refuse_repeat(seen, (output, key[0].casefold(), key[1]), row, "this rating")
            if (score := row.score("score")) is not None:
                self.labels.ratings[output][key] = score
            self._keep_remark(row, output)

    def read_preferences(self, path: Path) -> None:
        seen: dict[object, str] = {}
        for row in read_table(path, PREFERENCE_COLUMNS):
            item_id, rater = _known(row, "item_id", self.item_ids), row.name("rater")
            one, other = self._name_output(row, "arm_a", "sample_a"), self._name_output(row, "arm_b", "sample_b")
            if one == other:
                row.refuse(f"`arm_a` and `arm_b` are both {one!r}. Name two arms.")
            refuse_repeat(seen, (item_id, rater.casefold(), frozenset((one, other))), row, "this preference")
            if (winner := row.optional_name("winner")) is not None:
                self.labels.prefer(item_id, rater, one, other, _read_winner(row, winner, one, other))
                self._keep_remark(row, (item_id, one))

    def _name_output(self, row: Row, arm_column: str, sample_column: str) -> str:
        arm = _known(row, arm_column, self.arms)
        if not (samples := self.samples_of(arm)) or (sample := row.optional_name(sample_column)) is None:
            return arm
        if sample not in samples:  # pandas writes 1.0 for 1 in a column with empty cells
            sample = sample.removesuffix(".0")
        self.labels.tries[name := name_try(arm, sample)] = arm, sample
        return name

    def _keep_remark(self, row: Row, output: tuple[str, str]) -> None:
        if len(row.cells) > len(RATING_COLUMNS) and (remark := (row.text("remark") or "").strip()):
            self.labels.remarks.setdefault(output, []).append((row.name("rater"), remark))


def _known(row: Row, column: str, known: Collection[str]) -> str:
    if (name := row.name(column)) not in known:
        row.refuse(f"`{column}` is {name!r}, which this dataset and its runs do not have. Correct or remove the row.")
    return name


def _read_winner(row: Row, winner: str, one: str, other: str) -> float:
    """What the first output won. Two tries of one arm can be told apart only by their full names."""
    first, second = (winner in (name, row.name(column)) for name, column in ((one, "arm_a"), (other, "arm_b")))
    if first != second:
        return float(first)
    if first or winner.casefold() != "tie":
        row.refuse(f"`winner` is {winner!r}. Write {one!r}, {other!r} or tie.")
    return 0.5
