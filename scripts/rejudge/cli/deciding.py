"""`rejudge compare` and `rejudge check`: the commands whose exit code is a finding."""

import json
import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rejudge.cli.launching import choose_one_scorer, describe_buying, launch
from rejudge.decide.checks import Check, choose_exit_code, format_checks, format_comment, format_junit
from rejudge.decide.runs import choose_pair
from rejudge.decide.wording import find_exit_code, format_markdown
from rejudge.display import say, say_json
from rejudge.errors import InputError
from rejudge.inputs.config import load_config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import Comparison
from rejudge.plan.scorers import choose_scorers
from rejudge.results.leaderboard import list_caveats
from rejudge.workflow.checking import list_checked, read_checks
from rejudge.workflow.compared import KIND, keep_comparison

_PROJECT = Project()
_STOPS = {2: "bad input", 3: "the gate refuses a judge"}


def describe_compare(command: ArgumentParser) -> None:
    command.add_argument("arm", help="the new arm, or the id of one of its runs")
    command.add_argument("--against", required=True, metavar="ARM_OR_RUN_ID", help="what it would replace")
    command.add_argument("--scorer", help="a scorer's id (default: the only one)")
    command.add_argument("--margin", type=float, metavar="M", help="it is good enough if it is less than M worse")
    command.add_argument("--stop-early", action="store_true", help="buy only until the finding is known")
    command.add_argument("--markdown", type=Path, metavar="FILE", help="write a comment for a pull request")
    command.add_argument("--json", action="store_true", help="print JSON")
    describe_buying(command, gate=True)


def compare(arguments: Namespace) -> int:
    if arguments.margin is not None and not 0 <= arguments.margin < math.inf:
        raise InputError(f"--margin is {arguments.margin}. Give how much worse the arm may be, as 0 or more.")
    _clear(arguments.markdown)
    scorer = choose_one_scorer(arguments.scorer)
    asked = Comparison(arguments.arm, arguments.against, arguments.margin, arguments.stop_early)
    choose_pair(_PROJECT, scorer, asked)
    path = _PROJECT.results(KIND, keep_comparison(_PROJECT, scorer, asked)) / "summary.json"
    if (status := launch(str(path), arguments, [scorer])) or arguments.dry_run:
        return status
    summary = json.loads(path.read_bytes())
    if arguments.markdown:
        _write(arguments.markdown, format_markdown(summary))
    if arguments.json:
        head = {key: summary[key] for key in ("scorer_id", "primary", "status")}
        say_json(head | summary["comparison"] | {"cost_usd": summary["cost_usd"], "caveats": list_caveats(summary)})
    return find_exit_code(summary["comparison"])


def describe_check(command: ArgumentParser) -> None:
    command.add_argument("--scorer", action="append", help="a scorer's id; may be repeated (default: all)")
    command.add_argument("--markdown", type=Path, metavar="FILE", help="write a comment for a pull request")
    command.add_argument("--junit", type=Path, metavar="FILE", help="write the checks as JUnit XML")
    command.add_argument("--cores", default="8", help="how many jobs may run at once (default: 8)")


def check(arguments: Namespace) -> int:
    _clear(arguments.markdown, arguments.junit)
    config = load_config(_PROJECT, {"scorers": arguments.scorer} if arguments.scorer else {})
    scorers = choose_scorers(_PROJECT, config)
    builds = list_checked(_PROJECT, config, scorers)
    if status := launch("results_to_check", arguments, scorers, quietly=True):
        cause = _STOPS.get(status, "verdicts are missing, or a job failed")
        checks = [Check("rejudge", "the build", f"nothing was checked: {cause}. See the log.", status)]
    else:
        checks = read_checks(_PROJECT, [_PROJECT.results(*build) / "summary.json" for build in builds])
    say(format_checks(checks))
    for path, write in ((arguments.markdown, format_comment), (arguments.junit, format_junit)):
        if path:
            _write(path, write(checks))
    return choose_exit_code(checks)


def _write(path: Path, text: str) -> None:
    """In place, since it may be /dev/stdout, or a file that CI holds open."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def _clear(*paths: Path | None) -> None:
    """A command that fails must not leave the last run's finding for CI to post."""
    for path in filter(None, paths):
        if path.is_dir():
            raise InputError(f"{path}: it is a folder. Give the name of a file to write.")
        if path.is_file() and not path.is_relative_to("/dev"):
            path.write_bytes(b"")
