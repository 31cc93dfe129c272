"""`rejudge pack`: fold loose verdicts into packs."""

from argparse import ArgumentParser, Namespace

from rejudge.display import format_count, say, tell
from rejudge.errors import InputError
from rejudge.inputs.project import Project
from rejudge.store.packing import pack_store


def describe_pack(command: ArgumentParser) -> None:
    """It takes no arguments."""


def pack(arguments: Namespace) -> int:
    project = Project()
    if not project.data.is_dir():
        raise InputError("There is no data/ here. Run `rejudge pack` in the project's folder.")
    done = pack_store(project.verdicts)
    for path in done.packs:
        say(f"Wrote {path} ({path.stat().st_size / 1000:,.0f} kB).")
    if done.verdicts:
        say(
            f"Packed {format_count(done.verdicts, 'loose verdict')}. "
            f"Commit the packs together with the removals: `git add -A {project.verdicts}`."
        )
    elif not done.problems:
        say("There are no loose verdicts to pack.")
    for problem in done.problems:
        tell(problem)
    return 1 if done.problems else 0
