"""The commands that launch the workflow."""

import io
import json
import signal
import subprocess
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from rejudge.display import say
from rejudge.errors import InputError
from rejudge.files import SNAKEFILE, write_atomically
from rejudge.inputs.config import load_config
from rejudge.inputs.documents import read_text, read_yaml
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import CodeScorer, JudgeScorer, Scorer, choose_scorers

_PROJECT = Project()


def judge_score(arguments: Namespace) -> int:
    return _launch("judged_runs", arguments, _choose(arguments, JudgeScorer))


def rescore(arguments: Namespace) -> int:
    return _launch("rescored_runs", arguments, _choose(arguments, CodeScorer))


def calibrate(arguments: Namespace) -> int:
    scorers = [scorer for scorer in _choose(arguments, Scorer) if scorer.validation or arguments.scorer]
    if not scorers:
        raise InputError(
            "No scorer has `validation: {dataset_id: ...}`. Add it, naming a dataset with labels by people."
        )
    for coded in [scorer for scorer in scorers if isinstance(scorer, CodeScorer)]:
        _calibrate_code(coded)
    judged = [scorer for scorer in scorers if isinstance(scorer, JudgeScorer)]
    if judged and ((status := _launch("validation_runs", arguments, judged)) or arguments.dry_run):
        return status
    for scorer in judged:
        block = _PROJECT.calibrated(scorer.scorer_id) / "validation.yaml"
        if arguments.write:
            write_atomically(scorer.path, _put_validation(read_text(scorer.path), read_yaml(block)["validation"]))
            say(f"\nWrote the runs into {scorer.path}. Commit it with data/validations and data/judge-verdicts.")
        else:
            say(f"\nFor {scorer.path} (--write puts it there):\n\n{read_text(block)}")
    return 0


def _calibrate_code(scorer: CodeScorer) -> None:
    from rejudge.gate.runs import load_labels_for_code, measure_code
    from rejudge.results.leaderboard import format_agreement

    found = measure_code(scorer, load_labels_for_code(_PROJECT, scorer, scorer.reference_id))
    say(f"{scorer.scorer_id} on {found['dataset_id']}: {format_agreement(found)}")


def _put_validation(text: str, block: dict[str, Any]) -> str:
    """Edit the scorer's `validation`, and leave its comments and layout as they are."""
    from ruamel.yaml import YAML
    from ruamel.yaml.util import load_yaml_guess_indent

    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    _, indent, offset = load_yaml_guess_indent(text)
    yaml.indent(mapping=2, sequence=(offset or 0) + 2 if indent else 2, offset=offset or 0)
    scorer = yaml.load(text)
    validation = scorer["validation"]
    for place, key in enumerate(("mode", "metric", "runs")):
        if validation.get(key) is None:  # at the top: a comment that follows the block hangs on its last key
            validation.insert(place, key, {} if key == "runs" else block[key])
    for name in [name for name in validation["runs"] if name not in block["runs"]]:
        del validation["runs"][name]
    for name, run in block["runs"].items():
        validation["runs"].setdefault(name, {}).update(run_id=run["run_id"], value=float(run["value"]))
    yaml.dump(scorer, written := io.StringIO())
    return written.getvalue()


def _choose(arguments: Namespace, kind: type[Scorer]) -> list[Scorer]:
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


def _launch(target: str, arguments: Namespace, scorers: Sequence[Scorer]) -> int:
    given = vars(arguments)
    settings: dict[str, object] = {"scorers": [scorer.scorer_id for scorer in scorers]}
    # Inside a list, Snakemake leaves a value as text.
    settings |= {key: [given[key]] for key in ("match", "reference_id") if given.get(key)}
    settings |= {
        key: given[key]
        for key in ("arms", "no_calls", "retry_unparsed", "unvalidated", "batch", "max_cost_usd")
        if given.get(key)
    }
    settings |= {"batch": True, "batch_wait": False} if given.get("no_wait") else {}
    command = [sys.executable, "-P", "-m", "snakemake", target, "--snakefile", SNAKEFILE, "--cores", arguments.cores]
    command += [
        "--quiet",
        "all",
        "rules",
        "progress",
        "host",
        *(["--dry-run"] if arguments.dry_run else []),
        "--config",
    ]
    command += [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]
    with subprocess.Popen(command) as process:
        # Ctrl-C reaches the workflow too, which stores what is in flight before it ends.
        previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            return process.wait()
        finally:
            signal.signal(signal.SIGINT, previous)
