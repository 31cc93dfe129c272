"""The commands that start a project or a scorer. Neither overwrites a file."""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any

import yaml

from rejudge.cli.proposing import STARTER, Proposal, Survey, load_ready_tasks, propose, survey_dataset
from rejudge.display import say
from rejudge.errors import InputError
from rejudge.files import BUNDLE, write_atomically
from rejudge.inputs.config import load_config
from rejudge.inputs.documents import Document
from rejudge.inputs.families import find_family
from rejudge.inputs.folders import is_present
from rejudge.inputs.project import Project
from rejudge.modes import MODES
from rejudge.plan.sheets.validation import FIRST_SHEET

_PACK = b"\n# Fold verdicts into a few large files after buying, so that git stays fast.\npack: true\n"
_FEW_CRITERIA = 10
_OWN_SERVERS = ("ollama", "vllm", "llamacpp")
_VALIDATING = ("people", "construction")  # whose labels can open the gate
_EXAMPLE = ("datasets", "runs", "scorers", "judging-sets", "judge-verdicts")


def describe_init(command: ArgumentParser) -> None:
    command.add_argument("folder", help="where the project goes; it is made if it does not exist")
    command.add_argument("--empty", action="store_true", help="leave the example out")


def init(arguments: Namespace) -> None:
    folder = Path(arguments.folder)
    sources = {"Snakefile": STARTER / "Snakefile", ".gitignore": STARTER / "gitignore"}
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
        if name == "config/config.yaml":
            content = (content.partition(b"\n# The example's")[0] if arguments.empty else content) + _PACK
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
    command.add_argument("--dataset-id", required=True, help="the dataset whose outputs it judges")
    command.add_argument("--scorer", help="its id (default: DATASET-MODE)")
    command.add_argument("--mode", choices=MODES, help="default: the one that fits the data")
    command.add_argument(
        "--task",
        choices=load_ready_tasks(),
        action="append",
        help="a ready task; repeat it to combine several (default: those that fit the data)",
    )
    command.add_argument(
        "--judge",
        metavar="PROVIDER:MODEL",
        action="append",
        help="a judge, such as openai:gpt-6-luna; repeat it for a panel (default: fake judges)",
    )


def new_scorer(arguments: Namespace) -> None:
    project = Project()
    judges = _choose_judges(project, arguments.judge or [])
    survey = survey_dataset(project, arguments.dataset_id)
    if (
        most := max(survey.criteria)
    ) > _FEW_CRITERIA:  # each has a reason, and a reply that is cut off is paid for in vain
        judges = [judge | {"max_tokens": 2048 + 100 * most} for judge in judges]
    proposal = propose(survey, arguments.task or [], arguments.mode)
    scorer_id = arguments.scorer or f"{survey.dataset_id}-{proposal.mode}"
    if is_present(path := project.scorer(scorer_id)):
        raise InputError(f"{path} exists already. Give another id with --scorer.")
    write_atomically(path, _write_scorer(scorer_id, survey, proposal, judges))
    say(f"Wrote {path}. {proposal.notes[0]}")
    for note in proposal.notes[1:]:
        say(note)
    if fakes := sum(judge["provider"] == "fake" for judge in judges):
        say("Fake judges cost nothing and cannot pass the gate. Put real ones of two families in their place.")
    if fakes == len(judges):
        say(f"Read its task, then try it: rejudge judge-score --scorer {scorer_id} --unvalidated")
    elif survey.labelled_by in _VALIDATING:
        say(f"Read its task, then measure the judges: rejudge calibrate --scorer {scorer_id} --write")
    else:
        say(f"Read its task, then have people rate: rejudge audit --scorer {scorer_id} --items {FIRST_SHEET}")


def _choose_judges(project: Project, named: Sequence[str]) -> list[Document]:
    """A panel needs two families, so fake judges stand in for those that were not named."""
    judges: list[Document] = []
    for written in dict.fromkeys(named):
        provider, _, model = written.partition(":")
        if not model.strip():
            raise InputError(f"--judge {written}: write the provider and the model, such as openai:gpt-6-luna.")
        load_config(project).provider(provider, f"--judge {written}")
        name = written if any(judge["name"] == model for judge in judges) else model
        judges.append({"name": name, "provider": provider, "model": model, "family": find_family(model)})
        if provider in _OWN_SERVERS:
            judges[-1]["price"] = {"input": 0, "output": 0}
    families = len({judge["family"] for judge in judges})
    fakes = (("first", "fake-a"), ("second", "fake-b"))[families:]
    return judges + [{"name": name, "provider": "fake", "model": model, "family": model} for name, model in fakes]


def _write_scorer(scorer_id: str, survey: Survey, proposal: Proposal, judges: Sequence[Document]) -> str:
    mode = MODES[proposal.mode]
    block = mode.suggest_block(survey.arms)
    protocol = [f"  outputs_per_call: {block}"] if block else []
    if mode.default_block > 1:
        protocol.append("  position_check_fraction: 0.1  # of the items are shown again in another order")
    protocol.append("  noise_check_fraction: 0.1  # of the items are asked twice")
    protocol += [f"  # {hint}" for hint in mode.protocol_hints]
    validation = f'validation:\n  dataset_id: "{survey.dataset_id}"'
    if survey.labelled_by == "construction":
        validation += "\n  accept: construction  # its labels come from running the task, not from people"
    elif survey.labelled_by not in _VALIDATING:
        validation = (
            "# Collect some with `rejudge audit`, or name a labelled dataset:\n# validation: {dataset_id: NAME}"
        )
    return Template((STARTER / "scorer.yaml").read_text("utf-8")).substitute(
        scorer_id=scorer_id,
        dataset_id=survey.dataset_id,
        mode=proposal.mode,
        modes=", ".join(MODES),
        judges="\n".join(f"  - {_dump(judge, default_flow_style=True, width=1000)}" for judge in judges),
        task=_dump({"task": proposal.task}, width=100),
        protocol="\n".join(protocol),
        validation=validation,
    )


def _dump(document: Document, **style: Any) -> str:
    return str(yaml.safe_dump(document, sort_keys=False, allow_unicode=True, **style)).rstrip()
