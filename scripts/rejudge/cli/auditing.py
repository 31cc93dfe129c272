"""`rejudge audit`"""

import math
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator

import numpy as np

from rejudge.audit.correction import FEWEST_RATED
from rejudge.audit.drawing import Sheet, SheetOptions, draw_sheet
from rejudge.audit.export import export_ratings
from rejudge.audit.raters import measure_raters
from rejudge.audit.screens import format_duration, list_screens, time_screens
from rejudge.audit.sheet import protect_ratings, render_sheet
from rejudge.display import format_number, format_table, say
from rejudge.errors import InputError, name_some
from rejudge.files import write_atomically
from rejudge.gate.conditions import FEWEST_ITEMS
from rejudge.gate.gate import examine
from rejudge.inputs.project import Project
from rejudge.plan.judging_set import JudgingSet, load_judging_set
from rejudge.plan.passes import Pass, plan_pass
from rejudge.plan.scorers import load_judge_scorer
from rejudge.plan.sheets.rated import Rated
from rejudge.plan.sheets.rows import Rows
from rejudge.plan.sheets.sample import save_sample
from rejudge.plan.sheets.validation import FIRST_SHEET, Sheets, validates_on_sheets
from rejudge.report.rating_page import render_rating_page
from rejudge.score.derived import read_runs
from rejudge.stats.resampling import mean_present, t_quantile
from rejudge.workflow.origin import find_last_config

_PROJECT = Project()


def describe_audit(command: ArgumentParser) -> None:
    command.epilog = "With neither --items nor --export, it says what has been rated and how far the raters agree."
    command.add_argument("--scorer", required=True, help="the scorer whose outputs people rate")
    what = command.add_mutually_exclusive_group()
    what.add_argument("--items", type=int, metavar="N", help="draw N items; a larger N extends the sample")
    what.add_argument("--export", metavar="DATASET_ID", help="write the ratings as a labelled dataset")
    command.add_argument("--arms", nargs="+", help="rate only what these arms need")
    command.add_argument(
        "--for",
        dest="purpose",
        choices=("validation", "audit"),
        help="by default, validation while the judges have yet to pass on the scorer's own sheets",
    )
    command.add_argument("--minutes", type=int, default=60, help="pairwise: the time that the pairs should fit (60)")
    command.add_argument(
        "--labelled-by", choices=("people", "model", "construction"), default="people", help="for --export"
    )


def audit(arguments: Namespace) -> None:
    scorer = load_judge_scorer(_PROJECT, arguments.scorer)
    current = load_judging_set(_PROJECT, scorer, find_last_config(_PROJECT, scorer.scorer_id))
    plan = plan_pass(scorer, current)  # nobody should rate for a scorer that cannot be judged
    sheets = Sheets.load(_PROJECT, scorer)
    if arguments.export:
        say("\n".join(export_ratings(sheets, current, arguments.export, arguments.labelled_by)))
    elif arguments.items is None:
        say("\n".join(_describe_progress(sheets, current)))
    else:
        _draw(sheets, plan, _read_options(sheets, current, arguments))


def _read_options(sheets: Sheets, current: JudgingSet, arguments: Namespace) -> SheetOptions:
    scorer, names = sheets.scorer, list(dict.fromkeys(current.arms))
    if arguments.items < 1:
        raise InputError(f"--items is {arguments.items}. Draw at least one item; {FIRST_SHEET} is a good start.")
    if not 1 <= arguments.minutes <= 100_000:
        raise InputError(f"--minutes is {arguments.minutes}. Give 1 to 100,000.")
    named = [part for arm in arguments.arms or () for part in ([arm] if arm in names else arm.split(","))]
    if unknown := [arm for arm in named if arm not in names]:
        raise InputError(f"--arms: there is no arm {name_some(unknown)}. The arms are: {name_some(names, 40)}.")
    can_validate = validates_on_sheets(_PROJECT, scorer)
    if arguments.purpose == "validation" and not can_validate:
        raise InputError(
            f"{scorer.path}: it validates on a dataset's labels, so ratings on a sheet would not count. "
            "Name a dataset without labels in `validation.dataset_id` (the scorer's own), or use --export."
        )
    has_begun = can_validate and bool(scorer.validation or sheets.sample.validation)
    purpose = arguments.purpose or ("validation" if has_begun and examine(_PROJECT, scorer).refusals else "audit")
    return SheetOptions(arguments.items, set(named), arguments.minutes, purpose == "validation")


