"""summary.json"""

from collections.abc import Sequence
from dataclasses import asdict

from rejudge.audit.findings import DOES_NOT_HOLD, find_in_audit
from rejudge.audit.ratings import Audit
from rejudge.errors import RejudgeError, name_some
from rejudge.files import round_floats
from rejudge.gate.gate import Standing, find_gaps
from rejudge.inputs.documents import Document
from rejudge.inputs.scorer import CodeScorer
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.passes import Pass
from rejudge.results.controls import describe_controls, warn_of_controls
from rejudge.results.coverage import require_coverage
from rejudge.results.flags import Flags
from rejudge.results.ranking import check_robustness, rank_arms
from rejudge.score.accounts import count_calls, describe_unparsed
from rejudge.score.judgements import Judgements
from rejudge.score.table import Scores
from rejudge.stats.bradley_terry import estimate_strengths, find_components
from rejudge.stats.wins import Wins

_FROM_A_RUN = ("run_id", "dataset_id", "metric", "value", "ci", "chance", "ceiling", "items", "length_bias")


def summarise_judged(
    plan: Pass,
    judgements: Judgements,
    scores: Scores,
    flags: Flags,
    set_id: str,
    standing: Standing,
    audit: Audit | None,
) -> Document:
    coverage = require_coverage(judgements, scores, plan.scorer.path)
    accounts = {judge.name: count_calls(judgements, judge.name) for judge in plan.judges}
    scorer, controls, arms = plan.scorer, describe_controls(plan, judgements, scores), rank_arms(scores)
    summary = {
        "scorer_id": scorer.scorer_id,
        "set_id": set_id,
        "dataset_id": scorer.dataset_id,
        "mode": scorer.mode,
        "primary": scores.primary,
        "status": scores.status,
        "items": _count_items(plan.judging_set, scores),
        "coverage": coverage,
        "calls": {
            "total": sum(account.calls for account in accounts.values()),
            "unparsed": sum(sum(account.unparsed.values()) for account in accounts.values()),
        },
        "cost_usd": sum((account.cost_usd for account in accounts.values()), 0.0),
        "warnings": [*describe_unparsed(judgements), *warn_of_controls(plan, judgements, controls)],
        "arms": arms,
        "controls": controls,
        "judges": {j.name: {"family": j.family, **j.settings(), **asdict(accounts[j.name])} for j in plan.judges},
        "validation": {
            "runs": {name: {key: run[key] for key in _FROM_A_RUN} for name, run in standing.runs.items()},
            "refused": sorted(standing.refusals),
            "not_covered": find_gaps(scorer, standing.runs, judgements.largest_block),
        },
        "robustness": check_robustness(scores),
    }
    if scores.wins:
        _add_strengths(scores, scores.wins, arms, scorer.path)
    if audit:
        summary["audit"], gains = find_in_audit(plan, judgements, scores, audit, standing)
        for arm, gained in gains.items():
            arms[arm] |= gained
    _add_flags(summary, flags, standing)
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


def _add_strengths(scores: Scores, wins: Wins, arms: Document, origin: object) -> None:
    names, total = scores.arms, wins.total()
    if len(components := find_components(total + total.T > 0)) > 1:
        groups = "; ".join(name_some(names[arm] for arm in component) for component in components)
        raise RejudgeError(
            f"{origin}: no parsed verdict connects these groups of arms, so they cannot be ranked "
            f"together: {groups}. Ask again with `--config retry_unparsed=true`."
        )
    strengths = estimate_strengths(wins, scores.groups)
    for n, arm in enumerate(names):
        arms[arm]["strength"] = {"value": strengths.values[n], "ci": strengths.ends[n].tolist()}
        signs = {
            "winless": not total[n].any(),
            "unbeaten": not total[:, n].any(),
            "strength_from_prior": strengths.unbounded[n],
        }
        arms[arm]["flags"] += [flag for flag, holds in signs.items() if holds]


def _add_flags(summary: Document, flags: Flags, standing: Standing) -> None:
    arms, names = summary["arms"], list(summary["arms"])

    def flag(name: str, flagged: Sequence[str]) -> None:
        for arm in flagged:
            arms[arm]["flags"] = sorted({*arms[arm]["flags"], name})

    flag("contested", summary["controls"]["contested"])
    for judge, found in summary["controls"]["self_family"].items():
        flag(f"self_family_{judge}", found["arms"])
    for (_, arm), raised in flags.items():
        for name in raised:
            flag(name, [arm])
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
