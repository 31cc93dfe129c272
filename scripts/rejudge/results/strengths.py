"""Each arm's Bradley-Terry strength, where outputs win against each other."""

from collections.abc import Sequence
from dataclasses import dataclass

from rejudge.errors import RejudgeError, name_some
from rejudge.results.records import Interval
from rejudge.score.table import Scores
from rejudge.stats.bradley_terry import estimate_strengths, find_components


@dataclass(frozen=True)
class Strength:
    value: float
    ci: Interval


def measure_strengths(scores: Scores, origin: object) -> tuple[dict[str, Strength], dict[str, Sequence[str]]]:
    """By arm: its strength, and the flags about it. Both are empty for scores that are no wins."""
    if not scores.wins:
        return {}, {}
    total = scores.wins.total()
    if len(components := find_components(total + total.T > 0)) > 1:
        groups = "; ".join(name_some(scores.arms[arm] for arm in component) for component in components)
        raise RejudgeError(
            f"{origin}: no parsed verdict connects these groups of arms, so they cannot be ranked "
            f"together: {groups}. Ask again with `--config retry_unparsed=true`."
        )
    fitted = estimate_strengths(scores.wins, scores.groups)
    signs = {"winless": total.sum(1) == 0, "unbeaten": total.sum(0) == 0, "strength_from_prior": fitted.unbounded}
    return (
        {arm: Strength(fitted.values[n], tuple(fitted.ends[n])) for n, arm in enumerate(scores.arms)},
        {arm: [flag for flag, holds in signs.items() if holds[n]] for n, arm in enumerate(scores.arms)},
    )
