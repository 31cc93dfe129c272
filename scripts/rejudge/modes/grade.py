"""Grade: every output gets its own score on each dimension."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from rejudge.errors import name_some
from rejudge.inputs.dataset import Item
from rejudge.inputs.documents import Document
from rejudge.inputs.tables import Row
from rejudge.modes.base import Answer, Mode, list_dimensions
from rejudge.modes.rating import RaterQuestion
from rejudge.modes.shapes import REASON_FIRST, build_object, expect_among, expect_keys, expect_text
from rejudge.stats.agreement import kendall_tau
from rejudge.stats.resampling import Floats, mean_present

_ENUM_VALUES = 1000  # the most that OpenAI takes in one schema
_SCHEMA_PROPERTIES = 68  # the most that Anthropic's API is known to compile in one reply schema


class Grade(Mode):
    name = "grade"
    primary = "judge_score"
    metric = "kendall_tau"
    metric_meaning = "how alike two orderings of the outputs are, from -1 for opposite to 1 for the same"
    guidance = "You are a careful, impartial evaluator. Score each output on its own merits, on an absolute scale."

    def limit_block(self, block: int) -> int:
        """A task with neither reasons nor shown fields keeps the blocks that it has paid for."""
        if not (self.task.reasons or self.task.shows):
            return block
        return min(block, max(_SCHEMA_PROPERTIES // (1 + self.task.reasons + len(self.columns)), 1))

    @classmethod
    def suggest_block(cls, arms: int) -> int:
        return cls.default_block

    def describe_task(self) -> str:
        low, high = self.task.scale
        return f"Give a whole number from {low} (worst) to {high} (best) for each of:\n{list_dimensions(self.task)}"

    def describe_reply(self) -> str:
        scores = ", ".join(f"{json.dumps(name, ensure_ascii=False)}: SCORE" for name in self.columns)
        if self.task.reasons:
            form = f'{{"1": {{"reason": "...", {scores}}}, ...}}'
            return f"It has one key for each output's number: {form}. {REASON_FIRST}"
        return f'It has one key for each output\'s number: {{"1": {{{scores}}}, ...}}'

    def describe_method(self, dimensions: str) -> str:
        return f"scored every output from {self.levels[0]} to {self.levels[-1]} on {dimensions}"

    def build_schema(self, size: int) -> Document:
        score: Document = {"type": "integer"}
        if size * len(self.columns) * len(self.levels) <= _ENUM_VALUES:
            score["enum"] = list(self.levels)
        scores = build_object(dict.fromkeys(self.columns, score), self.task.reasons)
        return build_object({str(n + 1): scores for n in range(size)})

    def read(self, reply: Document, size: int) -> Answer:
        numbers = [str(n + 1) for n in range(size)]
        expect_keys(reply, numbers, "wrong count")
        for number in numbers:
            expect_keys(reply[number], self.list_keys(*self.columns))
        levels = self.levels
        values = tuple(tuple(expect_among(reply[n][name], levels) for name in self.columns) for n in numbers)
        if not self.task.reasons:
            return Answer(values)
        return Answer(values, tuple((expect_text(reply[n]["reason"]),) * len(self.columns) for n in numbers))

    def invent_reply(self, qualities: Floats, shown: Sequence[str]) -> Document:
        return {
            str(n + 1): self.invent_reason()
            | {name: self.find_level(quality) for name, quality in zip(self.columns, row, strict=True)}
            for n, row in enumerate(qualities.tolist())
        }

    def find_level(self, quality: float) -> int:
        return self.levels[round(min(max(quality, 0), 1) * (len(self.levels) - 1))]

    def count_agreement(self, values: Floats, people: Floats) -> Floats:
        """Tau-b per dimension against the raters' mean. Undefined, or with an unparsed block, it counts as 0."""
        truth = mean_present(people)
        rated = (~np.isnan(truth)).sum(0) > 1
        unparsed = (np.isnan(values) & ~np.isnan(truth)).any()
        return np.array([0 if unparsed else np.nansum(kendall_tau(values, truth)), 0, rated.sum()], dtype=float)

    def lay_out_sheet(self, items: Sequence[Item] = ()) -> tuple[str, ...]:
        return self.columns

    def list_questions(self, item: Item) -> tuple[RaterQuestion, ...]:
        ends = f"({self.levels[0]} is worst, {self.levels[-1]} is best)"
        return tuple(RaterQuestion(name, name, f"{text} {ends}") for name, text in self.task.dimensions.items())

    def list_ratings(self) -> Mapping[str, str]:
        return {str(level): str(level) for level in self.levels}

    def read_sheet(self, row: Row) -> Floats:
        scores = [row.number(name) for name in self.columns]
        for name, score in zip(self.columns, scores, strict=True):
            if score is not None and not self.allows_rating(score):
                row.refuse(f"`{name}` is {score:g}. Write one of {name_some(self.levels)}, or leave it empty.")
        return np.array([scores], dtype=float)

    def allows_rating(self, score: float) -> bool:
        return self.levels[0] <= score <= self.levels[-1]
