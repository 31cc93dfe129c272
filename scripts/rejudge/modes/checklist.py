"""Checklist: each of an item's criteria is met or not, one output at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rejudge.errors import SchemaViolationError
from rejudge.inputs.dataset import Criterion, Item
from rejudge.inputs.documents import Document
from rejudge.inputs.labels import Labels
from rejudge.inputs.tables import Row
from rejudge.inputs.task import check_names
from rejudge.modes.base import Answer
from rejudge.modes.rating import NO, YES, RaterQuestion, read_mark
from rejudge.modes.shapes import (
    INVENTED_REASON,
    REASON_FIRST,
    build_number,
    build_object,
    expect_among,
    expect_keys,
    expect_text,
)
from rejudge.modes.single import Single
from rejudge.stats.agreement import kappa
from rejudge.stats.resampling import Floats, divide

_MARKS = dict.fromkeys((*YES, "met", "pass"), 1) | dict.fromkeys((*NO, "not met", "fail"), 0)


class Checklist(Single):
    name = "checklist"
    primary = "judge_score"
    guidance = "You are a careful, impartial evaluator. Check the output against each criterion, one at a time."
    task_key = "criteria"
    values_are = "criteria"

    def list_shared_criteria(self) -> tuple[Criterion, ...]:
        return _name(self.task.criteria, 1)

    def criteria_of(self, item: Item) -> Sequence[Criterion]:
        return self.criteria + _name(item.criteria, len(self.criteria) + 1)

    def bound_score(self, item: Item) -> tuple[float, float]:
        faults = np.array([criterion.weight < 0 for criterion in self.criteria_of(item)], dtype=float)
        return float(self.score_values(item, faults)), 1

    def check_item(self, item: Item) -> str | None:
        if not (criteria := self.criteria_of(item)):
            return "it has no `criteria`. Give it some, or give the scorer `task.criteria`."
        if all(criterion.weight < 0 for criterion in criteria):
            return "all of its criteria have negative weights, so it has no score. Add one with a positive weight."
        return check_names(criteria)

    def describe_task(self) -> str:
        return (
            "The criteria are numbered statements about the output. A criterion is met if its statement is true, "
            "whether it describes a merit or a fault. Decide each one by itself."
        )

    def describe_item(self, item: Item) -> str:
        """Weights and names are not shown, so that changing one buys nothing."""
        criteria = self.criteria_of(item)
        listed = "\n".join(f"{number}. {criterion.text}" for number, criterion in enumerate(criteria, 1))
        return f"\n\nCRITERIA ({len(criteria)}):\n{listed}"

    def describe_reply(self) -> str:
        return (
            'It has the form {"verdicts": [{"criterion": NUMBER, "reason": "...", "met": true or false}, ...]}, '
            f"with one verdict for each criterion, in order. {REASON_FIRST}"
        )

    def describe_score(self) -> str:
        return ": the share of the criteria that it met, by their weights"

    def describe_method(self, dimensions: str) -> str:
        shared = f"{len(self.criteria)} shared {'criterion' if len(self.criteria) == 1 else 'criteria'} and "
        return f"checked every output against {shared if self.criteria else ''}any criteria of its item"

    def find_size(self, item: Item, shown: Sequence[str]) -> int:
        return len(self.criteria) + len(item.criteria)

    def build_schema(self, size: int) -> Document:
        number = build_number(size)
        verdict = build_object({"criterion": number, "reason": {"type": "string"}, "met": {"type": "boolean"}})
        # Without `maxItems`, a small model gives the same criterion several verdicts.
        return build_object({"verdicts": {"type": "array", "items": verdict, "minItems": 1, "maxItems": size}})

    def read(self, reply: Document, size: int) -> Answer:
        expect_keys(reply, ("verdicts",))
        if not isinstance(verdicts := reply["verdicts"], list) or len(verdicts) != size:
            raise SchemaViolationError("wrong count", f"expected {size} verdicts")
        found = {}
        for verdict in verdicts:
            expect_keys(verdict, ("criterion", "reason", "met"))
            number = expect_among(verdict["criterion"], range(1, size + 1))
            found[number] = _expect_truth(verdict["met"]), expect_text(verdict["reason"])
        if len(found) < size:
            raise SchemaViolationError("wrong count", "a criterion has two verdicts")
        values, reasons = zip(*(found[number] for number in sorted(found)), strict=True)
        return Answer((values,), (reasons,))

    def invent_reply(self, qualities: Floats, shown: Sequence[str]) -> Document:
        verdicts = [
            {"criterion": number, "reason": INVENTED_REASON, "met": quality > 0.4}
            for number, quality in enumerate(qualities[0].tolist(), 1)
        ]
        return {"verdicts": verdicts}

    def find_dimensions(self, labels: Labels, criteria: Sequence[Criterion]) -> Sequence[str]:
        """A single criterion takes labels with a single dimension, unless the two have different names."""
        names, rated = super().find_dimensions(labels, criteria), labels.dimensions
        is_plain = len(names) == len(rated) == 1 and "1" in (names[0], rated[0])
        return rated if is_plain and (rated[0] == "1" or not rated[0].isdigit()) else names

    def count_tables(self) -> int:
        return len(self.criteria) + 1

    def measure(self, counts: Floats) -> tuple[Floats, Floats]:
        """Kappa over all the criteria together.

        Where some criteria are usually met and others seldom, knowing that alone earns a kappa above 0. So chance
        is the kappa of a judge with this one's rate on each criterion, and no regard to the outputs.
        """
        tables = counts.reshape(len(counts), -1, 3, 3)
        blind = divide(tables.sum(-1)[..., None] * tables.sum(-2)[..., None, :], tables.sum((-1, -2), keepdims=True))
        return kappa(tables.sum(1)), np.nan_to_num(kappa(np.nan_to_num(blind).sum(1))).round(12).clip(0)

    def lay_out_sheet(self, items: Sequence[Item] = ()) -> tuple[str, ...]:
        """An item's own criteria go by number here, since a column serves every item."""
        count = max([len(self.criteria_of(item)) for item in items], default=max(len(self.columns), 1))
        return (*self.columns, *(str(number + 1) for number in range(len(self.columns), count)))

    def list_questions(self, item: Item) -> tuple[RaterQuestion, ...]:
        named = zip(self.lay_out_sheet([item]), self.criteria_of(item), strict=True)
        return tuple(RaterQuestion(column, "Is this true?", criterion.text) for column, criterion in named)

    def list_ratings(self) -> Mapping[str, str]:
        return {"1": "Yes", "0": "No"}

    def lay_out_row(self, item: Item, number: int, texts: Document) -> Document:
        listed = "\n".join(f"{question.column}: {question.text}" for question in self.list_questions(item))
        return texts | {"criteria (1 if met, 0 if not)": listed}

    def read_sheet(self, row: Row) -> Floats:
        names = list(self.columns)
        while row.has(str(len(names) + 1)) or not names:
            names.append(str(len(names) + 1))
        marks = [read_mark(row, name, _MARKS, "1 if the criterion is met, 0 if not") for name in names]
        while len(marks) > max(len(self.columns), 1) and marks[-1] is None:
            marks.pop()  # so that a row reads the same on a sheet with more columns
        return np.array([marks], dtype=float)


def _name(criteria: Sequence[Criterion], first: int) -> tuple[Criterion, ...]:
    return tuple(replace(one, name=one.name or str(number)) for number, one in enumerate(criteria, first))


def _expect_truth(value: Any) -> int:
    if not isinstance(value, bool | str) or (word := str(value).lower()) not in ("true", "false"):
        raise SchemaViolationError("off the scale", "`met` must be true or false")
    return int(word == "true")
