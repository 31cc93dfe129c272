"""origin.json: what a folder of results was made from, so that a reader can tell if it is stale wherever it lies."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rejudge.errors import RejudgeError
from rejudge.inputs.config import Config, build_config, load_config
from rejudge.inputs.documents import Document
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import CodeScorer
from rejudge.plan.scorers import load_scorer
from rejudge.store.verdicts import Store
from rejudge.workflow.build import SELECTION, Build, JudgeBuild, name_rescored
from rejudge.workflow.kinds import open_build
from rejudge.workflow.locks import has_same_verdicts, holds_files


@dataclass(frozen=True)
class Origin:
    summary_id: str
    selection: Document
    facts: Document
    code: str
    status: str | None


def read_origin(results: Path) -> Origin | None:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return Origin(**json.loads((results / "origin.json").read_bytes()))
    return None


def find_last_config(project: Project, scorer_id: str, kind: str = "judged") -> Config:
    """The project's settings, choosing the arms that the results were last built with."""
    config, origin = load_config(project), read_origin(project.results(kind, scorer_id))
    if origin is None:
        return config
    others = {key: value for key, value in config.document.items() if key not in SELECTION}
    return build_config(others | {"arms": []} | origin.selection)


def find_results(project: Project, scorer_id: str, reference_id: str | None = None) -> Path:
    return open_results(project, scorer_id, reference_id).results


def open_results(project: Project, scorer_id: str, reference_id: str | None = None) -> Build:
    """The build behind a scorer's results. It refuses those that a build would change."""
    is_code = isinstance(load_scorer(project, scorer_id), CodeScorer)
    kind, name = ("rescored", name_rescored(scorer_id, reference_id)) if is_code else ("judged", scorer_id)
    results, remedy = project.results(kind, name), f"Run `snakemake {kind}_runs --cores 8`"
    if not results.is_dir():
        raise RejudgeError(f"{results}: there are no results yet. {remedy}.")
    if not (results / "summary.json").is_file():
        raise RejudgeError(f"{results} is stale and out of date: its last build did not finish. {remedy}.")
    if origin := read_origin(results):
        build = open_build(project, find_last_config(project, name, kind), kind, name)
        if build.summary_id == origin.summary_id and _has_same_evidence(build):
            return build
    raise RejudgeError(
        f"{results} is stale: its inputs, its verdicts or rejudge have changed. {remedy} or, to read it as it is, "
        f"set EVAL_RUNS_DIR={results} and leave out --scorer."
    )


def _has_same_evidence(build: Build) -> bool:
    if not isinstance(build, JudgeBuild):
        return holds_files(build.results, build.project.root)
    import polars as pl

    calls = pl.read_parquet((build.results / "calls.parquet").read_bytes(), columns=["verdicts"])
    return has_same_verdicts(calls["verdicts"].explode().drop_nulls().to_list(), Store(build.project.verdicts))
