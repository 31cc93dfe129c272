"""The commands that read derived runs. They label an unvalidated judge, and never apply the gate."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from rejudge.display import format_csv, format_interval, format_number, format_table, say, say_exactly, say_json
from rejudge.errors import InputError
from rejudge.inputs.documents import Document
from rejudge.inputs.project import Project
from rejudge.inputs.runs import match_arms
from rejudge.inputs.tables import read_json
from rejudge.results.comparisons import compare_arms
from rejudge.results.leaderboard import format_ranking, format_status, list_caveats, list_robustness_columns
from rejudge.results.ranking import rank_arms
from rejudge.results.records import to_json
from rejudge.results.robustness import measure_robustness
from rejudge.score.derived import read_runs
from rejudge.score.table import Scores
from rejudge.workflow.origin import find_results

_KINDS = ("tag", "judge", "dimension")  # of slice


def describe_reading(command: ArgumentParser, narrows: bool = True) -> None:
    command.add_argument("--scorer", help="a scorer's id (default: the folder in EVAL_RUNS_DIR)")
    command.add_argument("--reference-id", help="read the runs that were rescored against these references")
    for kind in ("judge", "dimension", "tag") if narrows else ():
        command.add_argument(f"--{kind}", help=f"use this {kind} only")
    form = command.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--csv", action="store_true", help="print CSV")


def find_folder(arguments: Namespace) -> Path:
    project = Project()
    if not arguments.scorer and (folder := os.environ.get("EVAL_RUNS_DIR")):
        return Path(folder)
    if not arguments.scorer and len(project.scorer_ids()) != 1:
        raise InputError(
            f"Give --scorer (one of: {', '.join(project.scorer_ids()) or 'none yet'}), or set EVAL_RUNS_DIR."
        )
    return find_results(project, arguments.scorer or project.scorer_ids()[0], arguments.reference_id)


def read_summary(folder: Path) -> Document:
    summary = read_json(folder / "summary.json") if (folder / "summary.json").is_file() else {}
    return summary if isinstance(summary, dict) else {}


def _read(arguments: Namespace) -> tuple[Scores, Document, Document]:
    """The scores asked for, the summary beside them, and what heads any output."""
    folder = find_folder(arguments)
    scores, summary = read_runs(folder), read_summary(folder)
    only = {kind: getattr(arguments, kind) for kind in _KINDS if getattr(arguments, kind)}
    if {"judge", "dimension"} <= {*only, getattr(arguments, "by", None)}:
        raise InputError("Derived runs hold scores by judge and by dimension, not by both. Choose one.")
    for kind, name in only.items():
        scores = scores.narrow(kind, name)
    head = {"scorer_id": summary.get("scorer_id", folder.name), "primary": scores.primary, "status": scores.status}
    return scores, summary, head | only | {"caveats": list_caveats(summary)}


def _format_title(head: Document) -> str:
    only = "".join(f", {kind} {head[kind]}" for kind in _KINDS if kind in head)
    return f"{head['scorer_id']}{only} ({format_status(head['status'])})"


def describe_leaderboard(command: ArgumentParser) -> None:
    describe_reading(command)
    command.add_argument("--by", choices=("judge", "dimension", "tag"), help="a ranking for each")
    command.add_argument(
        "--robustness", action="store_true", help="add length-controlled and leave-one-judge-out columns"
    )


def leaderboard(arguments: Namespace) -> None:
    scores, summary, head = _read(arguments)
    if arguments.by and not scores.list_parts(arguments.by):
        raise InputError(f"These results have no {arguments.by}s. Leave out --by.")
    parts = (
        [({arguments.by: name}, scores.narrow(arguments.by, name)) for name in scores.list_parts(arguments.by)]
        if arguments.by
        else [({}, scores)]
    )
    boards: list[Document] = [
        part | _rank(table, summary, (head | part).keys().isdisjoint(_KINDS), arguments.robustness, len(parts))
        for part, table in parts
    ]
    if arguments.json:
        say_json(head | ({"rankings": boards} if arguments.by else boards[0]))
    elif arguments.csv:
        rows = [_flatten(head | board, arm) for board in boards for arm in board["arms"]]
        say_exactly(format_csv(list(rows[0]), [list(row.values()) for row in rows]))
    else:
        for board in boards:
            more = list_robustness_columns(board["robustness"]) if arguments.robustness else None
            say(f"{_format_title(head | board)}\n{format_ranking(board['arms'], scores.primary, more)}\n")
        say("\n".join(["All rank ranges hold together with 95% confidence.", *head["caveats"]]))


def _rank(scores: Scores, summary: Document, is_whole: bool, robustness: bool, boards: int) -> Document:
    """Strengths and audits need more than the runs hold, so the whole ranking is the summary's."""
    known = summary.get("arms", {})
    if is_whole and sorted(known) == list(scores.arms):
        arms = known
    else:
        arms = rank_arms(scores, boards)  # the boards share one chance in twenty of a false finding
        for arm, found in arms.items():
            kept = set(known.get(arm, {}).get("flags", ())) - {"depends_on_missing"}
            found["flags"] = sorted(kept | set(found["flags"]))
    return {"arms": arms} | ({"robustness": to_json(measure_robustness(scores))} if robustness else {})


