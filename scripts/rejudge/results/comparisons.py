"""Paired tests of one arm against others."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rejudge.errors import InputError
from rejudge.inputs.documents import Document
from rejudge.results.records import INLINED, to_json
from rejudge.score.table import Scores
from rejudge.stats.intervals import ALPHA
from rejudge.stats.paired import PairedTest, adjust_holm, compare_pair
from rejudge.stats.resampling import Bools


@dataclass(frozen=True)
class FamilyTest:
    arm: str
    against: str
    test: PairedTest = field(metadata=INLINED)
    p_holm: float
    separated: bool
    depends_on_missing: bool  # it would be separated, were it not for the scores that no verdict gave


def compare_arms(scores: Scores, arm: str, family: Sequence[str]) -> list[Document]:
    """One test for each of the family, corrected by Holm's method for their number."""
    sample, one, others = scores.sample, scores.find_arm(arm), list(dict.fromkeys(map(scores.find_arm, family)))
    for other in others:
        if other == one:
            raise InputError(f"{arm!r} cannot be tested against itself. Name another arm.")
        if np.isnan(scores.values[:, one] - scores.values[:, other]).all():
            raise InputError(f"{arm!r} and {scores.arms[other]!r} share no scored item, so they cannot be compared.")
    tests = [compare_pair(sample, one, other) for other in others]
    seen = sure = _find_separated(tests, [test.ci[0] > 0 or test.ci[1] < 0 for test in tests])
    if seen.any() and not sample.is_complete:
        ordered = [(one, other) if t.difference > 0 else (other, one) for other, t in zip(others, tests, strict=True)]
        worst = [compare_pair(sample, *pair, worst=True) for pair in ordered]
        sure = seen & _find_separated(worst, [test.ci[0] > 0 for test in worst])
    p_values, withheld = adjust_holm(np.array([test.p for test in tests])), seen & ~sure
    return [
        to_json(FamilyTest(arm, scores.arms[other], tests[n], p_values[n], bool(sure[n]), bool(withheld[n])))
        for n, other in enumerate(others)
    ]


def _find_separated(tests: Sequence[PairedTest], clear_of_zero: Sequence[bool]) -> Bools:
    """The interval must agree with the test, since only it allows for rare scores that the sample lacks."""
    return np.asarray((adjust_holm(np.array([test.p for test in tests])) <= ALPHA) & np.array(clear_of_zero))
