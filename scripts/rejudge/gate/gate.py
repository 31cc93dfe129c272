"""The gate. It checks that each judge's validation exists, is current and is good enough, not that it transfers.

It runs while every build's graph is built, so it reads validation runs and labels, but no verdicts.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from rejudge.errors import InputError
from rejudge.gate.cached import complete_run, hash_labelled_set
from rejudge.gate.conditions import find_floor
from rejudge.gate.runs import ValidationRun, count_attempts, describe_question, list_stored_runs, load_validation_run
from rejudge.gate.shortfalls import FAKE, explain_refusal
from rejudge.inputs.documents import Document
from rejudge.inputs.folders import is_present
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import Judge, JudgeScorer
from rejudge.plan.passes import ask
from rejudge.plan.sheets.validation import FIRST_SHEET
from rejudge.plan.validation import find_wrong_measure
from rejudge.score.table import UNVALIDATED, VALIDATED

_IN_RESULTS = ("metric", "value", "ci", "chance", "ceiling", "items", "length_bias", "length_check", "pass_rates")


@dataclass(frozen=True)
class GateOutcome:
    refusals: Mapping[str, Sequence[str]]  # by judge; only those that have any
    runs: Mapping[str, ValidationRun]  # by judge: its intact, current run
    attempts: Mapping[str, int] = field(default_factory=dict)

    @property
    def status(self) -> str:
        return UNVALIDATED if self.refusals else VALIDATED

    def describe_refusal(self, scorer: JudgeScorer) -> list[str]:
        causes = [f"  judge `{judge}`: {cause}" for judge, causes in self.refusals.items() for cause in causes]
        return [f"{scorer.path}: the gate refuses an {UNVALIDATED}.", *causes] if causes else []

    def describe(self, scorer: JudgeScorer, largest_block: int) -> Document:
        """The `validation` of a summary."""
        runs = {
            name: {"run_id": run.run_id, "dataset_id": run.dataset_id, "labelled_by": run.labelled_by}
            | {key: value for key, value in run.agreement.describe().items() if key in _IN_RESULTS}
            | {"floor": find_floor(scorer, run.agreement), "attempts": self.attempts[name]}
            for name, run in self.runs.items()
        }
        gaps = {gap for run in self.runs.values() for gap in _find_gaps(scorer, run, largest_block)}
        return {"runs": runs, "refused": sorted(self.refusals), "not_covered": sorted(gaps)}


def examine(project: Project, scorer: JudgeScorer) -> GateOutcome:
    refusals, runs, attempts = {}, {}, {}
    stored = cache(lambda: [run.attempt for run in list_stored_runs(project)])
    inputs = cache(lambda: hash_labelled_set(project, scorer))
    for judge in scorer.judges:
        try:
            run = _find_run(project, scorer, judge)
            if run.inputs != inputs():
                raise InputError(
                    f"the labels or texts of `{run.dataset_id}` have changed since it was validated. "
                    "Questions that were asked before cost nothing."
                )
            runs[judge.name] = run = complete_run(project, run)
            attempts[judge.name] = count_attempts(scorer, judge.name, run.attempt, stored())
            causes = explain_refusal(scorer, run, attempts[judge.name])
        except InputError as error:
            again = f"Run `rejudge calibrate --scorer {scorer.scorer_id} --write`."
            causes = [FAKE if judge.provider == "fake" else f"{error} {again}"]
        if causes:
            refusals[judge.name] = causes
    return GateOutcome(refusals, runs, attempts)


def _find_run(project: Project, scorer: JudgeScorer, judge: Judge) -> ValidationRun:
    if (validation := scorer.validation) is None:
        raise InputError(
            "it has no validation run. That needs labels by people: collect some with `rejudge audit --scorer "
            f"{scorer.scorer_id} --items {FIRST_SHEET}`, or name a dataset in `validation: {{dataset_id: ...}}`."
        )
    if problem := find_wrong_measure(validation, ask(scorer).mode):
        raise InputError(f"{problem}.")
    stated = validation.runs.get(judge.name)
    if stated is None or not is_present(path := project.validation(stated["run_id"])):
        raise InputError(f"it has no validation run{f' at {path}' if stated else ''}.")
    run = load_validation_run(path)
    if (value := run.agreement.value) is not None and abs(stated["value"] - value) > 1e-6:
        raise InputError(f"the stated value {stated['value']} is not the run's, which is {value}.")
    if run.protocol.get("tune"):
        raise InputError("its run is from `--tune`, on the labels that the gate does not read.")
    own = judge.settings() | describe_question(scorer)
    own |= {"dataset_id": validation.dataset_id, "holdout": validation.holdout}
    measured = vars(run) | run.protocol | run.judge
    differing = [key for key, value in own.items() if value != measured.get(key)]
    if differing != ["instructions"]:  # those follow from the rest, unless rejudge's own wording changed
        differing = [key for key in differing if key != "instructions"]
    if differing:
        names = ["task (rubric)" if key == "task" and scorer.task.rubric else key for key in differing]
        raise InputError(f"drift: its {' and '.join(names)} differ{'s' * (len(names) == 1)} from the validation run's.")
    return run


def _find_gaps(scorer: JudgeScorer, run: ValidationRun, largest_block: int) -> Iterator[str]:
    """What this validation run does not cover."""
    if run.labelled_by == "construction":
        yield f"People's judgement: the labels of {run.dataset_id} are by construction, from running the task."
    if run.dataset_id != scorer.dataset_id:
        yield f"Another dataset: validated on {run.dataset_id}, used on {scorer.dataset_id}."
    if run.largest_block != largest_block:
        yield f"Another block size: validated with {run.largest_block} outputs a call, used with {largest_block}."
    if run.protocol["blinding"] != scorer.protocol.blinding:
        yield f"Other blinding: validated with system names {'hidden' if run.protocol['blinding'] else 'shown'}."
    if (check := run.agreement.length_check) and (gap := check.describe_gap()):
        yield gap
