"""`rejudge validate`: every problem in a project, found at no cost. It changes nothing."""

from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from rejudge.decide.runs import choose_pair
from rejudge.display import format_count, say
from rejudge.errors import RejudgeError
from rejudge.explain.explanation import read_explanations
from rejudge.gate.gate import examine
from rejudge.gate.measuring import check_validation_run
from rejudge.inputs.config import Config, build_config, load_config
from rejudge.inputs.dataset import load_items, load_references
from rejudge.inputs.documents import check, check_stored
from rejudge.inputs.folders import list_folder
from rejudge.inputs.labels import has_labels, load_description
from rejudge.inputs.project import Project
from rejudge.inputs.rated_texts import load_rated_texts
from rejudge.inputs.runs import Run, find_latest, list_run_folders, load_run, load_samples
from rejudge.inputs.scorer import CodeScorer, JudgeScorer
from rejudge.inputs.tables import read_json
from rejudge.plan.judging_set import describe_gap, load_judging_set
from rejudge.plan.passes import plan_pass
from rejudge.plan.scorers import load_scorer
from rejudge.plan.sheets.validation import Sheets
from rejudge.plan.validation import LabelLoader, plan_validation
from rejudge.score.code import load_metric
from rejudge.store.checking import check_store

T = TypeVar("T")


def describe_validate(command: ArgumentParser) -> None:
    """It takes no arguments."""


def validate(arguments: Namespace) -> int:
    inspection = _Inspection(Project())
    inspection.run()
    checked = (
        ", ".join(f"{count:,} {what}" for what, count in inspection.counts.items()) or "nothing: there is no data/ here"
    )
    say("\n".join([*inspection.problems, *inspection.notes, f"Checked {checked}."]))
    say(f"{format_count(len(inspection.problems), 'problem')}." if inspection.problems else "No problems.")
    return 1 if inspection.problems else 0


class _Inspection:
    def __init__(self, project: Project) -> None:
        self.project, self._labels = project, LabelLoader(project)
        self.problems: dict[str, None] = {}  # one fault is met on several paths, and is listed once
        self.notes: list[str] = []
        self.counts: Counter[str] = Counter()
        self._skipping: set[str] = set()  # datasets whose runs may have gaps

    @contextmanager
    def checking(self, what: str = "") -> Iterator[None]:
        self.counts.update([what] if what else [])
        try:
            yield
        except RejudgeError as error:
            self.problems |= dict.fromkeys(line for line in str(error).splitlines() if not line.startswith("Or set"))

    def _list(self, list_entries: Callable[[], list[T]]) -> list[T]:
        """A folder that cannot be listed is one more problem, not the end of the check."""
        with self.checking():
            return list_entries()
        return []

    def _list_data(self, folder: str, pattern: str = "*") -> list[Path]:
        return self._list(lambda: list_folder(self.project.data / folder, pattern))

    def run(self) -> None:
        config = build_config(check({}, "config", "the defaults"))
        with self.checking():
            config = load_config(self.project)
        for scorer_id in self._list(self.project.scorer_ids):
            with self.checking("scorers"):
                self._check_scorer(scorer_id, config)
        runs: defaultdict[str, defaultdict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
        for folder in self._list(lambda: list_run_folders(self.project)):
            with self.checking("runs"):
                run = load_run(folder)
                runs[run.dataset_id][run.arm].append(run)
                load_samples(run)
        for dataset_id in sorted({path.name for path in self._list_data("datasets") if path.is_dir()} | runs.keys()):
            with self.checking("datasets"):
                self._check_dataset(dataset_id, runs[dataset_id])
        for path in self._list_data("judging-sets", "*.json"):
            with self.checking("judging sets"):
                check_stored(read_json(path), "judging-set", path, path.stem)
        with self.checking():
            self._check_verdicts()
        for folder in filter(Path.is_dir, self._list_data("validations")):
            with self.checking("validation runs"):
                check_validation_run(self._labels, folder / "run.json")

    def _check_scorer(self, scorer_id: str, config: Config) -> None:
        scorer = load_scorer(self.project, scorer_id)
        if scorer.skips_missing:
            self._skipping.add(scorer.dataset_id)
        for comparison in scorer.comparisons:
            with self.checking():
                choose_pair(self.project, scorer, comparison)
        if isinstance(scorer, CodeScorer):
            load_metric(scorer, load_judging_set(self.project, scorer, config, scorer.reference_id).items)
        elif isinstance(scorer, JudgeScorer):
            with self.checking():
                plan_pass(scorer, load_judging_set(self.project, scorer, config))
            with self.checking():
                Sheets.load(self.project, scorer)
            with self.checking():
                read_explanations(self.project, scorer_id)
            for judge in scorer.judges:
                with self.checking():
                    config.provider(judge.provider, scorer.path)
            self._check_gate(scorer, config)

    def _check_gate(self, scorer: JudgeScorer, config: Config) -> None:
        outcome = examine(self.project, scorer)
        for name in scorer.validation.runs if scorer.validation else ():
            if name in outcome.refusals and name not in outcome.runs:
                self.problems[f"{scorer.path}: judge `{name}`: {outcome.refusals[name][0]}"] = None
        if outcome.refusals and not config.allows_unvalidated(scorer.scorer_id):
            self.notes.append(f"Note: {scorer.path} does not pass the gate yet; `snakemake -n` says why.")
        if scorer.validation and not outcome.runs and self.project.dataset(scorer.validation.dataset_id).is_dir():
            plan_validation(self._labels, scorer)

    def _check_dataset(self, dataset_id: str, runs: dict[str, list[Run]]) -> None:
        item_ids = [item.item_id for item in load_items(self.project, dataset_id)]
        for rivals in runs.values():
            with self.checking():
                outputs = load_samples(latest := find_latest(rivals))
                if (gap := [key for key in item_ids if key not in outputs]) and dataset_id not in self._skipping:
                    self.problems[describe_gap(latest, gap)] = None
        for path in self._list_data(f"datasets/{dataset_id}/references"):
            with self.checking():
                load_references(self.project, dataset_id, path.stem)
        load_description(self.project, dataset_id)
        if has_labels(self.project, dataset_id):
            load_rated_texts(self.project, dataset_id)

    def _check_verdicts(self) -> None:
        found = check_store(self.project.verdicts)
        self.counts += Counter(verdicts=found.verdicts, packs=found.packs)
        self.problems |= dict.fromkeys(found.problems)
