"""Raters' levels: one is kinder than another, and that must not become a difference between the arms that they rated.

A rating is taken as the output's quality plus the rater's level, and the levels are fitted by least squares on the
outputs that several raters share. Where everybody rated everything, nothing changes.
"""

from dataclasses import dataclass

import numpy as np

from rejudge.stats.bradley_terry import find_reach
from rejudge.stats.resampling import Bools, Floats, Ints, divide, mean_present, sum_by_group

FEWEST_SHARED = 8  # groups of items; on fewer, the uncertainty of a level cannot itself be estimated
_MOST_UNLIKE = 0.1  # how far two arms' shares of ratings by raters who cannot be compared may differ


@dataclass(frozen=True)
class Levelled:
    values: Floats  # items x arms: what the average rater would have given; NaN where nobody gave anything
    errors: Floats  # items x arms: what each item adds to the error of an arm's mean through the fitted levels
    levels: Floats  # by rater, against the average of those they can be compared with; NaN if there are none
    comparable: Bools  # by arm: whether it can be set beside the others


def level_ratings(ratings: Floats, groups: Ints) -> Levelled:
    """From items x arms x raters, with NaN where a rater gave nothing."""
    given = ~np.isnan(ratings)
    shares = np.nan_to_num(divide(given.astype(float), given.sum(2, keepdims=True).astype(float)))
    mixes = np.nan_to_num(divide(shares.sum(0), given.any(2).sum(0)[:, None].astype(float)))  # arms x raters
    levels, errors = np.full(ratings.shape[2], np.nan), np.zeros(ratings.shape[:2])
    circles = _link_raters(given, groups)
    for circle in circles[circles.sum(1) > 1]:
        fitted, influence = _fit_levels(ratings[:, :, circle])
        average = shares[:, :, circle].sum((0, 1)) / shares[:, :, circle].sum()
        levels[circle] = fitted - average @ fitted
        errors -= (influence - (influence @ average)[:, None]) @ mixes[:, circle].T
    values = mean_present(ratings - np.nan_to_num(levels), axis=2)
    return Levelled(values, errors, levels, _find_comparable(mixes @ circles.T, given.any(2).sum(0)))


def _link_raters(given: Bools, groups: Ints) -> Bools:
    """Sets x raters: the raters who share enough outputs, directly or through others."""
    shared = np.einsum("iar,ias->irs", given, given)
    in_group = sum_by_group(shared.astype(float), groups) > 0
    return np.unique(find_reach(in_group.sum(0) >= FEWEST_SHARED), axis=0)


def _fit_levels(ratings: Floats) -> tuple[Floats, Floats]:
    """The levels, and items x raters: each item's part in their error."""
    given = (~np.isnan(ratings)).astype(float)
    shares = given / given.sum(2, keepdims=True).clip(1)
    weights = np.diag(given.sum((0, 1))) - np.einsum("iar,ias->rs", given, shares)
    inverse = np.linalg.pinv(weights, rcond=1e-9, hermitian=True)

    def compare(values: Floats) -> Floats:
        return np.asarray(np.nansum(values - mean_present(values, axis=2)[:, :, None], axis=1) @ inverse)

    levels = compare(ratings).sum(0)
    shared = (given.sum(2) > 1).any(1).sum()
    # Few shared items show too little of their spread, both by the fitted mean and by Student's t.
    return levels, compare(ratings - levels) * np.sqrt(shared / (shared - 3))


def _find_comparable(mixes: Floats, counts: Ints) -> Bools:
    """The largest set of arms that owe like shares of their ratings to each set of linked raters."""
    alike = (np.abs(mixes[:, None] - mixes).sum(2) / 2 <= _MOST_UNLIKE + 1e-9) & (counts > 0)
    return np.asarray(alike[np.argmax(alike @ counts)])
