"""Flags on single scores. They say what a reader should look at, and change no score."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import polars as pl

from rejudge.inputs.thinking import holds_thinking
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.passes import MAIN
from rejudge.score.judgements import Judgements
from rejudge.score.screen import screen

Flags = Mapping[tuple[str, str], Collection[str]]  # by item id and arm; a flag stands once for each try that has it


def flag_outputs(judging_set: JudgingSet) -> defaultdict[tuple[str, str], list[str]]:
    """What sways a code metric as much as a judge."""
    flags = defaultdict(list)
    for item, texts in zip(judging_set.items, judging_set.outputs, strict=True):
        for arm, text in zip(judging_set.arms, texts, strict=True):
            if text is not None and not text.strip():
                flags[item.item_id, arm].append("blank_outputs")
            elif text and holds_thinking(text):
                flags[item.item_id, arm].append("thinking")
    return flags


def flag_scores(judgements: Judgements, judging_set: JudgingSet, validated: Mapping[str, Collection[str]]) -> Flags:
    """`validated` holds the models that answered in each judge's validation run."""
    flags = flag_outputs(judging_set)
    for place, item in enumerate(judging_set.items):
        present = judging_set.present(place)
        # An arm's own fields, such as the passages that it retrieved, reach the judge as its output does.
        for column, parts in zip(present, judging_set.list_parts(place, present)[1], strict=True):
            if any(screen(part.text) for part in parts):
                flags[item.item_id, judging_set.arms[column]].append("injection")
    signs = {"misquote": pl.col("misquote")}
    if validated:
        is_other = pl.any_horizontal(
            (pl.col("judge") == judge) & ~pl.col("model").is_in([*models, ""]) for judge, models in validated.items()
        )
        others = judgements.calls.filter(is_other).select("request").collect()
        signs["other_model"] = pl.col("request").is_in(others["request"].implode())
    for name, sign in signs.items():
        for item_id, arm, judge in judgements.rows.filter(sign, check=MAIN)["item_id", "arm", "judge"].unique().rows():
            flags[item_id, arm].append(f"{name}_{judge}")
    return dict(flags)
