"""summary.json"""

from collections.abc import Sequence

from rejudge.audit.findings import DOES_NOT_HOLD, find_in_audit
from rejudge.audit.ratings import Audit
from rejudge.errors import RejudgeError, name_some
from rejudge.files import round_floats
from rejudge.gate.gate import Standing, find_gaps
from rejudge.inputs.documents import Document
from rejudge.inputs.scorer import CodeScorer
from rejudge.plan.judging_set import JudgingSet
from rejudge.results.controls import describe_controls, warn_of_controls
from rejudge.results.ranking import check_robustness, rank_arms
from rejudge.score.projection import Projection
from rejudge.score.table import Scores
from rejudge.stats.bradley_terry import find_components, fit_strengths
from rejudge.stats.resampling import index_groups

_FROM_A_RUN = ("run_id", "dataset_id", "metric", "value", "ci", "chance", "ceiling", "items", "length_bias")


def summarise_judged(
    projection: Projection, scores: Scores, set_id: str, standing: Standing, audit: Audit | None
) -> Document:
    plan, accounts = projection.plan, projection.accounts
    scorer, controls, arms = plan.scorer, describe_controls(projection, scores), rank_arms(scores)
    summary = {
        "scorer_id": scorer.scorer_id,
        "set_id": set_id,
        "dataset_id": scorer.dataset_id,
        "mode": scorer.mode,
        "primary": scores.primary,
        "status": scores.status,
        "items": _count_items(plan.judging_set, scores),
        "coverage": projection.covered / projection.planned,
        "calls": {
            "total": sum(len(account.requests) for account in accounts.values()),
            "unparsed": sum(account.causes.total() for account in accounts.values()),
        },
        "cost_usd": sum((account.cost_usd for account in accounts.values()), 0.0),
        "warnings": [*projection.describe_unparsed(), *warn_of_controls(projection, controls)],
        "arms": arms,
        "controls": controls,
        "judges": {j.name: {"family": j.family, **j.settings(), **accounts[j.name].describe()} for j in plan.judges},
        "validation": {
            "runs": {name: {key: run[key] for key in _FROM_A_RUN} for name, run in standing.runs.items()},
            "refused": sorted(standing.refusals),
            "not_covered": find_gaps(scorer, standing.runs, projection.largest_block),
        },
        "robustness": check_robustness(scores),
    }
    if plan.mode.is_choice:
        _add_strengths(projection, arms)
    if audit:
        summary["audit"], gains = find_in_audit(projection, scores, audit, standing)
        for arm, gained in gains.items():
            arms[arm] |= gained
    _add_flags(summary, projection, standing)
    rounded: Document = round_floats(summary)
    return rounded


def summarise_code(scorer: CodeScorer, judging_set: JudgingSet, scores: Scores, **details: object) -> Document:
    summary: Document = round_floats(
        {
            "scorer_id": scorer.scorer_id,
            "dataset_id": scorer.dataset_id,
            "metric": scorer.metric,
            **details,
            "primary": scores.primary,
            "status": scores.status,
            "items": _count_items(judging_set, scores),
            "cost_usd": 0.0,
            "arms": rank_arms(scores),
            "robustness": check_robustness(scores),
        }
    )
    return summary


def _count_items(judging_set: JudgingSet, scores: Scores) -> Document:
    skipped = {"skipped": list(judging_set.skipped)} if judging_set.skipped else {}
    return {"total": len(judging_set.items), "scored": len(scores.item_ids), **skipped}


def _add_strengths(projection: Projection, arms: Document) -> None:
    judging_set = projection.plan.judging_set
    names = judging_set.arms
    played = projection.wins.any((0, 2, 3))
    wins = projection.wins.mean(0, dtype=float) if played.all() else projection.wins[:, played].mean(0, dtype=float)
    total = wins.sum(0)
    if len(components := find_components(total + total.T > 0)) > 1:
        groups = "; ".join(name_some(names[arm] for arm in component) for component in components)
        raise RejudgeError(
            f"{projection.plan.scorer.path}: no parsed verdict connects these groups of arms, so they cannot be ranked "
            f"together: {groups}. Ask again with `--config retry_unparsed=true`."
        )
    strengths = fit_strengths(wins, index_groups([item.group for item in judging_set.items])[played])
    for n, arm in enumerate(names):
        arms[arm]["strength"] = {"value": strengths.values[n], "ci": strengths.ends[n].tolist()}
        signs = {
            "winless": not total[n].any(),
            "unbeaten": not total[:, n].any(),
            "strength_from_prior": strengths.unbounded[n],
        }
        arms[arm]["flags"] += [flag for flag, holds in signs.items() if holds]


def _add_flags(summary: Document, projection: Projection, standing: Standing) -> None:
    arms, names = summary["arms"], projection.plan.judging_set.arms

    def flag(name: str, flagged: Sequence[str]) -> None:
        for arm in flagged:
            arms[arm]["flags"] = sorted({*arms[arm]["flags"], name})

    flag("contested", summary["controls"]["contested"])
    for judge, found in summary["controls"]["self_family"].items():
        flag(f"self_family_{judge}", found["arms"])
    for (_, arm), flags in projection.flags.items():
        for name in flags:
            flag(name, [names[arm]])
    for judge, run in standing.runs.items():
        for model, count in summary["judges"][judge]["answered_by"].items():
            if model not in run["models"]:
                validated = name_some(run["models"]) or "no named model"
                summary["warnings"].append(
                    f"judge `{judge}`: {count:,} verdicts are by {model}; validated was {validated}."
                )
    for judge, found in summary.get("audit", {}).get("judges", {}).items():
        if found["verdict"] == DOES_NOT_HOLD:
            flag(f"does_not_hold_{judge}", names)
            summary["warnings"].append(
                f"judge `{judge}` does not hold: people's audit of these outputs disagrees with it."
            )
    if skipped := summary["items"].get("skipped"):
        summary["warnings"].append(f"{len(skipped):,} items lack an output and were skipped: {name_some(skipped)}.")
