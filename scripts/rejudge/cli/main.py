"""The list of commands. A command's module is imported only when it is chosen."""

import argparse
import os
import sys
from collections.abc import Collection, Sequence
from importlib import import_module

from rejudge.display import tell
from rejudge.errors import RejudgeError
from rejudge.garbage import collect_garbage_rarely

# A command is a function `NAME(arguments)` in a module of this folder, beside `describe_NAME(parser)`.
COMMANDS = {
    "init": ("starting.init", "make a project; no file is ever overwritten"),
    "import": ("importing.import_files", "turn files into a dataset, runs and labels"),
    "new-scorer": ("starting.new_scorer", "write a commented starter scorer for a dataset"),
    "validate": ("validating.validate", "check the whole project at no cost, and list every problem"),
    "doctor": ("doctor.doctor", "check each judge's key, address, model and price with a tiny call"),
    "calibrate": ("calibrating.calibrate", "measure judges against people"),
    "judge-score": ("launching.judge_score", "build the judged runs"),
    "rescore": ("launching.rescore", "build the runs of code scorers"),
    "compare": ("deciding.compare", "decide whether one arm, or run, may replace another"),
    "best": ("choosing.best", "find the best arm, and stop judging those that it has beaten"),
    "check": ("deciding.check", "hold the comparisons and thresholds, with an exit code for CI; buys nothing"),
    "history": ("history.history", "show an arm's runs, each against the one before; buys nothing"),
    "leaderboard": ("reading.leaderboard", "show the ranking"),
    "pair-test": ("reading.pair_test", "test whether two arms differ"),
    "family-test": ("reading.family_test", "test one arm against several, with Holm's correction"),
    "inspect": ("inspecting.inspect", "show one item down to its prompts and raw replies"),
    "explain": ("explaining.explain", "sort the judges' reasons for an arm's low scores into kinds of failure"),
    "audit": ("auditing.audit", "draw a blind sample for people to rate, or export their ratings"),
    "pack": ("packing.pack", "fold loose verdicts into a few files that git carries well"),
}


def build_parser(described: Collection[str] = COMMANDS) -> argparse.ArgumentParser:
    """Only the commands in `described` get their arguments."""
    parser = argparse.ArgumentParser(prog="rejudge", description="Re-measure frozen model outputs with LLM judges.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (place, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in described:
            file, function = place.split(".")
            module = import_module(f"rejudge.cli.{file}")
            getattr(module, f"describe_{function}")(command)
            command.set_defaults(function=getattr(module, function))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads cost more to start than they save here
    collect_garbage_rarely()
    try:
        arguments = build_parser(argv[:1]).parse_args(argv)
        return int(arguments.function(arguments) or 0)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (RejudgeError, OSError) as error:
        tell(f"rejudge: {error}")
        return int(getattr(error, "exit_code", 1))
    except KeyboardInterrupt:
        return 130
