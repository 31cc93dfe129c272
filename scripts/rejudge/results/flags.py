"""Flags on single scores. They say what a reader should look at, and change no score."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import polars as pl

from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.passes import MAIN
from rejudge.score.judgements import Judgements
from rejudge.score.screen import screen

Flags = Mapping[tuple[str, str], Collection[str]]  # by item id and arm


def flag_scores(judgements: Judgements, judging_set: JudgingSet, validated: Mapping[str, Collection[str]]) -> Flags:
    """`validated` holds the models that answered in each judge's validation run."""
    flags, arms = defaultdict(set), judging_set.arms
    for item, texts in zip(judging_set.items, judging_set.outputs, strict=True):
        for arm, text in zip(arms, texts, strict=True):
            if text and screen(text):
                flags[item.item_id, arm].add("injection")
    signs = {"misquote": pl.col("misquote")}
    if validated:
        is_other = pl.any_horizontal(
            (pl.col("judge") == judge) & ~pl.col("model").is_in([*models, ""]) for judge, models in validated.items()
        )
        signs["other_model"] = pl.col("request").is_in(judgements.calls.filter(is_other)["request"].implode())
    for name, sign in signs.items():
        for item_id, arm, judge in judgements.rows.filter(sign, check=MAIN)["item_id", "arm", "judge"].unique().rows():
            flags[item_id, arm].add(f"{name}_{judge}")
    return dict(flags)
