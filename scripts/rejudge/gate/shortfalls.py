"""Why a current validation run does not earn a judge the right to score, and what to do next."""

from collections.abc import Iterator
from math import ceil

from rejudge.display import format_interval, format_number
from rejudge.gate import conditions
from rejudge.gate.agreement import Agreement
from rejudge.gate.conditions import FEWEST_ITEMS
from rejudge.gate.length import LengthCheck
from rejudge.gate.runs import ValidationRun
from rejudge.inputs.scorer import JudgeScorer
from rejudge.plan.sheets.validation import FIRST_SHEET

FAKE = "a fake judge can never pass. Use a real model, and run `rejudge calibrate --write`."


def explain_refusal(scorer: JudgeScorer, run: ValidationRun, attempts: int) -> list[str]:
    """Each cause is a sentence, and the last is followed by the next step."""
    if run.judge["provider"] == "fake":
        return [FAKE]
    accepted = scorer.validation.accept if scorer.validation else "people"
    if run.labelled_by not in ("people", accepted):
        return [_describe_labels(scorer, run)]
    if not (causes := [*_find_poor(scorer, run.agreement), *_find_unproven(run.agreement, attempts)]):
        return []
    needed = count_labels_needed(scorer, run, attempts)
    return [*causes[:-1], f"{causes[-1]} {_ask_for_labels(scorer, run, needed) if needed else _ask_to_reword(scorer)}"]


def count_labels_needed(scorer: JudgeScorer, run: ValidationRun, attempts: int) -> int | None:
    """About how many more items to label, or None if that is not what stands in the way."""
    if any(_find_poor(scorer, run.agreement)) or not (needed := conditions.count_items_needed(run.agreement, attempts)):
        return None
    return ceil(needed / _find_share(run))


def _find_share(run: ValidationRun) -> float:
    """Of all labelled items, those that go to this run's part."""
    holdout: float = run.protocol.get("holdout", 0)
    return 1 - holdout if run.protocol.get("tune") else holdout or 1


def _find_poor(scorer: JudgeScorer, agreement: Agreement) -> Iterator[str]:
    """What more labels would not mend."""
    metric, value, floor = agreement.metric, agreement.value, conditions.find_floor(scorer, agreement)
    if conditions.is_constant(agreement.same_reply, agreement.raters_same_reply):
        yield (
            f"it gave one and the same {'score' if scorer.task.rubric else 'reply'} {agreement.same_reply:.0%} of the "
            f"time, and the labels {agreement.raters_same_reply:.0%}."
        )
    if value is not None and value < floor:
        yield f"its {metric} of {value:.3f} is below {_describe_floor(scorer, agreement)}."


def _describe_floor(scorer: JudgeScorer, agreement: Agreement) -> str:
    floor = conditions.find_floor(scorer, agreement)
    if floor in scorer.floors:
        return f"`min_metric` {floor:g}" if floor == scorer.floors[0] else f"the rubric's floor of {floor:g}"
    if conditions.has_ceiling(agreement):
        return f"the floor of {floor:.3f}, half-way from chance to the raters' own {agreement.ceiling:.3f}"
    return f"the floor of {floor:.3f}, a quarter of the way from chance to 1"


def _find_unproven(agreement: Agreement, attempts: int) -> Iterator[str]:
    metric, check = agreement.metric, agreement.length_check
    allowing = f", allowing for {attempts} attempts on these labels" if attempts > 1 else ""
    if agreement.items < FEWEST_ITEMS:
        yield f"the run has {agreement.items} items, fewer than {FEWEST_ITEMS}."
    if agreement.value is None:
        yield f"agreement was not measured: its {metric} is undefined, as it is where all labels are alike."
    elif not conditions.beats_chance(agreement, attempts):
        lower, chance = conditions.find_lower_end(agreement, attempts), agreement.chance or 0
        detail = (
            f"the interval's lower end is {lower:.3f}, against {chance:.3f}"
            if lower is not None and lower <= chance
            else "too few independent items tell it from a judge that guesses"
        )
        yield f"its {metric} does not beat chance{allowing}: {detail}."
    elif check and not conditions.beats_length(check, attempts):
        yield f"it is not shown to judge more than length{allowing}: {_describe_length(check, attempts)}."


def _describe_length(check: LengthCheck, attempts: int) -> str:
    lower = None if check.is_thin else conditions.find_lower_end(check.balanced, attempts)
    said = f"its agreement balanced for length is {format_number(check.balanced.value)}"
    if lower is not None and lower <= 0.5:
        return f"{said}, with a lower end of {lower:.3f}, against 0.5 by chance"
    matched = f"{format_number(check.matched.value)} ({format_interval(check.matched.ci)})"
    return f"{said}, and {matched} among pairs that differ alike in length and that it does not tie; chance is 0.5"


def _describe_labels(scorer: JudgeScorer, run: ValidationRun) -> str:
    remedy = (
        "If they come from running the task, set `validation.accept: construction` and run `rejudge calibrate --write`."
        if run.labelled_by == "construction"
        else "Name other labels in `validation`, or remove it and collect some with "
        f"`rejudge audit --scorer {scorer.scorer_id} --items {FIRST_SHEET}`."
    )
    return f"the labels of `{run.dataset_id}` are by {run.labelled_by}, not by people. {remedy}"


def _ask_for_labels(scorer: JudgeScorer, run: ValidationRun, needed: int) -> str:
    name, total = scorer.scorer_id, ceil(run.agreement.items / _find_share(run)) + needed
    where = f"from `rejudge audit --scorer {name} --items {total}`" if run.ratings_of else f"of `{run.dataset_id}`"
    if run.agreement.groups < run.agreement.items / 2:
        where += f", in new groups (these count as only {run.agreement.groups})"
    return f"Label about {needed:,} more items {where}, then run `rejudge calibrate --scorer {name} --write`."


def _ask_to_reword(scorer: JudgeScorer) -> str:
    tune = " --tune" if scorer.validation and scorer.validation.holdout else ""
    return (
        f"`rejudge calibrate --scorer {scorer.scorer_id}{tune}` writes a page of its disagreements. "
        "Reword the task or change the model, then calibrate with `--write`."
    )
