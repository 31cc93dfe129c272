"""Putting a build's results at their fixed, public paths."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from rejudge.files import remove_others, write_atomically
from rejudge.inputs.project import Project
from rejudge.workflow.index import write_index
from rejudge.workflow.stages import Stages

PAGES = {"judged": "report.html", "compared": "report.html", "validation": "calibration.html"}
_MARK = (
    '<p id="out-of-date" role="alert" style="margin:0;padding:1em;background:#a4161a;color:#fff;font-weight:bold">'
    "This report is out of date: its inputs have changed, and the build that would replace it has not finished.</p>"
)


def _list_copies(project: Project, kind: str, results: Path, stages: Stages) -> dict[Path, Path]:
    """The source of each public file. The summary comes last, so that it is there only when the rest is."""
    copies = {
        top / path.relative_to(stages.files / part): path
        for part, top in (("results", results), ("data", project.data))
        for path in (stages.files / part).rglob("*")
        if path.is_file()
    }
    tables = [stages.table, *stages.table.parent.glob("*.parquet"), *stages.table.parent.glob("*.lock")]
    copies |= {results / path.name: path for path in tables}
    return (
        copies
        | ({results / PAGES[kind]: stages.page} if stages.page else {})
        | {results / "summary.json": stages.summary}
    )


def publish(project: Project, kind: str, results: Path, stages: Stages) -> None:
    copies = _list_copies(project, kind, results, stages)
    (results / "origin.json").unlink(missing_ok=True)  # after a kill halfway, readers must refuse the mixture
    for target in sorted(copies, key=lambda target: target.name == "origin.json"):
        write_atomically(target, copies[target].read_bytes())
    remove_others(results, copies)
    if kind == "judged":
        write_index(project)
    if kind == "compared":  # a project's own .gitignore may not know this folder
        write_atomically(results.with_name(".gitignore"), "*\n")


def is_published(project: Project, kind: str, results: Path, stages: Stages) -> bool:
    """By content, since file times say nothing in a clone or after an edit by hand."""
    copies = _list_copies(project, kind, results, stages)
    with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return (
            stages.files.is_dir()
            and all(path in copies for path in results.rglob("[!.]*") if path.is_file())
            and all(target.read_bytes() == source.read_bytes() for target, source in copies.items())
        )
    return False


def point_at(pointer: Path, results: Path, stages: Stages, is_current: bool) -> None:
    """The pointer is an input of `publish`, and the one file whose time matters: it is new only if that must run.

    Without it, going back to earlier inputs would find their stages older than the public files, and publish nothing.
    """
    if not (is_current and pointer.is_file()):
        # Snakemake passes over a newer file whose content it has seen before.
        write_atomically(pointer, f"{stages.summary}\n{time.time_ns()}\n")
    if is_current:
        os.utime(pointer, (1, 1))
        return
    earlier = pointer.stat().st_mtime - 2
    for path in results.rglob("*"):
        if path.lstat().st_mtime > earlier:  # a clock ahead of ours must not pass it off as new
            os.utime(path, (earlier, earlier), follow_symlinks=False)


def mark_out_of_date(kind: str, results: Path) -> None:
    """Say so at the top of the page, and keep the page's time, or Snakemake would take it for new."""
    if kind in PAGES and (page := results / PAGES[kind]).is_file():
        text, status = page.read_text("utf-8"), page.stat()
        if _MARK not in text:
            text = text.replace("<title>", "<title>Out of date: ", 1)
            write_atomically(page, re.sub("<body[^>]*>", lambda tag: tag[0] + _MARK, text, count=1))
            os.utime(page, ns=(status.st_atime_ns, status.st_mtime_ns))


def withdraw(project: Project, kind: str, results: Path) -> None:
    """After a failure, people can still read the last page. Programs cannot see its mark, so their files go."""
    mark_out_of_date(kind, results)
    remove_others(results, [results / PAGES[kind]] if kind in PAGES else [])
    with suppress(OSError):
        results.rmdir()
    if kind == "judged":
        write_index(project)