def _draw(sheets: Sheets, plan: Pass, options: SheetOptions) -> None:
    sheet, folder = draw_sheet(sheets, plan, options), _PROJECT.audit(plan.scorer.scorer_id)
    rows, screens = sheet.rows, list_screens(sheet.rows, sheet.entries)
    protect_ratings(folder, rows.mode, sheets.marks)
    files = {"sheet.csv": render_sheet(rows, sheet.entries), "rate.html": render_rating_page(rows, screens)}
    save_sample(folder, rows.sample)  # first, since the tokens in the other two depend on it
    for name, content in files.items():
        write_atomically(folder / name, content)
    (folder / "ratings").mkdir(exist_ok=True)
    ratings = sum(len(rows.mode.lay_out_sheet([rows.judging_set.items[screen.item]])) for screen in screens)
    say(f"Drew {len(sheet.items):,} of {len(rows.item_ids):,} items: {len(sheet.entries):,} rows, {ratings:,} ratings.")
    new = [screen for screen in screens if sheet.rated.isdisjoint(screen.tokens)]
    rest = f" What nobody has rated yet takes {format_duration(time_screens(rows, new))}." if new else ""
    say(f"Rating it takes {format_duration(time_screens(rows, screens))}.{rest if new != screens else ''}")
    if options.arms and len(screens) < len(sheet.entries):
        say("All of an item's outputs are rated at once, so --arms changes nothing.")
    say("\n".join([*_describe_design(sheet, options), *_describe_next(sheet, options)]))


def _describe_design(sheet: Sheet, options: SheetOptions) -> Iterator[str]:
    rows, pairs = sheet.rows, sheet.rows.sample.pairs
    if sheet.overlap:
        yield f"{sheet.overlap} rows are other arms' outputs, rated before. They show how kind a new rater is."
    counts = Counter(
        arm
        for item in sheet.items
        for arm in {rows.judging_set.arms[column] for met in rows.list_comparisons(item) for column in met}
    )
    fewest = min(counts[arm] for arm in rows.judging_set.arms)
    if is_sampled := any(rows.item_ids[item] in pairs for item in sheet.items):
        yield f"The pairs are a sample, with each arm on {fewest} items or more. A larger --minutes adds pairs."
    if options.validates:
        if len(sheet.items) < FEWEST_ITEMS:
            yield f"That is too few for the gate, which asks for {FEWEST_ITEMS} items."
    elif len(sheet.items) < FEWEST_RATED:
        yield f"That is too few for a verdict or a 95% interval, which need {FEWEST_RATED} items."
    elif fewest < FEWEST_RATED:
        yield f"That can test the judges, but a corrected mean needs its arm on {FEWEST_RATED} items."
    else:
        yield _describe_precision(rows, fewest, is_sampled)


def _describe_precision(rows: Rows, count: int, is_sampled: bool) -> str:
    low, high = rows.mode.bounds
    spread, basis = (high - low) / 2, "at the very worst"
    if not is_sampled and (results := _PROJECT.judged(rows.scorer.scorer_id)).is_dir():
        values = read_runs(results).values
        spread = math.sqrt(np.nanmedian(mean_present((values - mean_present(values)) ** 2)))
        basis = "if people's scores vary as the judges' do"
    margin = t_quantile(0.975, count) * spread / math.sqrt(count)
    return f"Each corrected mean will have a 95% interval of about ±{margin:.2f}, {basis}."


def _describe_next(sheet: Sheet, options: SheetOptions) -> Iterator[str]:
    scorer, sample = sheet.rows.scorer, sheet.rows.sample
    folder, calibrate = _PROJECT.audit(scorer.scorer_id), f"`rejudge calibrate --scorer {scorer.scorer_id} --write`"
    yield f"Send {folder / 'rate.html'} or {folder / 'sheet.csv'} to each rater."
    yield f"Put the files that come back in {folder / 'ratings'}, a filled sheet.csv under its rater's name. Then run"
    if options.validates or (not sample.validation and validates_on_sheets(_PROJECT, scorer)):
        yield f"  {calibrate} to validate the judges on them{'.' if options.validates else ', or'}"
    if not options.validates:
        yield "  `snakemake judged_runs --cores 8` to audit the results with them."


def _describe_progress(sheets: Sheets, current: JudgingSet) -> Iterator[str]:
    if not sheets.marks:
        name = sheets.scorer.scorer_id
        yield f"Nothing is rated. Draw a sheet with `rejudge audit --scorer {name} --items {FIRST_SHEET}`."
    elif sheets.reserved:
        yield from _describe_ratings("Validation", sheets.attach_validation(sheets.reserved))
    if rated := sheets.attach_audit(current):
        yield from _describe_ratings("Audit", rated)
        if outdated := rated.outdated.total():
            yield f"{outdated:,} ratings are not used: their texts, or the scale, have changed."


def _describe_ratings(title: str, rated: Rated) -> Iterator[str]:
    remarks = Counter(remark.rater for remark in rated.remarks)
    yield f"{title}. Items rated: {len(rated.entries):,}."
    counts = [(name, rated.ratings[name], rated.skips[name], remarks[name]) for name in rated.by_rater]
    yield format_table(("rater", "rated", "skipped", "remarks"), counts, "lrrr")
    if found := measure_raters(rated):
        yield (
            f"The raters agree with each other at {found.metric} {format_number(found.value)} "
            f"(chance is {format_number(found.chance)}), on {found.items:,} items."
        )
    else:
        yield "How far raters agree is not known: that takes two of them on the same outputs."
