"""`rejudge import`"""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from rejudge.display import say
from rejudge.errors import InputError
from rejudge.importers.formats import read_file
from rejudge.importers.imported import Imported, Options
from rejudge.importers.table import ROLES
from rejudge.importers.writer import write_imported
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import load_scorer

_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".eval")


def describe_import_files(command: ArgumentParser) -> None:
    command.add_argument("files", nargs="+", metavar="FILE", help="files, or folders of them")
    command.add_argument("--dataset-id", required=True, help="a new or existing dataset")
    command.add_argument("--arm", help="the arm's name, for a file with one arm")
    command.add_argument("--model", help="the model behind the arms")
    command.add_argument("--family", help="its vendor")
    for role in ("id", "source", "output", "arm", "references", "group", "tags", "rater"):
        command.add_argument(f"--{role}-column", metavar="NAME")
    command.add_argument("--arm-columns", nargs="*", metavar="NAME", help="a column per arm; with no names, all others")
    command.add_argument("--rating-columns", nargs="+", default=(), metavar="NAME", help="columns of scores")
    command.add_argument("--labelled-by", choices=("people", "model", "construction"), help="who gave those scores")


def import_files(arguments: Namespace) -> None:
    project, dataset_id = Project(), arguments.dataset_id
    project.dataset(dataset_id)  # refuse a bad id before any file is read
    options = Options(
        arguments.arm and arguments.arm.strip(),
        {role: name for role in ROLES if (name := getattr(arguments, f"{role}_column"))},
        None if arguments.arm_columns is None else tuple(arguments.arm_columns),
        tuple(arguments.rating_columns),
    )
    if options.arm_columns is not None and (options.rating_columns or options.arm):
        raise InputError("--arm-columns does not go with --arm or --rating-columns. Use a table with a row per output.")
    imported, lines = Imported(), []
    for path in (path for given in arguments.files for path in _list_files(Path(given))):
        lines.append(f"read {path} ({read_file(path, options, imported)})")
    for arm in imported.outputs:
        imported.runs[arm] |= {key: value for key in ("model", "family") if (value := getattr(arguments, key))}
    if arguments.labelled_by:
        imported.description["labelled_by"] = arguments.labelled_by
    lines += [*filter(None, imported.notes), *write_imported(project, dataset_id, imported)]
    say("\n".join([*lines, "", *_advise(project, dataset_id, imported)]))


def _list_files(path: Path) -> list[Path]:
    return (
        sorted(inner for inner in path.glob("[!.]*") if inner.suffix.lower() in _SUFFIXES) if path.is_dir() else [path]
    )


def _advise(project: Project, dataset_id: str, imported: Imported) -> list[str]:
    if imported.labels.ratings or imported.labels.preferences:
        return [
            f"Next: give a scorer `validation: {{dataset_id: {dataset_id}}}`, then run `rejudge calibrate --write`."
        ]
    for scorer_id in project.scorer_ids():
        with suppress(InputError):
            if load_scorer(project, scorer_id).dataset_id == dataset_id:
                return [
                    "Next: `snakemake -n` shows what judging this costs, and `snakemake judged_runs --cores 8` does it."
                ]
    return [f"Next: rejudge new-scorer --dataset-id {dataset_id}"]
