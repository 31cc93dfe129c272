"""The commands that start a project or a scorer. Neither overwrites a file."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from string import Template

from rejudge.display import say
from rejudge.errors import InputError
from rejudge.files import BUNDLE, write_atomically
from rejudge.inputs.dataset import load_items
from rejudge.inputs.project import Project
from rejudge.inputs.runs import load_runs

_STARTER = Path(__file__).parents[1] / "starter"
_EXAMPLE = ("datasets", "runs", "scorers", "judging-sets", "judge-verdicts")


def describe_init(command: ArgumentParser) -> None:
    command.add_argument("folder")
    command.add_argument("--empty", action="store_true", help="leave the example out")


def init(arguments: Namespace) -> None:
    folder = Path(arguments.folder)
    sources = {"Snakefile": _STARTER / "Snakefile", ".gitignore": _STARTER / "gitignore"}
    sources |= {
        name: BUNDLE / name for name in (".gitattributes", "config/config.yaml", "profiles/default/config.yaml")
    }
    for part in () if arguments.empty else _EXAMPLE:
        sources |= {
            str(path.relative_to(BUNDLE)): path for path in (BUNDLE / "data" / part).rglob("[!.]*.*") if path.is_file()
        }
    kept = []
    for name, source in sources.items():
        content = source.read_bytes()
        if name == "config/config.yaml" and arguments.empty:
            content = content.partition(b"\n# The example's")[0]
        if (folder / name).exists() or (folder / name).is_symlink():
            kept.append(name)
        else:
            write_atomically(folder / name, content)
    for part in _EXAMPLE[:3]:
        (folder / "data" / part).mkdir(parents=True, exist_ok=True)
    say(f"Wrote {len(sources) - len(kept):,} files in {folder}.")
    if kept:
        say(f"Kept {len(kept):,} that were there: {', '.join(name for name in kept if not name.startswith('data/'))}.")
    if ".gitignore" in kept:
        say("Make sure that .gitignore lists .rejudge/ and .snakemake/.")
    first = "rejudge import FILE --dataset-id NAME" if arguments.empty else "snakemake judged_runs --cores 8"
    say(f"Next: cd {shlex.quote(str(folder))} && {first}")


def describe_new_scorer(command: ArgumentParser) -> None:
    command.add_argument("--dataset-id", required=True)
    command.add_argument("--scorer", help="its id (default: DATASET-MODE)")
    command.add_argument("--mode", choices=("grade", "pick", "pairwise"), default="grade")


def new_scorer(arguments: Namespace) -> None:
    project, dataset_id, mode = Project(), arguments.dataset_id, arguments.mode
    load_items(project, dataset_id)
    scorer_id = arguments.scorer or f"{dataset_id}-{mode}"
    if (path := project.scorer(scorer_id)).exists():
        raise InputError(f"{path} exists already. Give another id with --scorer.")
    block = {"grade": 16, "pick": max(len(load_runs(project, dataset_id)), 16), "pairwise": 2}[mode]
    template = Template((_STARTER / "scorer.yaml").read_text("utf-8"))
    write_atomically(path, template.substitute(scorer_id=scorer_id, dataset_id=dataset_id, mode=mode, block=block))
    say(f"Wrote {path}, with fake judges that cost nothing. Describe your task in it.")
    say(f"Next: rejudge judge-score --scorer {scorer_id} --unvalidated")
