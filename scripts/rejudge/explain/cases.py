"""The low-scoring outputs of an arm, each with what the judges said against it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import polars as pl

from rejudge.explain.explanation import Explanation, Subject
from rejudge.hashing import draw, hash_value
from rejudge.plan.passes import MAIN, Pass
from rejudge.score.judgements import Judgements
from rejudge.score.scoring import score_tries

_REASONS = 6  # of one output: in a pairwise pass it can have hundreds
_REASON_CHARACTERS = 600


@dataclass(frozen=True)
class LowOutput:
    item_id: str
    sample: str | None
    reasons: str  # a line each


@dataclass(frozen=True)
class LowOutputs:
    outputs: Sequence[LowOutput]
    total: int  # of the arm's outputs that could have been low

    def hash(self) -> str:
        return hash_value([self.total, [astuple(output) for output in self.outputs]])


def find_default_bar(judgements: Judgements) -> float:
    """An output is low if it lost more than it won, or lies below the top quarter of the scale."""
    low, high = judgements.scoring.bounds or (0, 1)
    return low + (high - low) * (0.5 if judgements.scoring.counts_wins else 0.75)


def list_low_outputs(plan: Pass, judgements: Judgements, subject: Subject) -> LowOutputs:
    tries = _score_outputs(judgements, subject)
    low = tries.filter(pl.col("value").round(9) < pl.col("bar").round(9)).sort("item_id", "sample")
    reasons = _list_reasons(plan, judgements, subject)
    outputs = []
    for item, sample in low["item_id", "sample"].rows():
        item_id = judgements.item_ids[item]
        drawn = sorted(reasons[item_id, sample], key=lambda reason: draw(0, item_id, reason))[:_REASONS]
        listed = "\n".join(f"- {reason}" for reason in drawn or ["No reason was given."])
        outputs.append(LowOutput(item_id, sample, listed))
    return LowOutputs(outputs, tries.height)


def is_current(plan: Pass, judgements: Judgements, explanation: Explanation) -> bool:
    """Whether the same outputs are low for the same reasons as when it was made."""
    subject = explanation.subject
    has_arms = {subject.arm, subject.against} <= {*judgements.arms, None}
    return has_arms and list_low_outputs(plan, judgements, subject).hash() == explanation.cases


def _score_outputs(judgements: Judgements, subject: Subject) -> pl.DataFrame:
    """Each of the arm's outputs, with its `value` and the `bar` below which it is low."""
    rows = judgements.main_rows.filter("counts")

    def score(arm: str, against: str | None) -> pl.DataFrame:
        own = rows.filter(arm=judgements.arms.index(arm))
        if against is not None:  # where outputs meet in pairs, only the meetings of these two
            own = own.filter((pl.col("opponent") == judgements.arms.index(against)).fill_null(True))
        return score_tries(own).group_by("item_id", "sample").agg(pl.col("value").mean())

    tries = score(subject.arm, subject.against)
    if subject.against is None:
        return tries.with_columns(bar=pl.lit(subject.below, pl.Float64))
    bars = score(subject.against, subject.arm).group_by("item_id").agg(bar=pl.col("value").mean())
    return tries.join(bars, on="item_id")


def _list_reasons(plan: Pass, judgements: Judgements, subject: Subject) -> dict[tuple[str, str | None], set[str]]:
    """By output: the reasons for the verdicts that cost it something."""
    value, (bottom, top) = pl.col("value"), plan.mode.bounds
    fell_short = value == bottom if judgements.scoring.counts_wins else value < top
    rows = judgements.rows.filter(check=MAIN).with_columns(shown=pl.col("seat").max().over("item_id", "call"))
    rows = rows.filter(pl.when(pl.col("weight") < 0).then(value > bottom).otherwise(fell_short), arm=subject.arm)
    if subject.against is not None:
        rows = rows.filter((pl.col("opponent") == subject.against).fill_null(True))
    items, has_criteria = {item.item_id: item for item in plan.judging_set.items}, plan.mode.task.has_criteria
    reasons = defaultdict(set)
    for row in rows.drop_nulls("reason").iter_rows(named=True):
        # Without these, neither "output 2 is shorter" nor a checklist's "it does not" can be understood.
        context = f"(About output {row['seat']} of the {row['shown']} that this judge saw.) " * (row["shown"] > 1)
        if has_criteria:
            texts = {one.name: one.text for one in plan.mode.criteria_of(items[row["item_id"]])}
            context += f"({'Met' if row['value'] else 'Not met'}: {_shorten(texts[row['criterion']])}) "
        reasons[row["item_id"], row["sample"]].add(context + _shorten(row["reason"]))
    return reasons


def _shorten(text: str) -> str:
    return " ".join(text.split())[:_REASON_CHARACTERS]
