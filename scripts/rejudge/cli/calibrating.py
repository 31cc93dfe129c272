"""`rejudge calibrate`"""

import io
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from rejudge.cli.launching import choose_for_command, describe_build, launch
from rejudge.display import say, say_json
from rejudge.errors import InputError, name_some
from rejudge.files import write_atomically
from rejudge.inputs.documents import read_text, read_yaml
from rejudge.inputs.project import Project
from rejudge.inputs.rated_texts import record_rated_texts
from rejudge.inputs.runs import load_runs
from rejudge.inputs.scorer import CodeScorer, JudgeScorer, Scorer
from rejudge.inputs.tables import read_json
from rejudge.plan.sheets.validation import reserve_for_validation
from rejudge.plan.validation import choose_calibrated

_PROJECT = Project()


def describe_calibrate(command: ArgumentParser) -> None:
    describe_build(command, buys=True, arms=False)
    command.add_argument("--write", action="store_true", help="put the runs into the scorer, keeping its comments")
    command.add_argument("--tune", action="store_true", help="use the labels that `validation.holdout` does not keep")
    command.add_argument("--json", action="store_true", help="print the results of one scorer as JSON")
    command.add_argument(
        "--rated",
        nargs="+",
        default=[],
        metavar="RUN_ID",
        help="state that the labels are for these runs' present texts",
    )


def calibrate(arguments: Namespace) -> int:
    scorers = _choose_scorers(arguments)
    judged = [scorer for scorer in scorers if isinstance(scorer, JudgeScorer)]
    if not arguments.dry_run:
        _record_texts(scorers, arguments.rated)
        for scorer in judged:
            reserve_for_validation(_PROJECT, scorer)
    for coded in [scorer for scorer in scorers if isinstance(scorer, CodeScorer)]:
        _calibrate_code(coded, arguments.json)
    if judged and ((status := launch("validation_runs", arguments, judged)) or arguments.dry_run):
        return status
    for scorer in judged:
        _conclude(scorer, arguments)
    return 0


def _choose_scorers(arguments: Namespace) -> Sequence[Scorer]:
    if arguments.tune and arguments.write:
        raise InputError("--tune measures on labels that the gate does not read. Leave out --tune, or --write.")
    scorers = choose_calibrated(choose_for_command(arguments, Scorer), are_named=bool(arguments.scorer))
    if not scorers:
        raise InputError("No scorer has judges or a `validation`. To measure a code scorer, give --scorer.")
    if arguments.json and len(scorers) > 1:
        raise InputError(f"--json is for one scorer. Give --scorer: {name_some(s.scorer_id for s in scorers)}.")
    return scorers


def _conclude(scorer: JudgeScorer, arguments: Namespace) -> None:
    folder, name = _PROJECT.calibrated(scorer.scorer_id), scorer.scorer_id
    summary, block = read_json(folder / "summary.json"), folder / "validation.yaml"
    if arguments.tune:
        step = f"Reword and tune again or, when it is good, run `rejudge calibrate --scorer {name} --write`."
    elif arguments.write:
        write_atomically(scorer.path, _put_validation(read_text(scorer.path), read_yaml(block)["validation"]))
        step = f"Wrote the runs into {scorer.path}. Commit it with the rest of data/."
        if all(summary["judges"][judge.name]["passes"] for judge in scorer.judges):
            step += f"\nNext: `rejudge judge-score --scorer {name}`."
    else:
        step = f"For {scorer.path} (--write puts it there):\n\n{read_text(block)}"
    if arguments.json:
        say_json(summary | {"page": str(folder / "calibration.html")})
    else:
        say(f"\n{step}")


def _record_texts(scorers: Sequence[Scorer], run_ids: Sequence[str]) -> None:
    datasets = sorted({(scorer.validation or scorer).dataset_id for scorer in scorers})
    known = [run.run_id for dataset_id in datasets for runs in load_runs(_PROJECT, dataset_id).values() for run in runs]
    if unknown := [run_id for run_id in run_ids if run_id not in known]:
        raise InputError(f"--rated: there is no run {name_some(unknown)}. The runs are: {name_some(known, 40)}.")
    for dataset_id in datasets:
        record_rated_texts(_PROJECT, dataset_id, run_ids)


def _calibrate_code(scorer: CodeScorer, as_json: bool) -> None:
    from rejudge.gate.measuring import load_labels_for_code, measure_code
    from rejudge.results.leaderboard import format_agreement

    found = measure_code(scorer, load_labels_for_code(_PROJECT, scorer, scorer.reference_id))
    if as_json:
        say_json(found)
    else:
        say(f"{scorer.scorer_id} on {found['dataset_id']}: {format_agreement(found)}")


def _put_validation(text: str, block: dict[str, Any]) -> str:
    """Edit the scorer's `validation`, and leave its comments and layout as they are."""
    from ruamel.yaml import YAML
    from ruamel.yaml.comments import CommentedMap
    from ruamel.yaml.util import load_yaml_guess_indent

    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    _, indent, offset = load_yaml_guess_indent(text)
    yaml.indent(mapping=2, sequence=(offset or 0) + 2 if indent else 2, offset=offset or 0)
    scorer = yaml.load(text)
    if scorer.get("validation") is None:
        scorer["validation"] = CommentedMap(dataset_id=block["dataset_id"])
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
