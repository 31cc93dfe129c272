"""Results as polars frames."""

from pathlib import Path

import numpy as np
import polars

from rejudge.inputs.project import Project
from rejudge.score.derived import read_runs
from rejudge.score.judgements import Judgements
from rejudge.workflow.origin import find_results


def _find_folder(scorer: str | Path, project: str | Path) -> Path:
    is_folder = isinstance(scorer, Path) or "/" in scorer
    return Path(scorer) if is_folder else find_results(Project(Path(project)), str(scorer))


def load_judgements(scorer: str | Path, project: str | Path = ".") -> polars.DataFrame:
    """The judgement table, from a scorer's id or a folder of results. By id, results that are stale are refused."""
    return Judgements.load(_find_folder(scorer, project) / "judgements.parquet").rows


def load_judged_run(scorer: str | Path, project: str | Path = ".") -> polars.DataFrame:
    """A row per arm and item, from a scorer's id or a folder of derived runs.

    The columns are `arm`, `item_id`, the primary score, `judge.<name>` and `dimension.<name>` for each, and `status`.
    """
    scores = read_runs(_find_folder(scorer, project))
    tables = {scores.primary: scores.values}
    if scores.observed is not None:
        tables = {scores.primary: scores.observed, "adjusted": scores.values}
    tables |= {f"judge.{name}": table for name, table in scores.by_judge.items()}
    tables |= {f"dimension.{name}": table for name, table in scores.by_dimension.items()}
    arms, items = np.nonzero(~np.isnan(scores.values.T))
    columns = {
        "arm": [scores.arms[arm] for arm in arms.tolist()],
        "item_id": [scores.item_ids[item] for item in items.tolist()],
        **{name: table[items, arms] for name, table in tables.items()},
    }
    return polars.DataFrame(columns, nan_to_null=True).with_columns(status=polars.lit(scores.status))
