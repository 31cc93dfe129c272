"""What `rejudge calibrate` prints."""

from collections.abc import Iterator

from rejudge.display import format_interval, format_number, format_usd
from rejudge.gate.calibrator import Calibrated, JudgeResult
from rejudge.plan.validation import describe_outdated
from rejudge.results.leaderboard import format_agreement

PARTS = {"all": "", "gate": ", the part that is held out for the gate", "tune": ", the part for tuning"}


def list_notes(found: Calibrated) -> list[str]:
    """What is to be said of the labels, whichever the judge."""
    check = next(iter(found.judges.values())).run.agreement.length_check
    notes = [
        "The labels are by construction: they come from running the task." * (found.labelled_by == "construction"),
        describe_outdated(found.outdated_labels) * bool(found.outdated_labels),
        check.describe_gap() if check else None,
    ]
    return [note for note in notes if note]


def describe_recommendation(found: Calibrated) -> str | None:
    if len(found.judges) == 2:
        return None
    if not found.recommended:
        return "There is no panel to recommend: no two judges of different families pass."
    cost = sum(found.judges[name].cost_per_1000 for name in found.recommended)
    panel = {name for name, result in found.judges.items() if not result.is_candidate}
    return (
        f"Recommended: {' and '.join(found.recommended)}, at {format_usd(cost)} per 1,000 outputs. They are the "
        "cheapest two of different families that pass and are not shown to be worse than the best two."
    ) + " To use them, make them the scorer's `judges` and calibrate with `--write`, which buys nothing new." * (
        panel != set(found.recommended) and found.part != "tune"
    )


def format_calibrated(found: Calibrated) -> str:
    lines = [f"{found.scorer_id}, measured on {found.dataset_id}{PARTS[found.part]}"]
    for name, result in found.judges.items():
        lines.append(
            f"  {name}{' (candidate)' * result.is_candidate}: {format_agreement(result.run.agreement.describe())}"
        )
        lines += [f"    {line}" for line in _describe_judge(result)]
        refuses, passes = (
            ("On this part the gate would refuse it", "On this part it would pass.")
            if found.part == "tune"
            else ("The gate will refuse it", "It passes the gate.")
        )
        lines += [f"    {refuses}: {cause}" for cause in result.refusals] or [f"    {passes}"]
    return "\n".join(filter(None, [*lines, *list_notes(found), describe_recommendation(found)]))


def _describe_judge(result: JudgeResult) -> Iterator[str]:
    run, agreement = result.run, result.run.agreement
    bias, check, rates = agreement.length_bias, agreement.length_check, agreement.pass_rates
    assert bias and check
    yield (
        f"floor {result.floor:.3f}; balanced for length {format_number(check.balanced.value)}; "
        f"length bias {format_number(bias.judge)} (raters {format_number(bias.raters)})"
    )
    yield (
        f"attempt {result.attempts} on these labels; {format_usd(result.cost_per_1000)} per 1,000 outputs; "
        f"{sum(run.unparsed.values()):,} of {run.calls:,} replies unparsed"
    ) + (f"; {run.position.held:.1%} held in the other order" if run.position.n else "")
    if rates and rates.right_passed is not None and rates.wrong_passed is not None:
        yield (
            f"it passes {rates.right_passed:.2%} of {rates.right:,} right outputs, "
            f"and fails {1 - rates.wrong_passed:.2%} of {rates.wrong:,} wrong ones"
        )
    if change := result.change:
        yield (
            f"since the last wording: {change.mended:,} mended, {change.broke:,} broke; a change of "
            f"{format_number(change.gain.value)} ({format_interval(change.gain.ci)}), {change.finding}"
        )
