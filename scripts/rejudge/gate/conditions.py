"""What a judge's agreement has to be. The gate, audits and the Python API all take their rules from here."""

from math import ceil
from statistics import NormalDist

from rejudge.gate.agreement import Agreement
from rejudge.gate.length import Estimate, LengthCheck
from rejudge.inputs.scorer import JudgeScorer

FEWEST_ITEMS = 30
NEARLY_ALL = 0.9
_FEWEST_RATED_TWICE = 10  # items; on fewer, one disagreement between raters would take the floor down to chance
_ERROR = 0.025  # one side of a 95% interval
_Z = NormalDist().inv_cdf


def allow_error(attempts: int) -> float:
    """The chance that a guessing judge may have of passing this attempt. Over any number of them it sums to 4.1%."""
    return _ERROR / attempts**2


def find_lower_end(estimate: Agreement | Estimate, attempts: int) -> float | None:
    """The lower end of the 95% interval, moved out to allow for the attempts."""
    if estimate.value is None or estimate.ci is None:
        return None
    return estimate.value - (estimate.value - estimate.ci[0]) * _Z(allow_error(attempts)) / _Z(_ERROR)


def beats_chance(agreement: Agreement, attempts: int = 1) -> bool:
    """By the interval's lower end, and by a test for where resampling is blind: few groups, or a rare label."""
    lower = find_lower_end(agreement, attempts)
    return lower is not None and lower > (agreement.chance or 0) and agreement.p_chance <= allow_error(attempts)


def beats_length(check: LengthCheck | None, attempts: int = 1) -> bool:
    """Labels in which one side never occurs are no evidence against a judge. Results say that they are none for it."""
    if check is None or check.balanced.value is None:
        return True
    ends = (own.value if check.is_thin else find_lower_end(own, attempts) for own in (check.balanced, check.matched))
    return all(end is not None and end > 0.5 for end in ends)


def is_constant(same_reply: float, raters_same_reply: float) -> bool:
    """Nearly always one reply, with under half as many exceptions as the labels have."""
    return same_reply >= NEARLY_ALL and 1 - same_reply < (1 - raters_same_reply) / 2


def has_ceiling(agreement: Agreement) -> bool:
    """Whether the raters' agreement with each other is known well enough to set a floor."""
    return agreement.ceiling_items >= _FEWEST_RATED_TWICE and (agreement.ceiling or 0) > (agreement.chance or 0)


def find_floor(scorer: JudgeScorer, agreement: Agreement) -> float:
    """The highest stated floor. With none, half-way from chance to the raters' agreement, or a quarter-way to 1."""
    if stated := [floor for floor in scorer.floors if floor is not None]:
        return max(stated)
    chance = agreement.chance or 0
    return round((chance + (agreement.ceiling or 0)) / 2 if has_ceiling(agreement) else chance + (1 - chance) / 4, 6)


def count_items_needed(agreement: Agreement, attempts: int) -> int | None:
    """About how many more items would let a judge that is as good as it looks pass, four times in five.

    None where more labels would not help, since it looks no better than chance.
    """
    items, check = agreement.items, agreement.length_check
    ratios = []
    if not beats_chance(agreement, attempts):
        ratios += [_count_errors(agreement, agreement.chance or 0), -_Z(min(max(agreement.p_chance, 1e-9), 0.3))]
    if check and not beats_length(check, attempts):
        ratios += [_count_errors(own, 0.5) for own in (check.balanced, check.matched)]
    if ratios and min(ratios) < 0.5:
        return None
    wanted = _Z(0.8) - _Z(allow_error(attempts))
    return max(FEWEST_ITEMS, items, *(ceil(items * (wanted / ratio) ** 2) for ratio in ratios)) - items


def _count_errors(estimate: Agreement | Estimate, chance: float) -> float:
    """How many standard errors it lies above chance."""
    if estimate.value is None or estimate.ci is None:
        return 0
    return (estimate.value - chance) * -_Z(_ERROR) / max(estimate.value - estimate.ci[0], 1e-9)
