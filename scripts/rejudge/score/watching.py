"""Finding out which of a project's files some code uses, so that an edit to any of them is noticed."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def watch_files(root: Path) -> Iterator[set[str]]:
    """The files that are imported or opened for reading meanwhile, by path from `root`, once the block has ended.

    Installed libraries are left out, even where their environment lies in the project.
    """
    opened: set[str] = set()
    used: set[str] = set()
    is_watching = True

    def note(event: str, details: tuple[Any, ...]) -> None:
        if is_watching and event == "open" and not isinstance(details[0], int) and not details[2] & os.O_ACCMODE:
            opened.add(os.path.abspath(os.fsdecode(details[0])))  # noqa: PTH100

    sys.addaudithook(note)
    try:
        yield used
    finally:
        is_watching = False  # a hook cannot be removed
    tops = {root.absolute(), Path.cwd()}
    installed = [Path(sys.prefix), Path(__file__).parents[1]]
    for path in map(Path, opened):
        if path.suffix == ".pyc" and path.parent.name == "__pycache__":
            path = path.parents[1] / f"{path.name.partition('.')[0]}.py"
        is_installed = "site-packages" in path.parts or any(path.is_relative_to(top) for top in set(installed) - tops)
        if any(path.is_relative_to(top) for top in tops) and not is_installed:
            used.add(os.path.relpath(path, root))
