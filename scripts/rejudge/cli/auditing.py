"""`rejudge audit`"""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

import numpy as np

from rejudge.audit.findings import FEWEST_RATED
from rejudge.audit.ratings import attach_ratings, read_sheets
from rejudge.audit.sample import list_entries, order_items
from rejudge.audit.sheet import protect_ratings, render_sheet
from rejudge.display import say
from rejudge.errors import InputError, name_some
from rejudge.files import write_atomically
from rejudge.gate.gate import FEWEST_ITEMS
from rejudge.importers.imported import Imported
from rejudge.importers.writer import write_imported
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import load_judge_scorer
from rejudge.plan.judging_set import load_judging_set
from rejudge.plan.passes import Pass, plan_pass
from rejudge.report.rating_page import render_rating_page
from rejudge.score.derived import read_runs
from rejudge.stats.resampling import mean_present, t_quantile
from rejudge.workflow.origin import find_last_config

_PROJECT = Project()
_MOST_ROWS = 100_000


def describe_audit(command: ArgumentParser) -> None:
    command.add_argument("--scorer", required=True)
    what = command.add_mutually_exclusive_group(required=True)
    what.add_argument("--items", type=int, metavar="N", help="draw N items; a larger N extends the sample")
    what.add_argument("--export", metavar="DATASET_ID", help="write the ratings as a labelled dataset")
    command.add_argument("--arms", nargs="+", help="rate only what these arms need")
    command.add_argument(
        "--labelled-by", choices=("people", "model", "construction"), default="people", help="for --export"
    )


def audit(arguments: Namespace) -> None:
    scorer = load_judge_scorer(_PROJECT, arguments.scorer)
    plan = plan_pass(scorer, load_judging_set(_PROJECT, scorer, find_last_config(_PROJECT, scorer.scorer_id)))
    if arguments.export:
        _export(plan, arguments.export, arguments.labelled_by)
    else:
        _draw(plan, arguments.items, arguments.arms)


def _draw(plan: Pass, count: int, arms: Sequence[str] | None) -> None:
    names, folder, mode = plan.judging_set.arms, _PROJECT.audit(plan.scorer.scorer_id), plan.mode
    if count < 1:
        raise InputError(f"--items is {count}. Draw at least one item; {FEWEST_ITEMS} is a good start.")
    named = [part for arm in arms or () for part in ([arm] if arm in names else arm.split(","))]
    if unknown := [arm for arm in named if arm not in names]:
        raise InputError(f"--arms: there is no arm {name_some(unknown)}. The arms are: {name_some(names, 40)}.")
    items, chosen = order_items(plan)[:count], {names.index(arm) for arm in named} or None
    every_row = (entry for item in items for entry in list_entries(plan, item, chosen))
    entries = [entry for entry, _ in zip(every_row, range(_MOST_ROWS + 1), strict=False)]
    if not 0 < len(entries) <= _MOST_ROWS:
        raise InputError(
            f"A sheet has 1 to {_MOST_ROWS:,} rows, and this sample does not fit. Change --items or --arms."
        )
    protect_ratings(folder, mode)
    write_atomically(folder / "sheet.csv", render_sheet(plan, entries))
    write_atomically(folder / "rate.html", render_rating_page(plan, entries))
    (folder / "ratings").mkdir(exist_ok=True)
    ratings = len(items) if mode.rates_against_all else len(entries) * len(mode.lay_out_sheet())
    say(f"Drew {len(items):,} of {len(plan.judging_set.items):,} items: {len(entries):,} rows, {ratings:,} ratings.")
    if chosen and mode.rates_against_all:
        say("A pick is made among all the arms, so --arms changes nothing.")
    say(_describe_precision(plan, len(items)))
    say(f"Send {folder / 'rate.html'} or {folder / 'sheet.csv'} to each rater.")
    say(f"Put what comes back in {folder / 'ratings'}/<rater>.csv, and run `snakemake judged_runs --cores 8`.")


def _describe_precision(plan: Pass, count: int) -> str:
    if count < FEWEST_RATED:
        return f"That is too few for a verdict or a 95% interval, which need {FEWEST_RATED} items."
    if (results := _PROJECT.judged(plan.scorer.scorer_id)).is_dir():
        values = read_runs(results).values
        spread, basis = (
            math.sqrt(np.nanmedian(mean_present((values - mean_present(values)) ** 2))),
            "if people's scores vary as the judges' do",
        )
    else:
        low, high = (0, 1) if plan.mode.is_choice else plan.mode.task.scale
        spread, basis = (high - low) / 2, "at the very worst"
    margin = t_quantile(0.975, count) * spread / math.sqrt(count)
    return f"Each corrected mean will have a 95% interval of about ±{margin:.2f}, {basis}."


def _export(plan: Pass, dataset_id: str, labelled_by: str) -> None:
    scorer, judging_set = plan.scorer, plan.judging_set
    found = attach_ratings(plan, read_sheets(_PROJECT.audit(scorer.scorer_id), plan.mode))
    if not found.items:
        raise InputError(
            f"{_PROJECT.audit(scorer.scorer_id) / 'ratings'}: it has no rating of the current outputs. Add some."
        )
    if dataset_id == scorer.dataset_id:
        raise InputError(f"--export: `{dataset_id}` is the dataset that was audited. Give a new id.")
    description = {
        "labelled_by": labelled_by,
        "description": f"The audit of {scorer.scorer_id} on {scorer.dataset_id}.",
    }
    imported = Imported(labels=found.labels, description=description)
    for item in sorted(found.items):
        imported.items[item_id := judging_set.items[item].item_id] = judging_set.items[item]
        for arm, output in zip(judging_set.arms, judging_set.outputs[item], strict=True):
            imported.outputs[arm][item_id] = output
    say("\n".join(write_imported(_PROJECT, dataset_id, imported)))
    if len(found.items) < FEWEST_ITEMS:
        say(f"The gate asks for {FEWEST_ITEMS} items, and {len(found.items)} are rated.")
    say(f"Next: set `validation: {{dataset_id: {dataset_id}}}` in {scorer.path}, then run")
    say(f"  rejudge calibrate --scorer {scorer.scorer_id} --write")
