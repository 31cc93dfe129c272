"""What an audit says: whether each judge holds, how far it is from people, and the corrected means."""

import numpy as np

from rejudge.audit.ratings import Audit
from rejudge.gate.agreement import Unit, beats_chance, measure_agreement
from rejudge.gate.gate import FEWEST_ITEMS, Standing
from rejudge.inputs.documents import Document
from rejudge.inputs.scorer import JudgeScorer
from rejudge.plan.passes import MAIN, Pass
from rejudge.score.judgements import Judgements
from rejudge.score.table import Scores
from rejudge.score.units import list_units
from rejudge.stats.ppi import correct_mean, rank_corrected
from rejudge.stats.resampling import Floats, Ints, estimate_means, mean_present

HOLDS, DOES_NOT_HOLD, TOO_FEW = "holds", "does not hold", "too few ratings to tell"
FEWEST_RATED = 10
_MOST_UNASKED = 0.1


def find_in_audit(
    plan: Pass, judgements: Judgements, scores: Scores, audit: Audit, standing: Standing
) -> tuple[Document, Document]:
    """The summary's `audit`, and what each arm gains."""
    people, groups = _tabulate_people(plan, scores, audit), scores.groups
    judges = {}
    order = {item: place for place, item in enumerate(audit.items)}
    for judge in plan.judges:
        units = list_units(judgements, plan.judging_set, judge.name, [MAIN], order)
        parsed = sorted((Unit(*u) for u in units if not np.isnan(u.values).any()), key=lambda unit: order[unit.item])
        agreement = measure_agreement(plan.mode, plan.judging_set, audit.labels, parsed)
        gaps = scores.by_judge[judge.name] - people
        own = np.array([run.is_of_family(judge.family) for run in plan.judging_set.runs])
        preference = mean_present(gaps[:, own], axis=1) - mean_present(gaps[:, ~own], axis=1)
        judges[judge.name] = {
            "verdict": _decide(plan.scorer, agreement),
            **agreement,
            "validation_value": standing.runs.get(judge.name, {}).get("value"),
            "gaps": dict(zip(scores.arms, _describe_means(gaps, groups), strict=True)),
            "self_preference": _describe_means(preference[:, None], groups)[0],
        }
    arms: Document = {
        arm: {"gap": gap} for arm, gap in zip(scores.arms, _describe_means(scores.values - people, groups), strict=True)
    }
    covered = [arm for arm in range(len(scores.arms)) if _is_covered(plan, scores, audit, people[:, arm], arm)]
    if covered:
        judged = np.where(np.isnan(scores.values), mean_present(scores.values), scores.values)[:, covered]
        scale = plan.mode.bounds
        for column, (arm, rank) in enumerate(
            zip(covered, rank_corrected(judged, people[:, covered], groups), strict=True)
        ):
            mean, ends = correct_mean(judged[:, column], people[:, arm], groups, scale)
            rated = int((~np.isnan(people[:, arm])).sum())
            arms[scores.arms[arm]]["corrected"] = {"mean": mean, "ci": ends.tolist(), "n": rated, "rank": rank.tolist()}
    withheld = [arm for arm, found in arms.items() if "corrected" not in found]
    counts = {"items": len(audit.items), "ratings": audit.ratings, "outdated_ratings": audit.outdated}
    return counts | {"judges": judges, "withheld": withheld}, arms


def _decide(scorer: JudgeScorer, agreement: Document) -> str:
    if agreement["items"] < FEWEST_RATED or not agreement["ci"]:
        return TOO_FEW
    floor = max([agreement["chance"], *(floor for floor in scorer.floors if floor is not None)])
    if beats_chance(agreement) and agreement["value"] >= floor:
        return HOLDS
    would_fail_the_gate = agreement["items"] >= FEWEST_ITEMS and not beats_chance(agreement)
    return DOES_NOT_HOLD if agreement["ci"][1] < floor or would_fail_the_gate else TOO_FEW


def _tabulate_people(plan: Pass, scores: Scores, audit: Audit) -> Floats:
    """The primary score as people gave it, laid out as `scores` is."""
    people = np.full(scores.values.shape, np.nan)
    rows = {item_id: row for row, item_id in enumerate(scores.item_ids)}
    for item in audit.items:
        if (item_id := plan.judging_set.items[item].item_id) in rows:
            people[rows[item_id]] = plan.mode.score_labels(
                audit.labels, plan.judging_set.items[item], scores.arms, plan.judging_set.outputs[item]
            )
    return people


def _is_covered(plan: Pass, scores: Scores, audit: Audit, people: Floats, arm: int) -> bool:
    """Whether an arm's rated items are still a random sample.

    They are not if many of its current outputs were never on a sheet: what is left is then the outputs that
    went unedited, or that equal another arm's.
    """
    rated = {item_id for item_id, value in zip(scores.item_ids, people, strict=True) if not np.isnan(value)}
    if len(np.unique(scores.groups[~np.isnan(people)])) < FEWEST_RATED:
        return False
    last = max(place for place, item in enumerate(audit.unasked) if plan.judging_set.items[item].item_id in rated)
    return bool(np.mean([arm in arms for arms in audit.unasked.values()][: last + 1]) <= _MOST_UNASKED)


def _describe_means(values: Floats, groups: Ints) -> list[Document | None]:
    counts = (~np.isnan(values)).sum(0).tolist()
    if not (rated := ~np.isnan(values).all(1)).any():
        return [None] * len(counts)
    means, ends = estimate_means(values[rated], groups[rated])
    return [{"mean": m, "ci": ci, "n": n} if n else None for m, ci, n in zip(means, ends.tolist(), counts, strict=True)]
