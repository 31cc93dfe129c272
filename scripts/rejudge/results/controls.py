"""The controls of a pass: what would make a reviewer doubt the judges."""

from collections.abc import Iterator

import numpy as np

from rejudge.gate.calibration import NEARLY_ALL
from rejudge.inputs.documents import Document
from rejudge.plan.passes import NOISE, POSITION
from rejudge.score.projection import Projection
from rejudge.score.table import Scores
from rejudge.stats.agreement import kendall_tau, spearman
from rejudge.stats.resampling import mean_present


def describe_controls(projection: Projection, scores: Scores) -> Document:
    plan = projection.plan
    names = [judge.name for judge in plan.judges]
    controls: Document = {
        check: {name: repeats.describe() for name, repeats in zip(names, judges, strict=True)}
        for check, judges in projection.repeats.items()
    }
    for name, lead in zip(names, projection.first_seat, strict=True):
        controls[POSITION][name]["first_seat_lead"] = lead / projection.seated if projection.seated else None
    # Each item's level is taken out, or judges would seem to agree merely because some items are easier.
    within = projection.values.mean(3) - mean_present(projection.values.mean(3), axis=2)[..., None]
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
    controls["self_family"] = {}
    for judge, own_means in zip(plan.judges, means, strict=True):
        if (own := np.array([run.is_of_family(judge.family) for run in plan.judging_set.runs])).any():
            arms = [arm for arm, is_own in zip(scores.arms, own, strict=True) if is_own]
            gap = None if own.all() else own_means[own].mean() - own_means[~own].mean()
            controls["self_family"][judge.name] = {"arms": arms, "gap": gap}
    return controls


def warn_of_controls(projection: Projection, controls: Document) -> Iterator[str]:
    mode = projection.plan.mode
    span = 1 if mode.is_choice else mode.task.scale[1] - mode.task.scale[0]
    for name, account in projection.accounts.items():
        for check, when in ((POSITION, "in another order"), (NOISE, "when asked again")):
            found = controls[check][name]
            if found["n"] and found["held"] <= 0.5 and found["mean_change"] >= span / 4:
                held = f"{found['held']:.0%} of {found['n']:,} verdicts held {when}"
                yield f"judge `{name}` fails the {check} check: {held}."
        if account.replies.total() >= 10 and account.same_reply >= NEARLY_ALL:
            yield f"judge `{name}` gave the same reply to {account.same_reply:.0%} of its calls."
