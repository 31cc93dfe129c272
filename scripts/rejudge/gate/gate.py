"""The gate. It checks that each judge's validation exists, is current and is good enough, not that it transfers."""

from collections.abc import Iterator
from dataclasses import dataclass

from rejudge.errors import InputError
from rejudge.gate.agreement import beats_chance
from rejudge.gate.calibration import NEARLY_ALL, Calibration, CalibrationError
from rejudge.gate.runs import describe_question, load_validation_run
from rejudge.inputs.documents import Document
from rejudge.inputs.labels import load_description
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import Judge, JudgeScorer
from rejudge.plan.passes import ask
from rejudge.plan.validation import find_wrong_measure
from rejudge.score.table import UNVALIDATED, VALIDATED

FEWEST_ITEMS = 30
_FAKE = "a fake judge can never pass. Use a real model, and validate it."


@dataclass(frozen=True)
class Standing:
    refusals: dict[str, list[str]]  # by judge; only those that have any
    runs: dict[str, Document]  # by judge: its intact, current run, with its `run_id`

    @property
    def status(self) -> str:
        return UNVALIDATED if self.refusals else VALIDATED

    def describe_refusal(self, scorer: JudgeScorer) -> list[str]:
        causes = [f"  judge `{judge}`: {cause}" for judge, causes in self.refusals.items() for cause in causes]
        return [f"{scorer.path}: the gate refuses an {UNVALIDATED}.", *causes] if causes else []


def examine(project: Project, scorer: JudgeScorer) -> Standing:
    refusals, runs = {}, {}
    again = f"Run `rejudge calibrate --scorer {scorer.scorer_id} --write`."
    for judge in scorer.judges:
        try:
            run = _find_run(project, scorer, judge)
            runs[judge.name], causes = run, list(find_shortfalls(project, scorer, run))
        except InputError as error:
            causes = [_FAKE if judge.provider == "fake" else f"{error} {again}"]
        if causes:
            refusals[judge.name] = causes
    return Standing(refusals, runs)


def _find_run(project: Project, scorer: JudgeScorer, judge: Judge) -> Document:
    if (validation := scorer.validation) is None:
        raise InputError("it has no validation run. Add `validation: {dataset_id: ...}`, naming labels by people.")
    if problem := find_wrong_measure(validation, ask(scorer).mode):
        raise InputError(f"{problem}.")
    stated = validation.runs.get(judge.name)
    if stated is None or not (path := project.validation(stated["run_id"])).is_file():
        raise InputError(f"it has no validation run{f' at {path}' if stated else ''}.")
    run = load_validation_run(path)
    if run["value"] is not None and abs(stated["value"] - run["value"]) > 1e-6:
        raise InputError(f"the stated value {stated['value']} is not the run's, which is {run['value']}.")
    own = judge.settings() | describe_question(scorer) | {"dataset_id": validation.dataset_id}
    differing = [key for key, value in own.items() if value != (run | run["judge"])[key]]
    if differing != ["instructions"]:  # those follow from the rest, unless rejudge's own wording changed
        differing = [key for key in differing if key != "instructions"]
    if differing:
        names = ["task (rubric)" if key == "task" and scorer.task.rubric else key for key in differing]
        raise InputError(f"drift: its {' and '.join(names)} differ{'s' * (len(names) == 1)} from the validation run's.")
    return run | {"run_id": stated["run_id"]}


def find_shortfalls(project: Project, scorer: JudgeScorer, run: Document) -> Iterator[str]:
    """Why a current run does not earn the right to score."""
    stronger = "Use a stronger model or a clearer prompt, and calibrate again."
    metric, value = run["metric"], run["value"]
    if run["judge"]["provider"] == "fake":
        yield _FAKE
    labelled_by = {run["labelled_by"], load_description(project, run["dataset_id"]).get("labelled_by", "people")}
    if others := sorted(labelled_by - {"people"}):
        yield f"the labels of `{run['dataset_id']}` are by {others[0]}, not by people. Validate on people's labels."
    if run["items"] < FEWEST_ITEMS:
        yield f"the run has {run['items']} items, fewer than {FEWEST_ITEMS}. Label more items."
    if rubric := scorer.task.rubric:
        try:
            Calibration(
                rubric=rubric, stamp=rubric.stamp, n=run["items"], kappa=value, ties=run["same_reply"]
            ).require()
        except CalibrationError as error:
            yield str(error)
    elif run["same_reply"] >= NEARLY_ALL:
        yield f"it gave one and the same reply to {run['same_reply']:.0%} of the calls. {stronger}"
    floor = scorer.validation.min_metric if scorer.validation else None
    if value is not None and floor is not None and value < floor:
        yield f"its {metric} of {value:.3f} is below `min_metric` {floor:g}. {stronger}"
    if not beats_chance(run):
        lower = f"{run['ci'][0]:.3f}, against {run['chance']:.3f}" if run["ci"] else "undefined"
        yield f"its {metric} does not beat chance: the interval's lower end is {lower}. {stronger}"


def find_gaps(scorer: JudgeScorer, runs: dict[str, Document], largest_block: int) -> list[str]:
    """What these validation runs do not cover."""
    gaps = set()
    for run in runs.values():
        if run["dataset_id"] != scorer.dataset_id:
            gaps.add(f"Another dataset: validated on {run['dataset_id']}, used on {scorer.dataset_id}.")
        if run["largest_block"] != largest_block:
            gaps.add(
                f"Another block size: validated with {run['largest_block']} outputs a call, used with {largest_block}."
            )
        if run["protocol"]["blinding"] != scorer.protocol.blinding:
            gaps.add(
                f"Other blinding: validated with arm names {'hidden' if run['protocol']['blinding'] else 'shown'}."
            )
    return sorted(gaps)
