"""What a new wording changed: the judge's earlier verdicts and its present ones, both against today's labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rejudge.errors import InputError
from rejudge.gate.length import Estimate
from rejudge.gate.measuring import compare_judge, rebuild_scorer
from rejudge.gate.panels import resample_together
from rejudge.gate.runs import Attempt, ValidationRun
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import JudgeScorer
from rejudge.modes.cases import CaseKey, Compared
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.passes import Pass, ask
from rejudge.plan.validation import LabelLoader, plan_validation, require_validation
from rejudge.store.verdicts import Store

_FEWEST_CHANGED = 6  # items; fewer all move one way by luck more than one time in twenty
_CHECKOUT_SECONDS = 0.05


@dataclass(frozen=True)
class Change:
    run_id: str  # of the earlier run
    differs: Sequence[str]  # the keys that are not as they were
    before: float
    gain: Estimate
    changed_items: int
    mended: int
    broke: int
    mended_cases: Sequence[tuple[str, ...]] = ()
    broken_cases: Sequence[tuple[str, ...]] = ()

    @property
    def finding(self) -> str:
        low, high = self.gain.ci if self.gain.ci and self.changed_items >= _FEWEST_CHANGED else (0, 0)
        return "a real gain" if low > 0 else "a real loss" if high < 0 else "within the noise"


def find_earlier_run(
    project: Project, scorer: JudgeScorer, name: str, own: Attempt, stored: Iterable[ValidationRun]
) -> ValidationRun | None:
    """The last run that put the same criteria to this judge on these labels, in other words or with other settings.

    Runs hold no time, as they are named by their content, so their files' times decide. In a fresh clone those are
    nearly equal, and the run that the scorer names is taken.
    """
    stated, columns = require_validation(scorer).runs.get(name, {}).get("run_id"), ask(scorer).mode.columns
    earlier = [
        run
        for run in stored
        if (run.judge["model"] == own.model or run.run_id == stated)
        and (run.mode, run.dataset_id) == (scorer.mode, own.dataset_id)
        and own.shares_labels(run.attempt)
        and (run.run_id == stated or ask(rebuild_scorer(project, run)).mode.columns == columns)
    ]

    def find_time(run: ValidationRun) -> float:
        return project.validation(run.run_id).stat().st_mtime + _CHECKOUT_SECONDS * (run.run_id == stated)

    return max(earlier, key=find_time, default=None)


def measure_change(
    labels: LabelLoader, plan: Pass, run: ValidationRun, compared: Sequence[Compared], earlier: ValidationRun
) -> Change | None:
    """On the items that both were asked about. None if there are none, or the criteria are not the same."""
    before = _compare_again(labels, plan, earlier)
    shared = {found.item for found in before} & {found.item for found in compared}
    if not shared:
        return None
    both = [[found for found in side if found.item in shared] for side in (before, compared)]
    (old, new), groups = resample_together(plan.mode, plan.judging_set, both)
    was_wrong, is_wrong = (
        dict(zip(cases.keys, cases.gaps > 0, strict=True)) for cases in map(plan.mode.list_cases, both)
    )
    changed = [case for case, wrong in is_wrong.items() if wrong != was_wrong.get(case, wrong)]
    mended = [name_case(plan.judging_set, case) for case in changed if was_wrong[case]]
    broke = [name_case(plan.judging_set, case) for case in changed if is_wrong[case]]
    then, now = ({"prompt": one.prompt, "task": one.task, **one.judge, **one.protocol} for one in (earlier, run))
    differs = [key for key in now if now[key] != then.get(key)]
    gain = Estimate.of(new[0] - old[0], new[1:] - old[1:], groups)
    counts = [{(found.item, frozenset(found.arms), found.counts.tobytes()) for found in side} for side in both]
    moved = len({item for item, *_ in counts[0] ^ counts[1]})
    return Change(earlier.run_id, differs, float(old[0]), gain, moved, len(mended), len(broke), mended, broke)


def name_case(judging_set: JudgingSet, case: CaseKey) -> tuple[str, ...]:
    """The item's id, then the names of the outputs."""
    return judging_set.items[case.item].item_id, *(judging_set.names[column] for column in case.outputs)


def _compare_again(labels: LabelLoader, plan: Pass, earlier: ValidationRun) -> list[Compared]:
    """The earlier run's answers, numbered as the items of `plan` are."""
    from rejudge.score.reading import read_judgements

    scorer = rebuild_scorer(labels.project, earlier)
    try:
        then, labelled = plan_validation(labels, scorer, earlier.protocol.get("tune", False))
    except InputError:  # the labels no longer fit the earlier task
        return []
    if then.mode.columns != plan.mode.columns or then.judging_set.names != plan.judging_set.names:
        return []
    store = Store(labels.project.verdicts, only=earlier.verdicts)
    places = plan.judging_set.places
    items = {
        number: places[item.item_id]
        for number, item in enumerate(then.judging_set.items)
        if item.item_id in places and all(r.key in store for block in then.blocks(number) for r in block.requests)
    }
    if not items:
        return []
    compared = compare_judge(then, labelled, scorer.judges[0], read_judgements(then, store, items=list(items)))
    return [found._replace(item=items[found.item]) for found in compared]
