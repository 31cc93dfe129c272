"""The commands and their arguments. A command's code is imported only when it runs."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from rejudge.display import tell
from rejudge.errors import RejudgeError

_COLUMN_ROLES = ("id", "source", "output", "arm", "references", "group", "tags", "rater")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rejudge", description="Re-measure frozen model outputs with LLM judges.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(name: str, function: str, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(function=function)
        return command

    init = add("init", "starting.init", "make a project; no file is ever overwritten")
    init.add_argument("folder")
    init.add_argument("--empty", action="store_true", help="leave the example out")
    _describe_import(add("import", "importing.import_files", "turn files into a dataset, runs and labels"))
    scorer = add("new-scorer", "starting.new_scorer", "write a commented starter scorer for a dataset")
    scorer.add_argument("--dataset-id", required=True)
    scorer.add_argument("--scorer", help="its id (default: DATASET-MODE)")
    scorer.add_argument("--mode", choices=("grade", "pick", "pairwise"), default="grade")
    add("validate", "validating.validate", "check the whole project at no cost, and list every problem")

    judge = _describe_build(add("judge-score", "launching.judge_score", "build the judged runs"), buys=True)
    judge.add_argument("--unvalidated", action="store_true", help="run judges that the gate refuses, labelled as such")
    calibrate = _describe_build(
        add("calibrate", "launching.calibrate", "measure judges against people"), buys=True, arms=False
    )
    calibrate.add_argument("--write", action="store_true", help="put the runs into the scorer, keeping its comments")
    rescore = _describe_build(add("rescore", "launching.rescore", "build the runs of code scorers"), buys=False)
    rescore.add_argument("--reference-id", help="score against these alternative references")

    board = _describe_reading(add("leaderboard", "reading.leaderboard", "show the ranking"))
    board.add_argument("--by", choices=("judge", "dimension", "tag"), help="a ranking for each")
    board.add_argument(
        "--robustness", action="store_true", help="add length-controlled and leave-one-judge-out columns"
    )
    pair = _describe_reading(add("pair-test", "reading.pair_test", "test whether two arms differ"))
    pair.add_argument("arm")
    pair.add_argument("against", nargs=1)
    family = _describe_reading(
        add("family-test", "reading.family_test", "test one arm against several, with Holm's correction")
    )
    family.add_argument("arm")
    family.add_argument("--against", nargs="+", required=True, metavar="ARM", help="arms or globs")
    inspect = _describe_reading(
        add("inspect", "inspecting.inspect", "show one item down to its prompts and raw replies"), narrows=False
    )
    inspect.add_argument("item", help="the item's id")
    inspect.add_argument("--arm", help="only the calls that show this arm")

    audit = add("audit", "auditing.audit", "draw a blind sample for people to rate, or export their ratings")
    audit.add_argument("--scorer", required=True)
    what = audit.add_mutually_exclusive_group(required=True)
    what.add_argument("--items", type=int, metavar="N", help="draw N items; a larger N extends the sample")
    what.add_argument("--export", metavar="DATASET_ID", help="write the ratings as a labelled dataset")
    audit.add_argument("--arms", nargs="+", help="rate only what these arms need")
    audit.add_argument(
        "--labelled-by", choices=("people", "model", "construction"), default="people", help="for --export"
    )
    return parser


def _describe_import(command: argparse.ArgumentParser) -> None:
    command.add_argument("files", nargs="+", metavar="FILE", help="files, or folders of them")
    command.add_argument("--dataset-id", required=True, help="a new or existing dataset")
    command.add_argument("--arm", help="the arm's name, for a file with one arm")
    command.add_argument("--model", help="the model behind the arms")
    command.add_argument("--family", help="its vendor")
    for role in _COLUMN_ROLES:
        command.add_argument(f"--{role}-column", metavar="NAME")
    command.add_argument("--arm-columns", nargs="*", metavar="NAME", help="a column per arm; with no names, all others")
    command.add_argument("--rating-columns", nargs="+", default=(), metavar="NAME", help="columns of scores")
    command.add_argument("--labelled-by", choices=("people", "model", "construction"), help="who gave those scores")


def _describe_build(command: argparse.ArgumentParser, buys: bool, arms: bool = True) -> argparse.ArgumentParser:
    command.add_argument("--scorer", action="append", help="a scorer's id; may be repeated (default: all)")
    command.add_argument("--dataset-id", help="only the scorers of this dataset")
    if arms:
        command.add_argument("--match", help="a glob that arms must match")
        command.add_argument("--arms", nargs="+", help="the arms to use")
    command.add_argument("-n", "--dry-run", action="store_true", help="show what would be done and what it would cost")
    command.add_argument("--cores", default="8")
    if buys:
        command.add_argument("--no-calls", action="store_true", help="use stored verdicts only")
        command.add_argument("--retry-unparsed", action="store_true", help="ask again where no stored reply parses")
        command.add_argument("--max-cost-usd", metavar="USD", help="the most that this invocation may spend")
        command.add_argument("--batch", action="store_true", help="buy through Batch APIs, at half price")
        command.add_argument("--no-wait", action="store_true", help="submit batches and leave; run again to collect")
    return command


def _describe_reading(command: argparse.ArgumentParser, narrows: bool = True) -> argparse.ArgumentParser:
    command.add_argument("--scorer", help="a scorer's id (default: the folder in EVAL_RUNS_DIR)")
    command.add_argument("--reference-id", help="read the runs that were rescored against these references")
    for kind in ("judge", "dimension", "tag") if narrows else ():
        command.add_argument(f"--{kind}", help=f"use this {kind} only")
    form = command.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true")
    form.add_argument("--csv", action="store_true")
    return command


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    module, function = arguments.function.split(".")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads cost more to start than they save here
    try:
        return int(getattr(import_module(f"rejudge.cli.{module}"), function)(arguments) or 0)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (RejudgeError, OSError) as error:
        tell(f"rejudge: {error}")
        return int(getattr(error, "exit_code", 1))
    except KeyboardInterrupt:
        return 130
