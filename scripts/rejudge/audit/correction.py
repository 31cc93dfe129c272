"""Corrected means: what people would have given on all items, or why that cannot be said and what to rate."""

import shlex
from dataclasses import dataclass

import numpy as np

from rejudge.audit.raters import PeopleScores, score_people
from rejudge.errors import name_some
from rejudge.plan.sheets.rated import Rated
from rejudge.stats.ppi import correct_means
from rejudge.stats.rater_levels import FEWEST_SHARED, Levelled, level_ratings
from rejudge.stats.resampling import Floats, Ints, index_groups, mean_present

FEWEST_RATED = 10
_MOST_BLANK = 0.1


@dataclass(frozen=True)
class Corrected:
    mean: float
    ci: tuple[float, float]
    n: int
    rank: tuple[int, int]


@dataclass(frozen=True)
class People:
    """People's scores of the audit's sample. Arrays are items x arms, over all of the judging set's items."""

    arms: list[str]
    values: Floats  # as the average rater would have given them; NaN for an arm whose ratings would mislead
    errors: Floats  # what the raters' fitted levels add to the error of each mean
    blank: Floats  # by arm: the share of its sample that nobody rated
    groups: Ints
    scale: tuple[float, float]
    levels: dict[str, float]  # by rater, for those who can be compared
    why_withheld: dict[str, str]  # by arm


def gather_people(audit: Rated) -> People:
    rows = audit.rows
    last = max((place for place, item in enumerate(audit.order) if item in audit.entries), default=-1)
    scores = score_people(audit, sample := audit.order[: last + 1])
    groups = index_groups([item.group for item in rows.judging_set.items])
    levelled = level_ratings(scores.values, groups[sample])
    values, errors = np.full((len(groups), len(scores.arms)), np.nan), np.zeros((len(groups), len(scores.arms)))
    values[sample], errors[sample] = levelled.values, levelled.errors
    blank, why = np.zeros(len(scores.arms)), {}
    for arm, name in enumerate(scores.arms):
        # An arm's sample ends at its last rated item: stopping early leaves a random sample, and leaving gaps does not.
        size = max(np.flatnonzero(~np.isnan(levelled.values[:, arm])).tolist(), default=last) + 1
        blank[arm] = scores.blank[:size, arm].sum() / max(scores.asked[:size, arm].sum(), 1)
        if bias := _explain_bias(scores, levelled, arm, size):
            values[:, arm], why[name] = np.nan, f"{bias} {_name_sheet(audit, name, size)}."
        elif (count := len(np.unique(groups[~np.isnan(values[:, arm])]))) < FEWEST_RATED:
            remedy = _ask_for_more(audit, name, groups)
            why[name] = f"It is rated on {count} items, or groups of items, and needs {FEWEST_RATED}. {remedy}"
    levels = {name: level for name, level in zip(scores.raters, levelled.levels.tolist(), strict=True) if name}
    bounds = np.array([rows.mode.bound_score(item) for item in rows.judging_set.items], dtype=float)
    return People(scores.arms, values, errors, blank, groups, (bounds.min(), bounds.max()), levels, why)


def _explain_bias(scores: PeopleScores, levelled: Levelled, arm: int, size: int) -> str | None:
    """Why the arm's ratings would mislead, if they would. The sentence ends before the sheet that mends it."""
    blank, asked = scores.blank[:size, arm].sum(), scores.asked[:size, arm].sum()
    if blank > _MOST_BLANK * asked + 1e-9:
        return (
            f"{blank:,.0f} of the {asked:,.0f} ratings that it needs on the first {size:,} items are blank, "
            "skipped or of texts that have changed, and the rest may not be like them. Have them rated on"
        )
    if asked and not levelled.comparable[arm]:
        return (
            f"Its ratings are by {_name_raters(scores, [arm])}, and the others' by "
            f"{_name_raters(scores, np.flatnonzero(levelled.comparable).tolist())}, who have too few outputs in common "
            f"to tell a kinder rater from better outputs. They need some on {FEWEST_SHARED} items, so have its raters "
            "fill in all of"
        )
    return None


def _name_raters(scores: PeopleScores, arms: list[int]) -> str:
    """The busiest first."""
    counts = (~np.isnan(scores.values[:, arms])).sum((0, 1))
    return name_some(
        scores.raters[n] or "several raters together" for n in np.argsort(-counts, kind="stable") if counts[n]
    )


def _name_sheet(audit: Rated, arm: str, items: int) -> str:
    command = f"rejudge audit --scorer {audit.rows.scorer.scorer_id} --items {items} --arms {shlex.quote(arm)}"
    return f"the sheet from `{command}{' --for audit' if audit.rows.sample.validation else ''}`"


def _ask_for_more(audit: Rated, arm: str, groups: Ints) -> str:
    firsts = np.sort(np.unique(groups[audit.order], return_index=True)[1])
    if len(firsts) < FEWEST_RATED:
        return f"The dataset has only {len(firsts)} to audit. Add items, and have those rated too."
    sheet = _name_sheet(audit, arm, max(3 * FEWEST_RATED, len(audit.entries), firsts[FEWEST_RATED - 1] + 1))
    return f"Have more rated, on {sheet}{' with a larger `--minutes`' if audit.rows.sample.pairs else ''}."


def correct_arms(audit: Rated, people: People, judged: Floats) -> dict[str, Corrected]:
    """`judged` is the judges' scores, laid out as people's are. Ranks are among the arms that are not withheld."""
    if not (kept := [arm for arm, name in enumerate(people.arms) if name not in people.why_withheld]):
        return {}
    judged = np.where(np.isnan(judged), np.nan_to_num(mean_present(judged)), judged)
    labelled, errors = people.values[:, kept], people.errors[:, kept]
    found = correct_means(judged[:, kept], labelled, people.groups, people.scale, errors, people.blank[kept])
    columns = (found.means.tolist(), found.ends.tolist(), (~np.isnan(labelled)).sum(0).tolist(), found.ranks.tolist())
    return {
        people.arms[arm]: Corrected(mean, tuple(ends), count, tuple(rank))
        for arm, mean, ends, count, rank in zip(kept, *columns, strict=True)
    }
