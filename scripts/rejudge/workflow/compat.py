"""All that rejudge takes from Snakemake beyond its documented interface."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Launch:
    """How Snakemake was started."""

    is_preview: bool = False
    runs_jobs: bool = True  # not so for a preview, `--dag`, `--summary`, `--report` and the like


def find_launch(workflow: Any) -> Launch:
    """Known only once the graph is being built."""
    is_preview = bool(workflow.output_settings.dryrun)
    return Launch(is_preview, workflow.execution_settings is not None and not is_preview)


def find_root(workflow: Any) -> Path:
    """The `prefix` of the module that is being read, if any. Known only while the Snakefile is read."""
    return Path(workflow.modifier.path_modifier.replace_prefix("data")).parent
