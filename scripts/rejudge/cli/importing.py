"""`rejudge import`"""

import gc
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from rejudge.display import say
from rejudge.errors import InputError
from rejudge.importers.account import describe_import
from rejudge.importers.columns import ROLES
from rejudge.importers.formats import list_files, read_file
from rejudge.importers.imported import Imported, Options
from rejudge.importers.stripping import strip_outputs
from rejudge.importers.writer import write_imported
from rejudge.inputs.dataset import load_items
from rejudge.inputs.project import Project
from rejudge.inputs.tables import Row, find_table
from rejudge.plan.scorers import load_scorer

_ROLE_HELP = {
    "id": "the item's id",
    "source": "what the outputs respond to",
    "output": "the arm's answer",
    "messages": "a whole conversation",
    "arm": "the system that wrote the output",
    "sample": "which of several tries the output is",
    "references": "the gold answers",
    "criteria": "the item's own criteria, for a checklist",
    "group": "the group with which the item is resampled",
    "tags": "words to filter results by",
    "rater": "who gave the row's ratings",
}


def describe_import_files(command: ArgumentParser) -> None:
    add = command.add_argument
    add("files", nargs="+", metavar="FILE", help="files, or folders of them")
    add("--dataset-id", required=True, help="a new or existing dataset")
    add("--arm", help="the arm's name, for a file with one arm")
    add("--model", help="the model behind the arms")
    add("--family", help="its vendor")
    add("--strip-thinking", action="store_true", help="take thinking blocks out of the outputs")
    add("--repeats", action="store_true", help="rows that repeat an item and an arm are separate tries")
    add("--system-apart", action="store_true", help="keep a chat's system prompt as a field, out of the source")
    add("--items-only", action="store_true", help="the files hold questions and no outputs")
    add("--replace", action="store_true", help="where stored items or runs differ from the files, take the files'")
    add = command.add_argument_group("columns", "NAME is a column, or a dotted path into nested objects").add_argument
    for role in ROLES:
        add(f"--{role}-column", metavar="NAME", help=_ROLE_HELP[role])
    add("--arm-columns", nargs="*", metavar="NAME", help="a column per arm; with no names, all others")
    add("--fields", nargs="+", default=(), metavar="FIELD=NAME", help="keep a column or path under this name")
    add("--rows-key", metavar="KEY", help="the key of a JSON object that holds the rows")
    add("--sheet", help="the sheet of an .xlsx file")
    add = command.add_argument_group("labels").add_argument
    add("--rating-columns", nargs="+", default=(), metavar="NAME", help="columns of scores")
    add(
        "--label-map", nargs="+", default=(), metavar="WORD=SCORE", help="scores for words, beside yes/no and pass/fail"
    )
    add("--labelled-by", choices=("people", "model", "construction"), help="who gave those scores")


def import_files(arguments: Namespace) -> None:
    gc.disable()  # all that is read is kept to the end, so searching it for cycles would only take time
    try:
        _import_files(Project(), arguments)
    finally:
        gc.enable()


def _import_files(project: Project, arguments: Namespace) -> None:
    dataset_id = arguments.dataset_id
    folder = project.dataset(dataset_id)
    stored = load_items(project, dataset_id) if find_table(folder, "items") else []
    imported, lines = Imported(_read_options(arguments), {item.item_id: item for item in stored}), []
    for path in [path for given in arguments.files for path in list_files(Path(given), imported)]:
        lines.append(f"read {path} ({read_file(path, imported)})")
    if not lines:
        raise InputError(f"{', '.join(arguments.files)}: there is no file to import there. Name the files.")
    for arm in imported.outputs:
        imported.runs[arm] |= {key: value for key in ("model", "family") if (value := getattr(arguments, key))}
    if arguments.labelled_by:
        imported.description["labelled_by"] = arguments.labelled_by
    if arguments.strip_thinking:
        strip_outputs(imported)
    lines += describe_import(folder, imported, write_imported(project, dataset_id, imported))
    say("\n".join([*lines, "", _advise(project, dataset_id, imported)]))


def _read_options(arguments: Namespace) -> Options:
    if arguments.arm_columns is not None and (arguments.rating_columns or arguments.arm):
        raise InputError("--arm-columns does not go with --arm or --rating-columns. Use a table with a row per output.")
    if arguments.repeats and arguments.rater_column:
        raise InputError("With --repeats, each rater's row would be a try. Give --sample-column in its place.")
    words = _read_pairs("--label-map", arguments.label_map, "good=1")
    scores = {word.casefold(): Row(Path("--label-map"), word, words).number(word) for word in words}
    return Options(
        arm=arguments.arm and arguments.arm.strip(),
        columns={role: name for role in ROLES if (name := getattr(arguments, f"{role}_column"))},
        arm_columns=None if arguments.arm_columns is None else tuple(arguments.arm_columns),
        rating_columns=tuple(arguments.rating_columns),
        label_words=scores,
        fields=_read_pairs("--fields", arguments.fields, "contexts=metadata.passages"),
        rows_key=arguments.rows_key,
        sheet=arguments.sheet,
        items_only=arguments.items_only,
        repeats=arguments.repeats,
        system_apart=arguments.system_apart,
        replace=arguments.replace,
    )


def _read_pairs(flag: str, entries: list[str], example: str) -> dict[str, str]:
    """`a=1 b=2`, or `a=1,b=2`."""
    pairs = {}
    for entry in (part for given in entries for part in (given.split(",") if given.count("=") > 1 else [given])):
        key, sign, value = entry.partition("=")
        if not sign or not key.strip():
            raise InputError(f"{flag}: {entry!r} is not a pair. Write it as in `{flag} {example}`.")
        pairs[key.strip()] = value.strip()
    return pairs


def _advise(project: Project, dataset_id: str, imported: Imported) -> str:
    is_scored = False
    with suppress(InputError):  # the import is done, and a broken scorer is reported where it is used
        is_scored = any(load_scorer(project, name).dataset_id == dataset_id for name in project.scorer_ids())
    start = f"rejudge new-scorer --dataset-id {dataset_id}"
    if imported.ratings or imported.preferences:
        first = "" if is_scored else f"`{start}` if you have no scorer yet; "
        return (
            f"Next: {first}give a scorer `validation: {{dataset_id: {dataset_id}}}`, then `rejudge calibrate --write`."
        )
    if is_scored:
        return "Next: `snakemake -n` shows what judging this costs, and `snakemake judged_runs --cores 8` does it."
    return f"Next: {start}"
