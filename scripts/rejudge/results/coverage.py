"""How much of a pass was scored, and whether that is enough."""

import numpy as np

from rejudge.errors import RejudgeError, name_some
from rejudge.score.accounts import describe_unparsed
from rejudge.score.judgements import Judgements
from rejudge.score.scoring import list_main_rows
from rejudge.score.table import Scores

_LEAST_COVERAGE = 0.9


def require_coverage(judgements: Judgements, scores: Scores, origin: object) -> float:
    """The share of the items, or of the pairs, that parsed for all judges."""
    units = list_main_rows(judgements).select("unit", "counts").unique()
    planned, covered = units.height, int(units["counts"].sum())
    unscored = np.array(scores.counts) == 0
    if covered >= _LEAST_COVERAGE * planned - 1e-9 and not unscored.any():
        return covered / planned
    unit = "items" if judgements.scoring.scored_together == "item" else "pairs" if scores.wins else "outputs"
    arms = [arm for arm, none in zip(scores.arms, unscored, strict=True) if none and covered]
    shortfall = f"No {unit} of {name_some(arms)} did" if arms else f"The least coverage is {_LEAST_COVERAGE:.0%}"
    remedy = "Ask just those again with `--config retry_unparsed=true`, or change the model or the prompt."
    head = f"{origin}: {covered:,} of {planned:,} {unit} parsed for all judges. {shortfall}."
    raise RejudgeError("\n".join([head, *describe_unparsed(judgements), remedy]))
