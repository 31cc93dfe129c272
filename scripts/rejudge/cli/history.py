"""`rejudge history`: an arm's runs, each against the one before. It buys nothing."""

import shlex
from argparse import ArgumentParser, Namespace

from rejudge.cli.launching import choose_one_scorer
from rejudge.decide.comparison import Asked, Compared, compare
from rejudge.decide.looks import order_looks, plan_decision
from rejudge.decide.runs import name_pair, order_runs
from rejudge.display import format_interval, format_number, format_table, say, say_json
from rejudge.errors import InputError, name_some
from rejudge.gate.gate import examine
from rejudge.inputs.config import Config, load_config
from rejudge.inputs.documents import Document
from rejudge.inputs.project import Project
from rejudge.inputs.runs import Run, load_runs
from rejudge.inputs.scorer import CodeScorer, JudgeScorer, Scorer
from rejudge.plan.judging_set import load_judging_set
from rejudge.results.leaderboard import format_status
from rejudge.results.records import to_json
from rejudge.score.code import score_with_code
from rejudge.score.judgements import tabulate_values
from rejudge.score.reading import read_judgements
from rejudge.score.scoring import score_arms
from rejudge.score.table import CODE
from rejudge.store.verdicts import Store

_PROJECT = Project()
_NOT_JUDGED = "not judged yet"


def describe_history(command: ArgumentParser) -> None:
    command.add_argument("arm", help="the arm's name")
    command.add_argument("--scorer", help="a scorer's id (default: the only one)")
    command.add_argument("--json", action="store_true", help="print JSON")


def history(arguments: Namespace) -> None:
    scorer, config, store = choose_one_scorer(arguments.scorer), load_config(_PROJECT), Store(_PROJECT.verdicts)
    if arguments.arm not in (by_arm := load_runs(_PROJECT, scorer.dataset_id)):
        raise InputError(f"{scorer.dataset_id} has no arm {arguments.arm!r}. Its arms are: {name_some(by_arm, 40)}.")
    runs = order_runs(by_arm[arguments.arm])
    status = examine(_PROJECT, scorer).status if isinstance(scorer, JudgeScorer) else CODE
    steps = [_describe(run, before, scorer, config, store) for before, run in zip([None, *runs], runs, strict=False)]
    if arguments.json:
        return say_json({"scorer_id": scorer.scorer_id, "status": status, "arm": arguments.arm, "runs": steps})
    rows = [
        (
            step["run_id"],
            (step["created_at"] or "-")[:10],
            format_number(step.get("difference")),
            format_interval(step.get("ci")),
            "{used:,} of {total:,}".format(**step["items"]) if "items" in step else "-",
            step["finding"] or "the first run",
        )
        for step in steps
    ]
    table = format_table(("run", "created", "minus the run before", "95% interval", "items", "finding"), rows, "llrrrl")
    remedies = [f"{step['run_id']}: {step['remedy']}" for step in steps if "remedy" in step]
    say("\n".join([f"{arguments.arm}, by {scorer.scorer_id} ({format_status(status)})", table, *remedies]))


def _describe(run: Run, before: Run | None, scorer: Scorer, config: Config, store: Store) -> Document:
    step = {"run_id": run.run_id, "created_at": run.created_at and run.created_at.isoformat(), "finding": None}
    if before is None:
        return step
    step |= {"against": before.run_id, "finding": _NOT_JUDGED}
    try:
        found = _compare_stored(*name_pair(run, before), scorer, config, store)
    except InputError as error:  # such as an old run that lacks items which were added since
        return step | {"remedy": " ".join(str(error).splitlines())}
    if found is None:
        command = ["rejudge", "compare", run.run_id, "--against", before.run_id, "--scorer", scorer.scorer_id]
        return step | {"remedy": f"to judge it, run `{shlex.join(command)}`"}
    described = to_json(found)
    return step | {key: described[key] for key in ("finding", "difference", "ci", "items")}


def _compare_stored(one: Run, other: Run, scorer: Scorer, config: Config, store: Store) -> Compared | None:
    """On all the items or, after an early stop, on the largest look whose verdicts are all stored."""
    if isinstance(scorer, CodeScorer):
        judging_set = load_judging_set(_PROJECT, scorer, config, scorer.reference_id, runs=(one, other))
        judgements = tabulate_values(judging_set, scorer.metric, score_with_code(scorer, judging_set))
        sizes = [len(judging_set.items)]
    else:
        assert isinstance(scorer, JudgeScorer)
        plan = plan_decision(scorer, judging_set := load_judging_set(_PROJECT, scorer, config, runs=(one, other)))
        looks = order_looks(plan)
        lacking = (
            n for n, (_, asked) in enumerate(plan.requests(looks.order)) if any(r.key not in store for r in asked)
        )
        stored = next(lacking, len(looks.order))
        if not (size := max((size for size in looks.sizes if size <= stored), default=0)):
            return None
        judgements = read_judgements(plan, store, items=looks.take(size))
        sizes = list(looks.sizes) if size < looks.sizes[-1] else [size]
    return compare(Asked(one, other, None, sizes), judging_set, judgements, score_arms(judgements, ""))
