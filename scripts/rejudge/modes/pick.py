"""Pick: the judge sees all of an item's outputs and names the best."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from rejudge.errors import SchemaViolationError
from rejudge.inputs.dataset import Item
from rejudge.inputs.documents import Document
from rejudge.inputs.labels import Labels
from rejudge.inputs.tables import Row
from rejudge.modes.base import Answer
from rejudge.modes.choice import Choice, draw_rounds
from rejudge.modes.ordering import Arms, Ordering, list_rounds
from rejudge.modes.rating import NO, YES, RatedRows, T, read_mark
from rejudge.modes.shapes import build_number, build_object, expect_among
from rejudge.stats.resampling import Floats, mean_present

_MARKS = dict.fromkeys((*YES, "x", "best"), 1) | dict.fromkeys(NO, 0)


class Pick(Choice):
    name = "pick"
    metric = "top1"
    metric_meaning = "the share of picks that went to an output which the labels rate best"
    values_are = "picks"
    key = "best"
    guidance = "You are a careful, impartial evaluator. Read all the outputs and pick the best."

    @classmethod
    def suggest_block(cls, arms: int) -> int:
        return max(arms, cls.default_block)

    def describe_reply(self) -> str:
        return self.describe_form(
            'It has the form {"best": [NUMBER]}. List several numbers only if those outputs are equally best.'
        )

    def describe_score(self) -> str:
        return ": the share of items on which it was picked as the best"

    def describe_head_to_head(self) -> str:
        return f"{super().describe_head_to_head()}. Items on which neither was picked do not count"

    def describe_method(self, dimensions: str) -> str:
        return f"picked the best of each item's outputs on {dimensions}"

    def build_schema(self, size: int) -> Document:
        number = build_number(size)
        return build_object({"best": {"type": "array", "items": number, "minItems": 1}}, self.task.reasons)

    def check_arms(self, count: int, outputs_per_call: int) -> str | None:
        if count > outputs_per_call:
            return (
                f"a pick must see all {count} arms in one call, but `protocol.outputs_per_call` is {outputs_per_call}, "
                "and a pick in blocks would only name each block's winner. Raise it, or choose fewer arms."
            )
        return super().check_arms(count, outputs_per_call)

    def order_rounds(self, ordering: Ordering) -> list[Arms]:
        return [ordering.shuffle(columns) for columns in list_rounds(ordering.tries, everyone=True)]

    def read(self, reply: Document, size: int) -> Answer:
        if not isinstance(listed := self.expect_choice(reply), list) or not listed:
            raise SchemaViolationError("wrong count", "`best` must list at least one output")
        best = {expect_among(number, range(1, size + 1)) for number in listed}
        if len(best) < len(listed):
            raise SchemaViolationError("wrong count", "`best` names an output twice")
        return self.add_reason(Answer(tuple((1 / len(best) if n + 1 in best else 0,) for n in range(size))), reply)

    def invent_reply(self, qualities: Floats, shown: Sequence[str]) -> Document:
        return self.invent_reason() | {"best": (np.flatnonzero(qualities[:, 0] > qualities.max() - 0.005) + 1).tolist()}

    def check_labels(self, labels: Labels, items: Sequence[Item]) -> str | None:
        return None if labels.ratings else "a pick is measured against ratings, and it has none. Add ratings.csv."

    def arrange_labelled(self, ordering: Ordering, labels: Labels, pairs: int) -> tuple[list[Arms], list[Arms]]:
        """As many of the labelled outputs as the scorer shows in a call."""
        return [ordering.shuffle(ordering.present)[: ordering.protocol.outputs_per_call]], []

    def count_agreement(self, values: Floats, people: Floats) -> Floats:
        """The share of the win that went to outputs which people rate best. An unparsed reply earns nothing."""
        truth = mean_present(people)
        if np.isnan(truth).any():
            return np.zeros(3)
        best = self.answer_as_rater(truth) > 0
        return np.array([np.nansum(values * best), best.mean(), 1])

    def list_comparisons(self, ordering: Ordering) -> list[Arms]:
        return draw_rounds(ordering, [ordering.tries])

    def list_rivals(self, digests: Iterable[str]) -> list[str]:
        return sorted(set(digests))

    def group_rows(self, rows: Sequence[T]) -> list[Sequence[T]]:
        return [rows]

    def list_ratings(self) -> Mapping[str, str]:
        return {"1": "1", "0": "0"}

    def lay_out_row(self, item: Item, number: int, texts: Document) -> Document:
        return {"item": number} | texts

    def read_sheet(self, row: Row) -> Floats:
        mark = read_mark(row, self.key, _MARKS, "1 beside the best output of each item, 0 beside another")
        return np.array([[mark]], dtype=float)

    def add_labels(self, labels: Labels, item: Item, rater: str, rows: RatedRows, names: Sequence[str]) -> None:
        """Once an item has a mark, its empty cells mean "not best"."""
        best = {arm for (arm,), mark in rows if mark[0, 0]}
        for arm in names if best else ():
            labels.ratings[item.item_id, arm][rater, "best"] = (arm in best) / len(best)
