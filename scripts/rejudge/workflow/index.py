"""The page that leads to the report of each of a project's scorers."""

import json
from contextlib import suppress

from rejudge.files import lock, write_atomically
from rejudge.inputs.project import Project


def write_index(project: Project, least: int = 2) -> None:
    """Of the results that are published now. It is removed if they are fewer than `least`."""
    index, summaries = project.data / "runs-judged" / "index.html", {}
    with lock(project.scratch / "index.lock"):  # the last to publish must see all the others
        for scorer_id in project.scorer_ids():
            with suppress(FileNotFoundError, ValueError):  # another job may be publishing it, and then comes after us
                summaries[scorer_id] = json.loads((project.judged(scorer_id) / "summary.json").read_bytes())
        if len(summaries) < least:
            return index.unlink(missing_ok=True)
        from rejudge.report.index import render_index

        write_atomically(index, render_index(summaries))
