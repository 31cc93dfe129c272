"""Pairwise: the judge sees two outputs and says which is better."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from statistics import fmean

import numpy as np

from rejudge.hashing import draw
from rejudge.inputs.dataset import Item
from rejudge.inputs.documents import Document
from rejudge.inputs.labels import Labels
from rejudge.inputs.tables import Row
from rejudge.modes.base import Answer
from rejudge.modes.choice import Choice, draw_rounds
from rejudge.modes.ordering import Arms, Ordering, list_rounds
from rejudge.modes.rating import RatedRows, read_mark
from rejudge.modes.shapes import build_object, expect_among
from rejudge.stats.resampling import Floats, mean_present

_ANSWERS = {"1": Answer(((1,), (0,))), "2": Answer(((0,), (1,))), "tie": Answer(((0.5,), (0.5,)))}


class Pairwise(Choice):
    name = "pairwise"
    metric = "pair_agreement"
    metric_meaning = "the share of pairs in which both prefer the same output"
    guidance = "You are a careful, impartial evaluator. Read both outputs and say which is better."
    default_block = 2
    own_settings = ("pair_fraction", "both_orders")
    protocol_hints = ("both_orders: true  # cancels a judge's taste for the first place, at twice the calls",)
    values_are = "wins"
    opponents = (1, 0)
    scored_together = "call"
    key = "better"
    outputs_per_row = 2

    def describe_reply(self) -> str:
        return self.describe_form(
            'It is {"better": "1"}, {"better": "2"} or, only if they are equally good, {"better": "tie"}.'
        )

    def describe_score(self) -> str:
        return ": the share of its pairings with the others that it won, a tie counting half"

    def describe_coverage(self, percentage: str) -> str:
        return f", and {percentage} of the planned pairs"

    def describe_method(self, dimensions: str) -> str:
        return f"chose the better of each pair of outputs on {dimensions}"

    def build_schema(self, size: int) -> Document:
        return build_object({"better": {"type": "string", "enum": list(_ANSWERS)}}, self.task.reasons)

    def arrange(self, ordering: Ordering) -> list[Arms]:
        """A pair's blocks depend on its two arms alone, so a pass over more arms reuses them."""
        tries, pairs = ordering.tries, _list_pairs(ordering)
        if len(tries) == len(ordering.present):
            return _draw_sides(ordering, [(tries[one][0], tries[other][0]) for one, other in pairs])
        rounds = [list_rounds([tries[one], tries[other]], everyone=True) for one, other in pairs]
        return _draw_sides(ordering, [met for own in rounds for met in own])

    def rearrange(self, ordering: Ordering, blocks: Sequence[Arms]) -> list[Arms]:
        return [block[::-1] for block in blocks if not self.answer_without_call(ordering.show(block))]

    def answer_without_call(self, contents: Sequence[str | None]) -> Answer | None:
        return _ANSWERS["tie"] if contents[0] == contents[1] else None

    def read(self, reply: Document, size: int) -> Answer:
        better = self.expect_choice(reply)
        return self.add_reason(_ANSWERS.get(str(better).lower()) or _ANSWERS[str(expect_among(better, (1, 2)))], reply)

    def invent_reply(self, qualities: Floats, shown: Sequence[str]) -> Document:
        lead = qualities[0, 0] - qualities[1, 0]
        return self.invent_reason() | {"better": "tie" if abs(lead) < 0.01 else 1 if lead > 0 else 2}

    def check_labels(self, labels: Labels, items: Sequence[Item]) -> str | None:
        return None  # preferences will do, and so will ratings of anything

    def view_labels(self, labels: Labels, item: Item, names: Sequence[str]) -> Floats:
        """Preferences where the pair has any, otherwise ratings."""
        if not (chosen := labels.find_preferences(item.item_id, *names)):
            return super().view_labels(labels, item, names)
        return np.array([[[won], [1 - won]] for _, won in sorted(chosen.items())])

    def arrange_labelled(self, ordering: Ordering, labels: Labels, pairs: int) -> tuple[list[Arms], list[Arms]]:
        """A seeded sample of the pairs that people rank apart, in both orders so that position cancels."""
        sample: list[Arms] = []
        item, every_pair = Item(ordering.item_id, ""), _draw_sides(ordering, combinations(ordering.present, 2))
        for block in sorted(every_pair, key=lambda block: ordering.draw("sample", *sorted(block))):
            if len(sample) == pairs:
                break
            people = self.view_labels(labels, item, [ordering.names[column] for column in block])
            if _find_better(people) is not None and not self.answer_without_call(ordering.show(block)):
                sample.append(block)
        return sample, self.rearrange(ordering, sample)

    def count_agreement(self, values: Floats, people: Floats) -> Floats:
        """Only pairs that people rank apart count."""
        if (better := _find_better(people)) is None:
            return np.zeros(3)
        return np.array([0 if np.isnan(won := values[better, 0]) else won, 0.5, 1])

    def list_comparisons(self, ordering: Ordering) -> list[Arms]:
        return draw_rounds(ordering, ([ordering.tries[arm] for arm in pair] for pair in _list_pairs(ordering)))

    def list_units(self, comparisons: Sequence[Arms], rated_rows: Sequence[Arms]) -> Sequence[Arms]:
        return rated_rows

    def list_ratings(self) -> Mapping[str, str]:
        return {mark: mark for mark in _ANSWERS}

    def read_sheet(self, row: Row) -> Floats:
        answer = read_mark(row, self.key, _ANSWERS, "1, 2 or tie")
        return np.array(answer.values, dtype=float) if answer else np.full((2, 1), np.nan)

    def add_labels(self, labels: Labels, item: Item, rater: str, rows: RatedRows, names: Sequence[str]) -> None:
        for (one, other), won in rows:
            labels.prefer(item.item_id, rater, one, other, float(won[0, 0]))

    def score_labels(self, labels: Labels, item: Item, names: Sequence[str], contents: Sequence[str]) -> Floats:
        won = np.zeros((len(names), len(names)))
        for a, b in combinations(range(len(names)), 2):
            chosen = labels.find_preferences(item.item_id, names[a], names[b])
            won[a, b] = 0.5 if contents[a] == contents[b] else fmean(chosen.values()) if chosen else np.nan
            won[b, a] = 1 - won[a, b]
        return np.asarray(won.sum(1) / (len(names) - 1))


def _list_pairs(ordering: Ordering) -> Iterable[tuple[int, int]]:
    return combinations(range(len(ordering.tries)), 2) if ordering.pairs is None else ordering.pairs


def _draw_sides(ordering: Ordering, pairs: Iterable[Arms]) -> list[Arms]:
    seed, item_id, keys = ordering.protocol.order_seed, ordering.item_id, ordering.keys
    return [(a, b) if draw(seed, "side", item_id, keys[a], keys[b])[0] < 128 else (b, a) for a, b in pairs]


def _find_better(people: Floats) -> int | None:
    one, other = mean_present(people)[:, 0].tolist()
    return int(other > one) if abs(one - other) > 1e-9 else None