def _flatten(board: Document, arm: str) -> Document:
    found = board["arms"][arm]
    row = {kind: board[kind] for kind in _KINDS if kind in board} | {"arm": arm}
    row |= _spread("", found, "mean") | {"n": found["n"], "rank_best": found["rank"][0], "rank_worst": found["rank"][1]}
    for key, inner in (("strength", "value"), ("corrected", "mean")):
        if any(key in other for other in board["arms"].values()):
            row |= _spread(f"{key}_", found.get(key, {}), inner)
    if robustness := board.get("robustness"):
        row |= _spread("length_controlled_", robustness["length"]["arms"][arm], "mean")
        row |= {f"without_{judge}": arms[arm]["mean"] for judge, arms in robustness["without_judge"].items()}
    return row | {"flags": " ".join(found["flags"]), "status": board["status"]}


def _spread(prefix: str, found: Document, key: str) -> Document:
    low, high = found.get("ci", (None, None))
    return {f"{prefix}{key}": found.get(key), f"{prefix}ci_low": low, f"{prefix}ci_high": high}


def describe_pair_test(command: ArgumentParser) -> None:
    describe_reading(command)
    command.add_argument("arm", help="the arm's name")
    command.add_argument("against", nargs=1, help="the other arm")


def pair_test(arguments: Namespace) -> None:
    scores, _, head = _read(arguments)
    (test,) = compare_arms(scores, arguments.arm, arguments.against)
    del test["p_holm"]
    _show_tests(arguments, head, [test], head | test)


def describe_family_test(command: ArgumentParser) -> None:
    describe_reading(command)
    command.add_argument("arm", help="the arm's name")
    command.add_argument("--against", nargs="+", required=True, metavar="ARM", help="arms or globs")


def family_test(arguments: Namespace) -> None:
    scores, _, head = _read(arguments)
    others = [arm for arm in scores.arms if arm != arguments.arm]
    family = [arm for pattern in arguments.against for arm in match_arms(others, pattern) or [pattern]]
    tests = compare_arms(scores, arguments.arm, family)
    _show_tests(arguments, head, tests, head | {"tests": tests})


def _name_finding(test: Document) -> str:
    if test["separated"]:
        return "better" if test["difference"] > 0 else "worse"
    return "depends on missing scores" if test["depends_on_missing"] else "not separated"


def _show_tests(arguments: Namespace, head: Document, tests: Sequence[Document], document: Document) -> None:
    if arguments.json:
        return say_json(document)
    if arguments.csv:
        rows = [{k: v for k, v in (test | _spread("", test, "difference")).items() if k != "ci"} for test in tests]
        return say_exactly(format_csv([*rows[0], "status"], [[*row.values(), head["status"]] for row in rows]))
    p_values = [key for key in ("p", "p_holm") if key in tests[0]]
    table = format_table(
        (f"{arguments.arm} minus", "difference", "95% interval", "n", *p_values, "detectable", "finding"),
        [
            [
                test["against"],
                format_number(test["difference"]),
                format_interval(test["ci"]),
                f"{test['n']:,}" + (f" in {test['groups']:,} groups" if test["groups"] < test["n"] else ""),
                *(f"{test[key]:.2g}" for key in p_values),
                format_number(test["detectable"]),
                _name_finding(test),
            ]
            for test in tests
        ],
        "lrrr" + "r" * len(p_values) + "rl",
    )
    legend = "`detectable` is the smallest true gap that one test on this many items would find 80% of the time."
    say("\n".join([_format_title(head), table, legend, *head["caveats"]]))
