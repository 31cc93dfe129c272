"""summary.json"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from rejudge.audit.findings import AuditFindings, audit_scores
from rejudge.audit.holding import DOES_NOT_HOLD
from rejudge.errors import name_some
from rejudge.gate.gate import GateOutcome
from rejudge.inputs.documents import Document
from rejudge.inputs.scorer import CodeScorer
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.passes import Pass
from rejudge.plan.sheets.rated import Rated
from rejudge.results.arms import Arm, describe_arms
from rejudge.results.controls import Controls, measure_controls, warn_of_controls
from rejudge.results.coverage import require_coverage
from rejudge.results.flags import Flags, flag_outputs, flag_scores
from rejudge.results.pairs import Pair, list_pairs
from rejudge.results.ranking import Estimate, rank_scores, slice_scores
from rejudge.results.records import INLINED, OPTIONAL, to_json
from rejudge.results.robustness import Robustness, measure_robustness
from rejudge.results.strengths import measure_strengths
from rejudge.results.tries import measure_passes
from rejudge.score.accounts import Account, count_calls, describe_unparsed
from rejudge.score.judgements import Judgements
from rejudge.score.scoring import score_arms
from rejudge.score.table import CODE, Scores

_FEWEST_GROUPS = 6  # with fewer, no flip of signs is rare enough to separate two arms


@dataclass(frozen=True)
class Items:
    total: int  # that every arm has an output for
    scored: int
    skipped: Sequence[str] | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True)
class Calls:
    total: int
    unparsed: int


@dataclass(frozen=True)
class JudgeRecord:
    family: str
    settings: Document = field(metadata=INLINED)
    account: Account = field(metadata=INLINED)


@dataclass(frozen=True, kw_only=True)
class Summary:
    scorer_id: str
    dataset_id: str
    origin: Mapping[str, object] = field(default_factory=dict, metadata=INLINED)  # the set, and the mode or metric
    primary: str
    status: str
    items: Items
    coverage: float | None = field(default=None, metadata=OPTIONAL)
    coverage_by_arm: Mapping[str, float] | None = field(default=None, metadata=OPTIONAL)
    calls: Calls | None = field(default=None, metadata=OPTIONAL)
    cost_usd: float = 0.0
    warnings: Sequence[str]
    arms: Mapping[str, Arm]
    controls: Controls | None = field(default=None, metadata=OPTIONAL)
    judges: Mapping[str, JudgeRecord] | None = field(default=None, metadata=OPTIONAL)
    validation: Document | None = field(default=None, metadata=OPTIONAL)
    audit: Document | None = field(default=None, metadata=OPTIONAL)
    robustness: Robustness
    slices: Mapping[str, Mapping[str, Mapping[str, Estimate]]]
    pairs: Sequence[Pair]


def summarise_judged(
    plan: Pass, judgements: Judgements, set_id: str, gate: GateOutcome, audit: Rated | None = None
) -> tuple[Document, Scores, Flags]:
    """The summary, and the scores and flags behind it."""
    scorer, scores = plan.scorer, score_arms(judgements, gate.status)
    flags = flag_scores(judgements, plan.judging_set, {name: run.models for name, run in gate.runs.items()})
    coverage = require_coverage(judgements, scorer.path)
    accounts = {judge.name: count_calls(judgements, judge.name) for judge in plan.judges}
    controls = measure_controls(plan, judgements, scores)
    audited = audit_scores(plan, judgements, scores, audit, gate) if audit else None
    strengths, signs = measure_strengths(scores, scorer.path)
    shared = _summarise(scorer.scorer_id, plan.judging_set, judgements, scores, flags)
    arms = {
        name: replace(
            arm.flag(*signs.get(name, ()), *_list_doubts(name, controls, audited)),
            strength=strengths.get(name),
            audited=audited.arms[name].describe() if audited and name in audited.arms else None,
        )
        for name, arm in shared.arms.items()
    }
    warnings = [
        *describe_unparsed(judgements),
        *warn_of_controls(plan, judgements, controls),
        *_warn_of_judges(accounts, gate, audited),
    ]
    summary = replace(
        shared,
        origin={"set_id": set_id, "mode": scorer.mode},
        coverage=coverage.overall,
        coverage_by_arm=coverage.by_arm,
        calls=Calls(sum(a.calls for a in accounts.values()), sum(sum(a.unparsed.values()) for a in accounts.values())),
        cost_usd=sum((account.cost_usd for account in accounts.values()), 0.0),
        warnings=[*warnings, *shared.warnings],
        arms=arms,
        controls=controls,
        judges={judge.name: JudgeRecord(judge.family, judge.settings(), accounts[judge.name]) for judge in plan.judges},
        validation=gate.describe(scorer, judgements.largest_block),
        audit=audited.describe() if audited else None,
    )
    return to_json(summary), scores, flags


def summarise_code(
    scorer: CodeScorer, judging_set: JudgingSet, judgements: Judgements, **details: object
) -> tuple[Document, Scores, Flags]:
    scores, flags = score_arms(judgements, CODE), flag_outputs(judging_set)
    shared = _summarise(scorer.scorer_id, judging_set, judgements, scores, flags)
    return to_json(replace(shared, origin={"metric": scorer.metric, **details})), scores, flags


def _summarise(
    scorer_id: str, judging_set: JudgingSet, judgements: Judgements, scores: Scores, flags: Flags
) -> Summary:
    """What the summaries of judges and of code have in common."""
    ranking = rank_scores(scores)
    return Summary(
        scorer_id=scorer_id,
        dataset_id=judging_set.dataset_id,
        primary=scores.primary,
        status=scores.status,
        items=Items(len(judging_set.items), len(scores.item_ids), judging_set.skipped),
        warnings=list(_warn_of_items(judging_set, scores)),
        arms=describe_arms(ranking, flags, judging_set.absent, measure_passes(judgements)),
        robustness=measure_robustness(scores),
        slices=slice_scores(scores),
        pairs=list(list_pairs(scores, ranking)),
    )


def _list_doubts(arm: str, controls: Controls, audited: AuditFindings | None) -> Iterator[str]:
    if arm in controls.contested:
        yield "contested"
    yield from (f"self_family_{judge}" for judge, own in controls.self_family.items() if arm in own.arms)
    yield from (f"does_not_hold_{judge}" for judge in _list_failed(audited))


def _list_failed(audited: AuditFindings | None) -> list[str]:
    return [name for name, judge in audited.judges.items() if judge.verdict == DOES_NOT_HOLD] if audited else []


def _warn_of_judges(accounts: Mapping[str, Account], gate: GateOutcome, audited: AuditFindings | None) -> Iterator[str]:
    for judge, run in gate.runs.items():
        for model, count in accounts[judge].answered_by.items():
            if model not in run.models:
                validated = name_some(run.models) or "no named model"
                yield f"judge `{judge}`: {count:,} verdicts are by {model}; validated was {validated}."
    for judge in _list_failed(audited):
        yield f"judge `{judge}` does not hold: people's audit of these outputs disagrees with it."


def _warn_of_items(judging_set: JudgingSet, scores: Scores) -> Iterator[str]:
    if skipped := judging_set.skipped:
        yield f"{len(skipped):,} items lack an output and were skipped: {name_some(skipped)}."
    named = Counter(scores.group_names)
    grouped = {item.group for item in judging_set.items}
    if copies := sum(count - 1 for name, count in named.items() if name and name not in grouped):
        yield f"{copies:,} items are copies of others, outputs and all. Each set of copies counts as one group."
    if 1 < (groups := len(set(scores.groups))) < min(_FEWEST_GROUPS, len(scores.item_ids)):
        yield (
            f"the items are in only {groups} groups, so the intervals are wide and no difference can be shown. "
            "Add groups, or remove `group` if its items are independent of each other."
        )
