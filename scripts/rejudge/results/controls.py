"""The controls of a pass: what would make a reviewer doubt the judges."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import polars as pl

from rejudge.gate.calibration import NEARLY_ALL
from rejudge.inputs.documents import Document
from rejudge.plan.passes import NOISE, POSITION, Pass
from rejudge.score.accounts import measure_same_reply
from rejudge.score.checks import measure_repeats
from rejudge.score.judgements import Judgements
from rejudge.score.scoring import list_main_rows
from rejudge.score.table import Scores
from rejudge.stats.agreement import kendall_tau, spearman
from rejudge.stats.resampling import mean_present


def describe_controls(plan: Pass, judgements: Judgements, scores: Scores) -> Document:
    names = [judge.name for judge in plan.judges]
    controls: Document = {
        check: {name: asdict(measure_repeats(judgements, name, check)) for name in names} for check in (POSITION, NOISE)
    }
    leads = _measure_first_seat(judgements)
    for name in names:
        controls[POSITION][name]["first_seat_lead"] = leads.get(name)
    # Each item's level is taken out, or judges would seem to agree merely because some items are easier.
    by_judge = np.array([scores.by_judge[name] for name in names])
    within = by_judge - mean_present(by_judge, axis=2)[..., None]
    means = np.array([mean_present(scores.by_judge[name]) for name in names])
    controls["agreement"] = {
        name: {
            "spearman": spearman(within[n].ravel(), np.delete(within, n, 0).mean(0).ravel()),
            "ranking_tau": kendall_tau(means[n, :, None], np.delete(means, n, 0).mean(0)[:, None])[0],
            "n": int((~np.isnan(within[n])).sum()),
        }
        for n, name in enumerate(names)
    }
    spreads = np.ptp(means - means.mean(1, keepdims=True), axis=0)  # centred, so a harsh judge flags nothing
    threshold = plan.scorer.protocol.contested_threshold
    controls["contested"] = {arm: gap for arm, gap in zip(scores.arms, spreads, strict=True) if gap > threshold + 1e-9}
    controls["self_family"], runs = {}, {run.arm: run for run in plan.judging_set.runs}
    for judge, own_means in zip(plan.judges, means, strict=True):
        if (own := np.array([runs[arm].is_of_family(judge.family) for arm in scores.arms])).any():
            arms = [arm for arm, is_own in zip(scores.arms, own, strict=True) if is_own]
            gap = None if own.all() else own_means[own].mean() - own_means[~own].mean()
            controls["self_family"][judge.name] = {"arms": arms, "gap": gap}
    return controls


def _measure_first_seat(judgements: Judgements) -> dict[str, float]:
    """By judge: the first output's mean lead on the mean of its call."""
    calls = list_main_rows(judgements).filter("counts", "was_asked").group_by("item_id", "call", "judge")
    value = pl.col("value")
    leads = calls.agg(lead=value.filter(pl.col("seat") == 1).mean() - value.mean(), shown=pl.col("seat").max())
    by_judge = leads.filter(pl.col("shown") > 1).group_by("judge").agg(pl.col("lead").mean())
    return {judgements.judges[judge]: lead for judge, lead in by_judge.rows()}


def warn_of_controls(plan: Pass, judgements: Judgements, controls: Document) -> Iterator[str]:
    span = plan.mode.bounds[1] - plan.mode.bounds[0]
    for name in judgements.judges:
        for check, when in ((POSITION, "in another order"), (NOISE, "when asked again")):
            found = controls[check][name]
            if found["n"] and found["held"] <= 0.5 and found["mean_change"] >= span / 4:
                held = f"{found['held']:.0%} of {found['n']:,} verdicts held {when}"
                yield f"judge `{name}` fails the {check} check: {held}."
        same_reply, parsed = measure_same_reply(judgements, name)
        if parsed >= 10 and same_reply >= NEARLY_ALL:
            yield f"judge `{name}` gave the same reply to {same_reply:.0%} of its calls."
