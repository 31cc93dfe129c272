"""`pass_at` and `pass_all`, for pass/fail scores with several tries of an item."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from rejudge.score.judgements import Judgements
from rejudge.score.scoring import score_tries
from rejudge.stats.resampling import sum_by_group
from rejudge.stats.tries import estimate_passes


@dataclass(frozen=True)
class Passes:
    """By k: the chance that at least one, and that all, of k tries pass."""

    pass_at: Mapping[int, float]
    pass_all: Mapping[int, float]


def measure_passes(judgements: Judgements) -> dict[str, Passes]:
    """By arm. Judges may disagree on a try, so each one's chances are found alone, and averaged within the item."""
    if judgements.scoring.counts_wins or not judgements.outputs.select("item_id", "arm").is_duplicated().any():
        return {}
    tries = score_tries(judgements.main_rows.filter("counts"))
    if not tries["value"].is_in([0.0, 1.0]).all() or max(judgements.scoring.scale or [1]) != 1:
        return {}
    keys = ("arm", "item_id", "judge")
    counts = tries.group_by(keys).agg(passed=pl.col("value").sum(), tries=pl.len().cast(pl.Float64)).sort(keys)
    found = {}
    for (arm,), own in counts.partition_by("arm", as_dict=True).items():
        items = own["item_id"].to_numpy()
        judges = own.select(pl.len().over("item_id")).to_numpy()
        chances = estimate_passes(own["passed"].to_numpy(), own["tries"].to_numpy())
        means = (sum_by_group(chance / judges, items).mean(0).tolist() for chance in chances)
        found[judgements.arms[arm]] = Passes(*(dict(enumerate(mean, 1)) for mean in means))
    return found
