"""The ranking of a table of scores, and its slices."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rejudge.files import round_floats
from rejudge.inputs.documents import Document
from rejudge.results.records import INLINED, OPTIONAL, Interval, to_json
from rejudge.score.table import Scores
from rejudge.stats.ranks import Ranks, find_ranks
from rejudge.stats.resampling import mean_present

DEPENDS_ON_MISSING = "depends_on_missing"
_MOST_TAGS = 100


@dataclass(frozen=True)
class WorstCase:
    """Over all planned items, if every value that no verdict gave were the least favourable."""

    mean: float
    ci: Interval


@dataclass(frozen=True)
class Estimate:
    mean: float
    ci: Interval
    n: int
    no_interval: str | None = field(default=None, metadata=OPTIONAL)  # the reason
    worst_case: WorstCase | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True)
class Ranked:
    estimate: Estimate = field(metadata=INLINED)
    rank: Sequence[int]
    by_judge: Mapping[str, float]
    by_dimension: Mapping[str, float] = field(metadata=OPTIONAL)
    flags: Sequence[str]


@dataclass(frozen=True)
class Ranking:
    arms: Mapping[str, Ranked]  # best first; equal means by name, and their rank ranges say that this is no order
    ranks: Ranks  # in the order of the scores' arms


def estimate_arms(scores: Scores) -> dict[str, Estimate]:
    sample = scores.sample
    means, ends = sample.estimate_means()
    worst = None if sample.is_complete else sample.estimate_means(worst=True)
    estimates = {}
    for n, (arm, count) in enumerate(zip(scores.arms, scores.counts, strict=True)):
        found = Estimate(means[n], tuple(ends[n]), count)
        if np.isnan(ends[n]).any():
            reason = "all its items are in one group" if count > 1 else "it was scored on fewer than two items"
            found = replace(found, no_interval=reason)
        estimates[arm] = replace(found, worst_case=WorstCase(worst[0][n], tuple(worst[1][n]))) if worst else found
    return estimates


def rank_scores(scores: Scores, rankings: int = 1) -> Ranking:
    """`rankings` is how many are shown together. Each would otherwise have its own 5% chance of a false finding."""
    ranks, estimates = find_ranks(scores.sample, rankings), estimate_arms(scores)
    by_judge = {name: mean_present(values) for name, values in scores.by_judge.items()}
    by_dimension = {name: mean_present(values) for name, values in scores.by_dimension.items()}
    ranges, depends = ranks.ranges.tolist(), ranks.depends_on_missing
    arms = {
        arm: Ranked(
            estimates[arm],
            ranges[n],
            {name: means[n] for name, means in by_judge.items()},
            {name: means[n] for name, means in by_dimension.items()},
            [DEPENDS_ON_MISSING] if depends[n] else [],
        )
        for n, arm in enumerate(scores.arms)
    }
    means = {arm: round_floats(found.mean) for arm, found in estimates.items()}
    return Ranking(
        {arm: arms[arm] for arm in sorted(arms, key=lambda a: (means[a] is None, -(means[a] or 0), a))}, ranks
    )


def rank_arms(scores: Scores, rankings: int = 1) -> Document:
    """As the `arms` of a summary."""
    arms: Document = to_json(rank_scores(scores, rankings).arms)
    return arms


def slice_scores(scores: Scores) -> dict[str, dict[str, dict[str, Estimate]]]:
    """By kind, name and arm. Of the tags, the commonest are taken."""
    counts = Counter(tag for tags in scores.tags for tag in tags)
    tags = sorted(sorted(counts, key=lambda tag: (-counts[tag], tag))[:_MOST_TAGS])
    names = {"judge": scores.list_parts("judge"), "dimension": list(scores.by_dimension), "tag": tags}
    return {kind: {name: estimate_arms(scores.narrow(kind, name)) for name in own} for kind, own in names.items()}
