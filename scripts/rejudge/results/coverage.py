"""How much of a pass was scored, and whether that is enough."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from rejudge.errors import RejudgeError, name_some
from rejudge.score.accounts import describe_unparsed
from rejudge.score.judgements import Judgements

_LEAST_COVERAGE = 0.9


@dataclass(frozen=True)
class Coverage:
    """The share of the items, or of the pairs, that parsed for all judges."""

    overall: float
    by_arm: Mapping[str, float]


def require_coverage(judgements: Judgements, origin: object) -> Coverage:
    """One arm's pairs are a small share of all, so each arm is held to it too."""
    main = judgements.main_rows
    if main["counts"].all():
        return Coverage(1.0, dict.fromkeys(judgements.arms, 1.0))
    own = main.select("arm", "unit", "counts").unique()
    units = own.select("unit", "counts").unique()
    planned, covered = units.height, int(units["counts"].sum())
    shares = own.group_by("arm").agg(pl.col("counts").mean()).sort("arm")
    by_arm = {judgements.arms[arm]: share for arm, share in shares.rows()}
    short = {arm: share for arm, share in by_arm.items() if share < _LEAST_COVERAGE - 1e-9}
    if covered >= _LEAST_COVERAGE * planned - 1e-9 and not short:
        return Coverage(covered / planned, by_arm)
    scoring = judgements.scoring
    unit = "items" if scoring.scored_together == "item" else "pairs" if scoring.counts_wins else "outputs"
    shortfall = f"The least coverage is {_LEAST_COVERAGE:.0%}"
    if covered and (unscored := [arm for arm, share in short.items() if not share]):
        shortfall = f"No {unit} of {name_some(unscored)} did"
    elif len(set(by_arm.values())) > 1:
        worst = sorted(short, key=lambda arm: short[arm])
        shortfall += f", for each arm too: {name_some(f'{arm} has {short[arm]:.1%}' for arm in worst)}"
    remedy = "Ask just those again with `--config retry_unparsed=true`, or change the model or the prompt."
    head = f"{origin}: {covered:,} of {planned:,} {unit} parsed for all judges. {shortfall}."
    raise RejudgeError("\n".join([head, *describe_unparsed(judgements), remedy]))
