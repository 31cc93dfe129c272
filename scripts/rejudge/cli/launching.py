"""The commands that launch the workflow."""

import json
import signal
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from rejudge.errors import InputError
from rejudge.files import SNAKEFILE
from rejudge.inputs.config import load_config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import CodeScorer, JudgeScorer, Scorer
from rejudge.plan.scorers import choose_scorers, load_scorer

_PROJECT = Project()


def describe_build(command: ArgumentParser, buys: bool, arms: bool = True, gate: bool = False) -> None:
    command.add_argument("--scorer", action="append", help="a scorer's id; may be repeated (default: all)")
    command.add_argument("--dataset-id", help="only the scorers of this dataset")
    if arms:
        describe_arms(command)
    describe_buying(command, gate) if buys else _describe_running(command)


def describe_arms(command: ArgumentParser) -> None:
    command.add_argument("--match", help="a glob that arms must match")
    command.add_argument("--arms", nargs="+", help="the arms to use")


def _describe_running(command: ArgumentParser) -> None:
    command.add_argument("-n", "--dry-run", action="store_true", help="show what would be done and what it would cost")
    command.add_argument("--cores", default="8", help="how many jobs may run at once (default: 8)")


def describe_buying(command: ArgumentParser, gate: bool) -> None:
    _describe_running(command)
    command.add_argument("--no-calls", action="store_true", help="use stored verdicts only")
    command.add_argument("--retry-unparsed", action="store_true", help="ask again where no stored reply parses")
    command.add_argument("--max-cost-usd", metavar="USD", help="the most that this invocation may spend")
    command.add_argument("--batch", action="store_true", help="buy through Batch APIs, at half price")
    command.add_argument("--no-wait", action="store_true", help="submit batches and leave; run again to collect")
    if gate:
        command.add_argument("--unvalidated", action="store_true", help="run judges that the gate refuses, labelled so")


def describe_judge_score(command: ArgumentParser) -> None:
    describe_build(command, buys=True, gate=True)


def judge_score(arguments: Namespace) -> int:
    return launch("judged_runs", arguments, choose_for_command(arguments, JudgeScorer))


def describe_rescore(command: ArgumentParser) -> None:
    describe_build(command, buys=False)
    command.add_argument("--reference-id", help="score against these alternative references")


def rescore(arguments: Namespace) -> int:
    return launch("rescored_runs", arguments, choose_for_command(arguments, CodeScorer))


def choose_for_command(arguments: Namespace, kind: type[Scorer]) -> list[Scorer]:
    scorers = choose_scorers(_PROJECT, load_config(_PROJECT, {"scorers": arguments.scorer} if arguments.scorer else {}))
    chosen = [s for s in scorers if isinstance(s, kind) and arguments.dataset_id in (None, s.dataset_id)]
    if not chosen or (arguments.scorer and len(chosen) < len(scorers)):
        found = "; ".join(
            f"{s.scorer_id} ({'judge' if isinstance(s, JudgeScorer) else 'code'}, {s.dataset_id})" for s in scorers
        )
        raise InputError(
            f"No scorer fits this command. There are: {found or 'none; see `rejudge new-scorer`'}. "
            "`judge-score` runs judge scorers, and `rescore` code scorers."
        )
    return chosen


def choose_one_scorer(scorer_id: str | None) -> Scorer:
    if not scorer_id and len(known := _PROJECT.scorer_ids()) != 1:
        raise InputError(f"Give --scorer (one of: {', '.join(known) or 'none yet; see `rejudge new-scorer`'}).")
    return load_scorer(_PROJECT, scorer_id or known[0])


def list_settings(arguments: Namespace) -> dict[str, object]:
    """The config keys that a command's flags stand for."""
    given = vars(arguments)
    # Inside a list, Snakemake leaves a value as text.
    settings: dict[str, object] = {key: [given[key]] for key in ("match", "reference_id") if given.get(key)}
    settings |= {
        key: given[key]
        for key in ("arms", "no_calls", "retry_unparsed", "unvalidated", "batch", "max_cost_usd", "tune")
        if given.get(key)
    }
    return settings | ({"batch": True, "batch_wait": False} if given.get("no_wait") else {})


def launch(target: str, arguments: Namespace, scorers: Sequence[Scorer], *, quietly: bool = False) -> int:
    """`quietly`, or under --json, the workflow's results go to stderr."""
    given = vars(arguments)
    settings = {"scorers": [scorer.scorer_id for scorer in scorers]} | list_settings(arguments)
    command = [sys.executable, "-P", "-m", "snakemake", target, "--snakefile", SNAKEFILE, "--cores", arguments.cores]
    command += [
        "--quiet",
        "all",
        "rules",
        "progress",
        "host",
        *(["--dry-run"] if given.get("dry_run") else []),
        "--config",
    ]
    command += [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]
    with subprocess.Popen(command, stdout=2 if quietly or given.get("json") else None) as process:
        # Ctrl-C reaches the workflow too, which stores what is in flight before it ends.
        previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            return process.wait()
        finally:
            signal.signal(signal.SIGINT, previous)
