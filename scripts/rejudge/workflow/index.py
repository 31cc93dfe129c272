"""The page that leads to the report of each of a project's scorers."""

import json
from contextlib import suppress

from rejudge.files import lock, write_atomically
from rejudge.inputs.project import Project
from rejudge.workflow.stages import SUMMARY_CODE, hash_code


def write_index(project: Project, least: int = 2) -> None:
    """Of the results that are published now. It is removed if they are fewer than `least`."""
    index, summaries = project.data / "runs-judged" / "index.html", {}
    with lock(project.scratch / "index.lock"):  # the last to publish must see all the others
        for scorer_id in project.scorer_ids():
            folder = project.judged(scorer_id)
            with suppress(FileNotFoundError, ValueError):  # another job may be publishing it, and then comes after us
                # Another version's summary has other keys, and its findings are stale.
                if json.loads((folder / "origin.json").read_bytes()).get("code") == hash_code(SUMMARY_CODE):
                    summaries[scorer_id] = json.loads((folder / "summary.json").read_bytes())
        if len(summaries) < least:
            return index.unlink(missing_ok=True)
        from rejudge.report.index import render_index

        write_atomically(index, render_index(summaries))
