"""What an audit says: whether each judge holds, how far it is from people, and the corrected means."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from itertools import permutations

import numpy as np
import polars as pl

from rejudge.audit.correction import Corrected, People, correct_arms, gather_people
from rejudge.audit.holding import decide
from rejudge.audit.raters import RaterAgreement, measure_raters
from rejudge.gate.agreement import Agreement, compare_units, measure_compared
from rejudge.gate.conditions import find_floor
from rejudge.gate.gate import GateOutcome
from rejudge.inputs.documents import Document
from rejudge.inputs.scorer import Judge
from rejudge.plan.passes import MAIN, Pass
from rejudge.plan.sheets.rated import Rated, Remark
from rejudge.score.judgements import Judgements
from rejudge.score.table import Scores
from rejudge.score.units import list_units
from rejudge.stats.intervals import estimate_differences
from rejudge.stats.resampling import Floats, mean_present


@dataclass(frozen=True)
class Gap:
    """A mean difference on the rated items."""

    mean: float
    ci: tuple[float, float]
    n: int


@dataclass(frozen=True)
class AuditedJudge:
    verdict: str
    agreement: Agreement
    floor: float
    validation_value: float | None
    gaps: Mapping[str, Gap | None]  # by arm: the judge minus people
    self_preference: Gap | None


@dataclass(frozen=True)
class AuditedArm:
    gap: Gap | None
    corrected: Corrected | None

    def describe(self) -> Document:
        """What it adds to the arm's entry in a summary."""
        return {key: value for key, value in asdict(self).items() if value or key == "gap"}


@dataclass(frozen=True)
class Rater:
    ratings: int
    skipped: int
    level: float | None  # how much kinder than the average rater; None without enough outputs in common


@dataclass(frozen=True)
class AuditFindings:
    items: int
    ratings: int
    outdated_ratings: int
    skipped: int
    reworded: bool  # the raters read another wording of the task than the judges
    judges: Mapping[str, AuditedJudge]
    arms: Mapping[str, AuditedArm]
    why_withheld: Mapping[str, str]  # by arm
    raters: Mapping[str, Rater]
    rater_agreement: RaterAgreement | None
    remarks: tuple[Remark, ...]

    def describe(self) -> Document:
        """The `audit` of a summary."""
        described = {key: value for key, value in asdict(self).items() if key != "arms"}
        for name, judge in described["judges"].items():
            del judge["agreement"]
            judge |= self.judges[name].agreement.describe()
        return described | {"withheld": list(self.why_withheld)}


def audit_scores(plan: Pass, judgements: Judgements, scores: Scores, audit: Rated, gate: GateOutcome) -> AuditFindings:
    rows, people = audit.rows, gather_people(audit)
    judged, judgements = _lay_out(audit, people, scores, scores.values), _keep_rated(judgements, audit)
    corrected, gaps = correct_arms(audit, people, judged), _find_gaps(people, judged)
    return AuditFindings(
        items=len(audit.entries),
        ratings=audit.ratings.total(),
        outdated_ratings=audit.outdated.total(),
        skipped=audit.skips.total(),
        reworded=rows.wording.task != rows.mode.task.describe(),
        judges={judge.name: _audit_judge(judge, judgements, scores, audit, people, gate) for judge in plan.judges},
        arms={arm: AuditedArm(gaps[arm], corrected.get(arm)) for arm in people.arms},
        why_withheld=people.why_withheld,
        raters={
            name: Rater(audit.ratings[name], audit.skips[name], people.levels.get(name)) for name in audit.by_rater
        },
        rater_agreement=measure_raters(audit),
        remarks=tuple(audit.remarks),
    )


def _keep_rated(judgements: Judgements, audit: Rated) -> Judgements:
    """The rated items and, of their pairs, those that people compared: among many arms that is very few."""
    arms = audit.rows.judging_set.arms
    pairs = [
        f"{audit.rows.item_ids[entry.item]}\0{arms[one]}\0{arms[other]}"
        for entries in audit.entries.values()
        for entry in entries
        for row in entry.columns
        for one, other in permutations(row, 2)
    ]
    is_compared = pl.concat_str("item_id", "arm", "opponent", separator="\0").is_in(pairs).fill_null(True)
    return replace(judgements, rows=judgements.rows.filter(pl.col("item_id").is_in(audit.item_ids)).filter(is_compared))


def _audit_judge(
    judge: Judge, judgements: Judgements, scores: Scores, audit: Rated, people: People, gate: GateOutcome
) -> AuditedJudge:
    rows = audit.rows
    units = list_units(judgements, rows.judging_set, judge.name, [MAIN])
    order = {item: place for place, item in enumerate(audit.entries)}
    parsed = sorted((unit for unit in units if not np.isnan(unit.values).any()), key=lambda u: order[u.item])
    compared = compare_units(rows.mode, rows.judging_set, audit.labels, parsed)
    agreement = measure_compared(rows.mode, rows.judging_set, compared)
    floor = find_floor(rows.scorer, agreement)
    judged = _lay_out(audit, people, scores, scores.by_judge[judge.name])
    family = {run.arm for run in rows.judging_set.runs if run.is_of_family(judge.family)}
    own = np.isin(people.arms, list(family))
    gaps = judged - _add_errors(people)
    sides = [mean_present(gaps[:, side], axis=1)[:, None] for side in (own, ~own)]
    return AuditedJudge(
        decide(rows.mode, rows.judging_set, compared, agreement, floor),
        agreement,
        floor,
        gate.runs[judge.name].agreement.value if judge.name in gate.runs else None,
        _find_gaps(people, judged),
        _estimate_gaps(people, *sides)[0],
    )


def _lay_out(audit: Rated, people: People, scores: Scores, values: Floats) -> Floats:
    """As people's scores are. An item that the judges left unscored may still have been rated."""
    laid_out, places = np.full(people.values.shape, np.nan), audit.rows.judging_set.places
    laid_out[[places[item_id] for item_id in scores.item_ids]] = values[:, [scores.arms.index(a) for a in people.arms]]
    return laid_out


def _add_errors(people: People) -> Floats:
    """People's scores with the same means, but spread by the uncertainty of the raters' levels."""
    errors = np.where(np.isnan(people.values), np.nan, people.errors)
    return np.asarray(people.values + (errors - mean_present(errors)) * (~np.isnan(errors)).sum(0))


def _find_gaps(people: People, judged: Floats) -> dict[str, Gap | None]:
    return dict(zip(people.arms, _estimate_gaps(people, judged, _add_errors(people)), strict=True))


def _estimate_gaps(people: People, one: Floats, other: Floats) -> list[Gap | None]:
    both = ~np.isnan(one - other)
    rated = both.any(1)
    means, ends = estimate_differences(one[rated], other[rated], people.groups[rated], people.scale)
    columns = zip(means.tolist(), ends.tolist(), both.sum(0).tolist(), strict=True)
    return [Gap(mean, tuple(ci), count) if count else None for mean, ci, count in columns]
