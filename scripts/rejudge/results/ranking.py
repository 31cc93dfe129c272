"""The ranking of a table of scores, and how robust it is."""

from dataclasses import replace

import numpy as np

from rejudge.files import round_floats
from rejudge.inputs.documents import Document
from rejudge.score.table import Scores
from rejudge.stats.length import control_for_length
from rejudge.stats.ranks import find_rank_ranges
from rejudge.stats.resampling import bound_unvaried, estimate_means, mean_present


def rank_arms(scores: Scores) -> Document:
    """Best first. Equal means are listed by name, and their rank ranges say that this is no order."""
    means, ends = estimate_means(scores.values, scores.groups)
    for arm in (
        np.flatnonzero(np.isin(means, (0, 1)) & (ends[:, 0] == ends[:, 1])) if scores.primary == "judge_won" else ()
    ):
        ends[arm] = bound_unvaried(means[arm], len(set(scores.groups[~np.isnan(scores.values[:, arm])])), (0, 1))
    ranks = find_rank_ranges(scores.values, scores.groups)
    by_judge = {name: mean_present(values) for name, values in scores.by_judge.items()}
    by_dimension = {name: mean_present(values) for name, values in scores.by_dimension.items()}
    arms = {
        arm: {
            "mean": means[n],
            "ci": ends[n].tolist(),
            "n": count,
            "rank": ranks[n].tolist(),
            "by_judge": {name: values[n] for name, values in by_judge.items()},
            **({"by_dimension": {name: values[n] for name, values in by_dimension.items()}} if by_dimension else {}),
            "flags": [],
        }
        for n, (arm, count) in enumerate(zip(scores.arms, scores.counts, strict=True))
    }
    return dict(sorted(round_floats(arms).items(), key=lambda a: (a[1]["mean"] is None, -(a[1]["mean"] or 0), a[0])))


def check_robustness(scores: Scores) -> Document:
    """Other views of the same scores. They stand beside the ranking, never in its place."""
    control = control_for_length(scores.values, scores.lengths, scores.groups)
    lengths = mean_present(scores.lengths)
    controlled = {
        arm: {"identifiable": not np.isnan(mean), "mean": mean, "ci": ends, "characters": length}
        for arm, mean, ends, length in zip(scores.arms, control.means, control.ends.tolist(), lengths, strict=True)
    }
    without = {}
    for name in scores.by_judge if len(scores.by_judge) > 1 else ():
        others = np.mean([values for other, values in scores.by_judge.items() if other != name], axis=0)
        ranking = rank_arms(replace(scores, values=others, by_judge={}, by_dimension={}))
        without[name] = {arm: {key: found[key] for key in ("mean", "ci", "rank")} for arm, found in ranking.items()}
    return {"length": {"per_doubling": control.slope, "arms": controlled}, "without_judge": without}
