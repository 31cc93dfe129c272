"""The controls of a pass: what would make a reviewer doubt the judges."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rejudge.gate.conditions import NEARLY_ALL
from rejudge.plan.passes import NOISE, POSITION, Pass
from rejudge.results.position import ORDER, PositionTest, examine_position
from rejudge.results.records import INLINED
from rejudge.score.accounts import measure_same_reply
from rejudge.score.checks import measure_repeats, pair_repeats
from rejudge.score.judgements import Judgements
from rejudge.score.table import Scores
from rejudge.stats.agreement import kendall_tau, spearman
from rejudge.stats.position import Repeats
from rejudge.stats.resampling import Floats, find_standard_error, mean_present, t_quantile

_FEWEST_VERDICTS = 10  # before a share of them is held against a judge


@dataclass(frozen=True)
class Position:
    repeats: Repeats = field(metadata=INLINED)
    test: PositionTest = field(metadata=INLINED)


@dataclass(frozen=True)
class PanelAgreement:
    """One judge against the rest, on the outputs that it and another both scored."""

    spearman: float
    ranking_tau: float
    n: int


@dataclass(frozen=True)
class OwnFamily:
    arms: Sequence[str]
    gap: float | None


@dataclass(frozen=True)
class Controls:
    """By judge, except `contested`, which is by arm."""

    position: Mapping[str, Position]
    noise: Mapping[str, Repeats]
    agreement: Mapping[str, PanelAgreement]
    contested: Mapping[str, float]
    self_family: Mapping[str, OwnFamily]


def measure_controls(plan: Pass, judgements: Judgements, scores: Scores) -> Controls:
    position, noise = {}, {}
    for name in (judge.name for judge in plan.judges if judge.name in scores.by_judge):
        reordered, repeated = (pair_repeats(judgements, name, check) for check in (POSITION, NOISE))
        test = examine_position(judgements, name, reordered, repeated)
        position[name], noise[name] = Position(measure_repeats(reordered), test), measure_repeats(repeated)
    return Controls(
        position,
        noise,
        {name: _compare_with_rest(scores, name) for name in position},
        _find_contested(scores, plan.scorer.protocol.contested_threshold),
        dict(_find_own_families(plan, scores)),
    )


def _centre(values: Floats) -> Floats:
    """Less the mean over the arms, which are the last axis."""
    return values - mean_present(values, axis=-1)[..., None]


def _compare_with_rest(scores: Scores, name: str) -> PanelAgreement:
    def beside_rest(tables: Mapping[str, Floats]) -> Floats:
        others = [values for other, values in tables.items() if other != name]
        if not others:
            return np.array([tables[name], np.full_like(tables[name], np.nan)])
        both = np.array([tables[name], mean_present(np.array(others))])
        return np.where(np.isnan(both).any(0), np.nan, both)

    # Each item's level is taken out, or judges would seem to agree merely because some items are easier.
    own, rest = _centre(beside_rest(scores.observed_by_judge or scores.by_judge))
    own_means, rest_means = mean_present(beside_rest(scores.by_judge), axis=1)
    tau = kendall_tau(own_means[:, None], rest_means[:, None])[0]
    return PanelAgreement(spearman(own.ravel(), rest.ravel()), tau, int((~np.isnan(own)).sum()))


def _find_contested(scores: Scores, threshold: float) -> dict[str, float]:
    """On the items that all judges scored, with each judge centred, so that a harsh one flags nothing."""
    tables = np.array(list(scores.by_judge.values()))
    shared = ~np.isnan(tables).all(2).any(0)
    tables = tables[:, shared]
    means = _centre(mean_present(tables, axis=1))
    contested = {}
    for arm in np.flatnonzero(np.ptp(means, axis=0) > threshold + 1e-9).tolist():
        gap = float(np.ptp(means[:, arm]))
        if not shared.all():  # only the control items, which are few enough to differ by chance
            gaps = _centre(tables[means[:, arm].argmax()] - tables[means[:, arm].argmin()])[:, arm]
            error, count = find_standard_error(gaps[~np.isnan(gaps)], scores.groups[shared][~np.isnan(gaps)])
            if not gap > error * t_quantile(1 - 0.025 / len(scores.arms), count):
                continue
        contested[scores.arms[arm]] = gap
    return contested


def _find_own_families(plan: Pass, scores: Scores) -> Iterator[tuple[str, OwnFamily]]:
    runs = {run.arm: run for run in plan.judging_set.runs}
    for judge in plan.judges:
        own = np.array([runs[arm].is_of_family(judge.family) for arm in scores.arms])
        if own.any() and judge.name in scores.by_judge:
            means = mean_present(scores.by_judge[judge.name])
            gap = None if own.all() else float(means[own].mean() - means[~own].mean())
            yield judge.name, OwnFamily([arm for arm, is_own in zip(scores.arms, own, strict=True) if is_own], gap)


def warn_of_controls(plan: Pass, judgements: Judgements, controls: Controls) -> Iterator[str]:
    span = plan.mode.bounds[1] - plan.mode.bounds[0]
    for name, noise in sorted(controls.noise.items()):
        if controls.position[name].test.fails:
            yield f"judge `{name}` fails the position check: {_describe_position(controls.position[name], noise)}"
        if noise.n >= _FEWEST_VERDICTS and (noise.held or 0) <= 0.5 and (noise.mean_change or 0) >= span / 4:
            held = f"{noise.held:.0%} of {noise.n:,} verdicts held when asked again"
            yield f"judge `{name}` fails the noise check: {held}."
        same_reply, parsed = measure_same_reply(judgements, name)
        if parsed >= _FEWEST_VERDICTS and same_reply >= NEARLY_ALL:
            yield f"judge `{name}` gave the same reply to {same_reply:.0%} of its calls."


def _describe_position(position: Position, noise: Repeats) -> str:
    repeats, effect, p = position.repeats, position.test.effect, position.test.p or 0
    assert effect
    held = ""
    if repeats.n:
        again = f", and {noise.held:.0%} when only asked again" if noise.n else ""
        held = f"{repeats.held:.0%} of {repeats.n:,} verdicts held in another order{again}. "
    size = (
        f"Another order moves a verdict by {effect.size:.2f} more than a repeat does"
        if effect.kind == ORDER
        else f"An output scores {abs(effect.size):.2f} {'more' if effect.size > 0 else 'less'} in the {effect.kind}"
    )
    return f"{held}{size} (p {'< 0.001' if p < 0.001 else f'= {p:.3f}'})."
