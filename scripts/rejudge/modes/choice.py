"""What pick and pairwise share: the judge names the best of the outputs shown, and they split one win."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np

from rejudge.errors import InputError
from rejudge.inputs.dataset import Criterion, Item
from rejudge.inputs.documents import Document
from rejudge.inputs.labels import Labels
from rejudge.inputs.scorer import Protocol
from rejudge.inputs.tables import fold
from rejudge.inputs.task import Task
from rejudge.modes.base import Answer, Mode, list_dimensions
from rejudge.modes.cases import Cases, Compared, list_chosen_cases
from rejudge.modes.ordering import Arms, Ordering, list_rounds
from rejudge.modes.rating import RaterQuestion
from rejudge.modes.shapes import REASON_FIRST, expect_keys, expect_text
from rejudge.stats.resampling import Floats, mean_present


class Choice(Mode):
    primary = "judge_won"
    metric_bounds = (0, 1)
    replies_are = "choices"
    has_kinder_raters = False  # a choice is between outputs, so no rater can raise them all
    key: ClassVar[str]  # of the choice in a reply, and its column on a sheet

    @classmethod
    def read_task(cls, document: Document | None, origin: object) -> Task:
        if (task := super().read_task(document, origin)).rubric:
            raise InputError(f"{origin}: `task.rubric` scores one output at a time. Use `mode: grade`.")
        return task

    @classmethod
    def write_task(cls, dimensions: Mapping[str, str], scale: Sequence[int] = (1, 5)) -> Document:
        return {"dimensions": dict(dimensions), "reasons": True}

    def list_shared_criteria(self) -> tuple[Criterion, ...]:
        return (Criterion("", 1, "won"),)

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def check_protocol(self, protocol: Protocol) -> Iterator[str]:
        yield from super().check_protocol(protocol)
        if protocol.outputs_per_call < 2:
            yield f"`protocol.outputs_per_call` is 1, but mode {self.name} compares outputs. Raise it."

    def check_arms(self, count: int, outputs_per_call: int) -> str | None:
        return f"mode {self.name} compares arms, but only one is chosen." if count < 2 else None

    def describe_head_to_head(self) -> str:
        return "beat the column, a tie counting half"

    def describe_form(self, form: str) -> str:
        """The reply's description, with a reason before the choice in each example if reasons are asked for."""
        return form.replace('{"', '{"reason": "...", "') + f" {REASON_FIRST}" if self.task.reasons else form

    def expect_choice(self, reply: Document) -> object:
        expect_keys(reply, self.list_keys(self.key))
        return reply[self.key]

    def add_reason(self, answer: Answer, reply: Document) -> Answer:
        if not self.task.reasons:
            return answer
        return Answer(answer.values, ((expect_text(reply["reason"]),),) * len(answer.values))

    def describe_task(self) -> str:
        return f"Weigh these together:\n{list_dimensions(self.task)}"

    def find_dimensions(self, labels: Labels, criteria: Sequence[Criterion]) -> Sequence[str]:
        """The task's or, if not all of those are rated, all that are."""
        own = [fold(name) for name in self.task.dimensions]
        return own if set(own) <= set(labels.dimensions) else labels.dimensions

    def view_labels(self, labels: Labels, item: Item, names: Sequence[str]) -> Floats:
        """Each rater's mean over the dimensions."""
        return mean_present(super().view_labels(labels, item, names), axis=2)[:, :, None]

    def answer_as_rater(self, labels: Floats) -> Floats:
        best = (rounded := labels.round(9)) == np.fmax.reduce(rounded, axis=None)
        return np.where(np.isnan(labels), np.nan, best / best.sum())

    def list_cases(self, compared: Sequence[Compared]) -> Cases:
        return list_chosen_cases(compared, self.answer_as_rater)

    def relate_lengths(self, lengths: Floats) -> Floats:
        """A win is relative to the outputs shown with it."""
        return lengths - float(lengths.mean())

    def lay_out_sheet(self, items: Sequence[Item] = ()) -> tuple[str, ...]:
        return (self.key,)

    def list_questions(self, item: Item) -> tuple[RaterQuestion, ...]:
        text = f"Weigh together: {', '.join(self.task.dimensions)}."
        return (RaterQuestion(self.key, f"Which output is {self.key}?", text),)


def draw_rounds(ordering: Ordering, meetings: Iterable[Sequence[Sequence[int]]]) -> list[Arms]:
    """Each meeting has the tries of some arms. People rate one of its rounds, which stands for all."""
    if len(ordering.tries) == len(ordering.present):
        return [tuple([tries[0] for tries in met]) for met in meetings]
    return [min(list_rounds(met, everyone=True), key=lambda arms: ordering.draw("rated", *arms)) for met in meetings]
