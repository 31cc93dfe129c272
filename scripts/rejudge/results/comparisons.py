"""Paired tests of one arm against others."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from rejudge.errors import InputError
from rejudge.files import round_floats
from rejudge.inputs.documents import Document
from rejudge.score.table import Scores
from rejudge.stats.paired import adjust_holm, compare_paired


def compare_arms(scores: Scores, arm: str, family: Sequence[str]) -> list[Document]:
    """One test for each of the family, corrected by Holm's method for their number."""
    tests = []
    for other in dict.fromkeys(family):
        if other == arm:
            raise InputError(f"{arm!r} cannot be tested against itself. Name another arm.")
        if np.isnan(scores.column(arm) - scores.column(other)).all():
            raise InputError(f"{arm!r} and {other!r} share no scored item, so they cannot be compared.")
        tests.append(
            {
                "arm": arm,
                "against": other,
                **asdict(compare_paired(scores.column(arm), scores.column(other), scores.groups)),
            }
        )
    for test, p_holm in zip(tests, adjust_holm(np.array([test["p"] for test in tests])), strict=True):
        test |= {"p_holm": p_holm, "separated": bool(p_holm <= 0.05)}
    rounded: list[Document] = round_floats(tests)
    return rounded
