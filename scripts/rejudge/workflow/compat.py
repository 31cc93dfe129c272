"""The one thing that rejudge takes from Snakemake beyond its documented interface."""

from typing import Any


def is_dry_run(workflow: Any) -> bool:
    return bool(workflow.output_settings.dryrun)
