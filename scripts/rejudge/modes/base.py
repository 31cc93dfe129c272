"""The interface of a mode."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from rejudge.errors import name_some
from rejudge.inputs.dataset import Criterion, Item
from rejudge.inputs.documents import Document
from rejudge.inputs.labels import Labels
from rejudge.inputs.scorer import Protocol
from rejudge.inputs.tables import fold
from rejudge.inputs.task import Task, build_task
from rejudge.modes.cases import Cases, Compared, list_scored_cases
from rejudge.modes.ordering import Arms, Ordering, list_rounds
from rejudge.modes.rating import RatedByPeople, RatedRows
from rejudge.modes.shapes import INVENTED_REASON
from rejudge.stats.resampling import Floats, divide, mean_present


class Answer(NamedTuple):
    """A parsed reply. In every mode it comes to a row for each output shown, with a value for each criterion."""

    values: tuple[tuple[float, ...], ...]
    reasons: tuple[tuple[str, ...], ...] = ()  # shaped as `values`, where reasons were asked for
    evidence: tuple[str, ...] = ()


class Mode(RatedByPeople):
    name: ClassVar[str]
    primary: ClassVar[str]  # the name of its main score in results
    metric: ClassVar[str]  # its measure of agreement with people
    metric_meaning: ClassVar[str]  # for a reader of the report
    metric_bounds: ClassVar[tuple[float, float]] = (-1, 1)
    guidance: ClassVar[str]  # the opening instructions, unless the scorer has a prompt
    default_block: ClassVar[int] = 16  # outputs in a call; a change here makes users pay again
    task_key: ClassVar[str] = "dimensions"  # the key of `task` that lists what is asked
    own_settings: ClassVar[tuple[str, ...]] = ()  # the keys of `protocol` that other modes refuse
    protocol_hints: ClassVar[tuple[str, ...]] = ()  # comments on optional keys, for the protocol of a new scorer
    opponents: ClassVar[tuple[int, ...]] = ()  # for each output in a call, the place of the one that it wins against
    fewest_outputs: ClassVar[int] = 2  # that an item needs before it can be compared with labels
    scored_together: ClassVar[Literal["item", "call"]] = "item"  # what one unparsed reply leaves unscored
    values_are: ClassVar[Literal["scores", "criteria", "picks", "wins"]] = "scores"  # how the report shows them
    replies_are: ClassVar[str] = "verdicts"  # what the report calls them

    def __init__(self, task: Task) -> None:
        self.task = task
        self.criteria = self.list_shared_criteria()
        self.columns = tuple(str(criterion.name) for criterion in self.criteria)

    # Scorer files

    @classmethod
    def read_task(cls, document: Document | None, origin: object) -> Task:
        return build_task(document, origin, checklist=cls.task_key == "criteria")

    @classmethod
    def write_task(cls, dimensions: Mapping[str, str], scale: Sequence[int] = (1, 5)) -> Document:
        """The keys of a new scorer's `task` that ask about these dimensions."""
        return {"dimensions": dict(dimensions), "scale": list(scale), "reasons": True}

    def limit_block(self, block: int) -> int:
        """The most outputs in a call, where a scorer asks for `block`."""
        return block

    @classmethod
    def suggest_block(cls, arms: int) -> int | None:
        """The `protocol.outputs_per_call` of a new scorer, if that is the user's to choose."""
        return None

    def check_protocol(self, protocol: Protocol) -> Iterator[str]:
        """Each setting that this mode cannot follow."""
        for key, is_used in (("pair_fraction", protocol.pair_fraction < 1), ("both_orders", protocol.both_orders)):
            if is_used and key not in self.own_settings:
                yield f"`protocol.{key}` needs `mode: pairwise`. Remove it."

    # Values

    def list_shared_criteria(self) -> tuple[Criterion, ...]:
        return tuple(Criterion(text, 1, name) for name, text in self.task.dimensions.items())

    def criteria_of(self, item: Item) -> Sequence[Criterion]:
        """What each value of an output of this item stands for. Each has a name, and `columns` come first."""
        return self.criteria

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest that one value can be."""
        return self.task.scale

    @property
    def levels(self) -> Sequence[int]:
        """The whole numbers that a value can be."""
        return range(int(self.bounds[0]), int(self.bounds[1]) + 1)

    def describe_score(self) -> str:
        """To follow "a system's mean score" in the report."""
        return f", from {self.bounds[0]} to {self.bounds[1]}"

    def describe_head_to_head(self) -> str:
        """To follow "The percentage of items on which the row" in the report."""
        return "scored above the column, a tie counting half"

    def describe_coverage(self, percentage: str) -> str:
        """To follow "N of M items were scored" in the report."""
        return ""

    def bound_score(self, item: Item) -> tuple[float, float]:
        """The lowest and the highest score that an output of this item can get."""
        return self.bounds

    # Asking

    @abstractmethod
    def describe_task(self) -> str: ...

    def describe_item(self, item: Item) -> str:
        """What is asked about this item, to follow its outputs in the prompt."""
        return ""

    @abstractmethod
    def describe_reply(self) -> str: ...

    @abstractmethod
    def describe_method(self, dimensions: str) -> str:
        """What each judge did, to follow "Each judge" in a paper."""

    def find_size(self, item: Item, shown: Sequence[str]) -> int:
        """The one number that a reply's shape depends on."""
        return len(shown)

    @abstractmethod
    def build_schema(self, size: int) -> Document: ...

    def check_arms(self, count: int, outputs_per_call: int) -> str | None:
        """Why this many arms cannot be judged, if they cannot."""
        return None

    def check_item(self, item: Item) -> str | None:
        """Why this item cannot be judged, if it cannot."""
        return None

    def order_rounds(self, ordering: Ordering) -> list[Arms]:
        return [ordering.shuffle(columns) for columns in list_rounds(ordering.tries, everyone=False)]

    def arrange(self, ordering: Ordering) -> list[Arms]:
        """The blocks that are scored."""
        return [block for order in self.order_rounds(ordering) for block in ordering.split(order)]

    def rearrange(self, ordering: Ordering, blocks: Sequence[Arms]) -> list[Arms]:
        """The blocks of the position check, given those of `arrange`."""
        return [block for order in self.order_rounds(ordering) for block in ordering.reshuffle(order)]

    def answer_without_call(self, contents: Sequence[str | None]) -> Answer | None:
        """What outputs that are equal come to, if no judge has to be asked about them."""
        return None

    # Replies

    @abstractmethod
    def read(self, reply: Document, size: int) -> Answer:
        """Raises SchemaViolationError for anything but the reply that was asked for."""

    @abstractmethod
    def invent_reply(self, qualities: Floats, shown: Sequence[str]) -> Document:
        """The reply of a simulated judge that sees these qualities, outputs x criteria from 0 to 1."""

    def invent_reason(self) -> Document:
        return {"reason": INVENTED_REASON} if self.task.reasons else {}

    def list_keys(self, *keys: str) -> tuple[str, ...]:
        """These keys of a reply, after that of its reason if one is asked for."""
        return ("reason", *keys) if self.task.reasons else keys

    # People's labels

    def check_labels(self, labels: Labels, items: Sequence[Item]) -> str | None:
        """Why the labels of these items cannot measure a judge in this mode, if they cannot."""
        rated, shared = labels.dimensions, self.find_dimensions(labels, self.criteria)
        if absent := [name for name, dimension in zip(self.columns, shared, strict=True) if dimension not in rated]:
            return (
                f"it has no ratings of {name_some(absent)} (it rates: {name_some(rated) or 'nothing'}). "
                f"Give the {self.task_key} in `task` names that are rated, or rate your own with `rejudge audit`."
            )
        return None

    def find_dimensions(self, labels: Labels, criteria: Sequence[Criterion]) -> Sequence[str]:
        """The dimensions of the labels that stand for these criteria."""
        return [fold(str(criterion.name)) for criterion in criteria]

    def view_labels(self, labels: Labels, item: Item, names: Sequence[str]) -> Floats:
        """The labels of some outputs as raters x outputs x criteria, NaN where there is none."""
        rated = [labels.ratings.get((item.item_id, name), {}) for name in names]
        raters = sorted({rater for scores in rated for rater, _ in scores})
        dimensions = self.find_dimensions(labels, self.criteria_of(item))
        cells = [scores.get((rater, name), np.nan) for rater in raters for scores in rated for name in dimensions]
        return np.array(cells, dtype=float).reshape(len(raters), len(names), len(dimensions))

    def add_labels(self, labels: Labels, item: Item, rater: str, rows: RatedRows, names: Sequence[str]) -> None:
        """Add one rater's rows of one item on a sheet, whose outputs have these names."""
        for (name,), marks in rows:
            for criterion, mark in zip(self.criteria_of(item), marks[0].tolist(), strict=False):
                if not np.isnan(mark):
                    labels.ratings[item.item_id, name][rater, fold(str(criterion.name))] = mark

    def arrange_labelled(self, ordering: Ordering, labels: Labels, pairs: int) -> tuple[list[Arms], list[Arms]]:
        """The blocks of a validation run, and those of them that are shown again in another order."""
        return self.arrange(ordering), []

    def answer_as_rater(self, labels: Floats) -> Floats:
        """The values that a judge would give who agreed with one rater."""
        return labels

    @abstractmethod
    def count_agreement(self, values: Floats, people: Floats) -> Floats:
        """Compare values (NaN where unparsed) with a view of labels. The counts add up over blocks and items."""

    def measure(self, counts: Floats) -> tuple[Floats, Floats]:
        """The metric and its value by chance, from each row of summed counts."""
        return divide(counts[:, 0], counts[:, 2]), divide(counts[:, 1], counts[:, 2])

    def list_cases(self, compared: Sequence[Compared]) -> Cases:
        """The raters' mean is seldom a whole number, and being near it is no disagreement."""
        return list_scored_cases(compared, mean_present, self.levels, max(1, (self.bounds[1] - self.bounds[0]) / 4))

    def relate_lengths(self, lengths: Floats) -> Floats:
        """The lengths of outputs that were judged together, as a bias for length would act on their values."""
        return lengths

    def find_confusion(self, counts: Floats) -> Floats | None:
        """From summed counts, the table of the judge's levels (and last, unparsed) by the people's, if it has one."""
        return None

    def score_labels(self, labels: Labels, item: Item, names: Sequence[str], contents: Sequence[str]) -> Floats:
        """Each output's primary score as the raters gave it; NaN unless they rated all that it needs."""
        return self.score_values(item, mean_present(self.view_labels(labels, item, names)))

    def score_values(self, item: Item, values: Floats) -> Floats:
        """The primary score of each row of outputs x criteria: the weighted sum over the positive weights."""
        weights = np.array([criterion.weight for criterion in self.criteria_of(item)], dtype=float)
        return np.asarray((values * weights).sum(-1) / weights[weights > 0].sum())


def list_dimensions(task: Task) -> str:
    return "\n".join(f"- {name}: {text}" if text else f"- {name}" for name, text in task.dimensions.items())
