"""Pairwise: the judge sees two outputs and says which is better."""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

import numpy as np

from rejudge.errors import SchemaViolationError
from rejudge.inputs.documents import Document
from rejudge.inputs.labels import Labels
from rejudge.inputs.tables import Row
from rejudge.modes.base import Answer, Rated, build_object, expect_keys
from rejudge.modes.choice import Choice
from rejudge.modes.seating import Arms, Seating
from rejudge.stats.resampling import Floats, mean_present

_ANSWERS = {"1": Answer(((1,), (0,))), "2": Answer(((0,), (1,))), "tie": Answer(((0.5,), (0.5,)))}


class Pairwise(Choice):
    name = "pairwise"
    metric = "pair_agreement"
    guidance = "You are a careful, impartial evaluator. Read both outputs and say which is better."
    scores_whole_items = False
    rated_at_once = 2

    def describe_reply(self) -> str:
        return 'It is {"better": "1"}, {"better": "2"} or, only if they are equally good, {"better": "tie"}.'

    def describe_method(self, criteria: str) -> str:
        return f"chose the better of each pair of outputs on {criteria}"

    def build_schema(self, shown: int) -> Document:
        return build_object({"better": {"type": "string", "enum": list(_ANSWERS)}})

    def arrange(self, seating: Seating) -> list[Arms]:
        pairs = combinations(seating.present, 2) if seating.pairs is None else seating.pairs
        return [(one, other) if seating.draw("side", one, other)[0] < 128 else (other, one) for one, other in pairs]

    def rearrange(self, seating: Seating, blocks: Sequence[Arms]) -> list[Arms]:
        return [block[::-1] for block in blocks if not self.answer_without_call(seating.show(block))]

    def answer_without_call(self, shown: Sequence[str]) -> Answer | None:
        return _ANSWERS["tie"] if shown[0] == shown[1] else None

    def read(self, reply: Document, shown: int) -> Answer:
        expect_keys(reply, ("better",))
        if answer := _ANSWERS.get(str(reply["better"]).lower()):
            return answer
        raise SchemaViolationError("off the scale", "`better` must be 1, 2 or tie")

    def write(self, qualities: Floats, shown: Sequence[str]) -> Document:
        lead = qualities[0, 0] - qualities[1, 0]
        return {"better": "tie" if abs(lead) < 0.01 else 1 if lead > 0 else 2}

    def check_labels(self, labels: Labels) -> str | None:
        return None

    def view_labels(self, labels: Labels, item_id: str, arms: Sequence[str]) -> Floats:
        """Preferences where the pair has any, otherwise ratings."""
        if not (chosen := labels.preferences.get((item_id, min(arms), max(arms)))):
            return super().view_labels(labels, item_id, arms)
        people = np.array([[[won], [1 - won]] for _, won in sorted(chosen.items())])
        return people if arms[0] < arms[1] else people[:, ::-1]

    def arrange_labelled(self, seating: Seating, labels: Labels, pairs: int) -> tuple[list[Arms], list[Arms]]:
        """A seeded sample of the pairs that people rank apart, in both orders so that position cancels."""
        sample: list[Arms] = []
        for block in sorted(self.arrange(seating), key=lambda block: seating.draw("sample", *sorted(block))):
            if len(sample) == pairs:
                break
            people = self.view_labels(labels, seating.item_id, [seating.arms[arm] for arm in block])
            if _is_apart(people) and not self.answer_without_call(seating.show(block)):
                sample.append(block)
        return sample, self.rearrange(seating, sample)

    def tally(self, values: Floats, people: Floats) -> Floats:
        return super().tally(values, people) if _is_apart(people) else np.zeros(3)

    def lay_out_sheet(self) -> tuple[str, ...]:
        return ("better",)

    def list_ratings(self) -> list[str]:
        return list(_ANSWERS)

    def read_sheet(self, row: Row) -> Floats:
        mark = (row.text("better") or "").strip().casefold().removesuffix(".0")
        if mark and mark not in _ANSWERS:
            row.refuse(f"`better` is {mark[:40]!r}. Write 1, 2 or tie, or leave it empty.")
        return np.array(_ANSWERS[mark].values, dtype=float) if mark else np.full((2, 1), np.nan)

    def add_labels(self, labels: Labels, item_id: str, rater: str, rows: Rated, arms: Sequence[str]) -> None:
        for (one, other), won in rows:
            labels.prefer(item_id, rater, one, other, float(won[0, 0]))

    def score_labels(self, labels: Labels, item_id: str, arms: Sequence[str], texts: Sequence[str]) -> Floats:
        won = np.zeros((len(arms), len(arms)))
        for a, b in combinations(range(len(arms)), 2):
            chosen = labels.preferences.get((item_id, arms[a], arms[b]), {})
            won[a, b] = 0.5 if texts[a] == texts[b] else fmean(chosen.values()) if chosen else np.nan
            won[b, a] = 1 - won[a, b]
        return np.asarray(won.sum(1) / (len(arms) - 1))


def _is_apart(people: Floats) -> bool:
    one, other = mean_present(people)[:, 0]
    return bool(abs(one - other) > 1e-9)
