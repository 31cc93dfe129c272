"""`rejudge best`"""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace

from rejudge.buy.purchase import Purchaser
from rejudge.cli.launching import choose_one_scorer, describe_arms, describe_buying, list_settings
from rejudge.decide.best import Best, find_best
from rejudge.decide.looks import keep_arms, order_looks, plan_decision
from rejudge.display import format_number, format_table, say, say_json, tell
from rejudge.errors import InputError, name_some
from rejudge.gate.gate import examine
from rejudge.inputs.config import Config, load_config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import JudgeScorer
from rejudge.plan.judging_set import load_judging_set
from rejudge.plan.passes import Pass
from rejudge.results.coverage import require_coverage
from rejudge.results.leaderboard import format_status
from rejudge.results.records import to_json
from rejudge.score.accounts import describe_unparsed
from rejudge.score.judgements import Judgements
from rejudge.score.reading import read_judgements
from rejudge.store.packing import pack_store
from rejudge.store.verdicts import Store
from rejudge.workflow.gating import apply_gate
from rejudge.workflow.previews import Previews

_PROJECT = Project()


def describe_best(command: ArgumentParser) -> None:
    command.add_argument("--scorer", help="a scorer's id (default: the only one)")
    command.add_argument("--json", action="store_true", help="print JSON")
    describe_arms(command)
    describe_buying(command, gate=True)


def best(arguments: Namespace) -> None:
    scorer = choose_one_scorer(arguments.scorer)
    if not isinstance(scorer, JudgeScorer):
        raise InputError(f"{scorer.path}: code costs nothing, so score every arm. Run `rejudge rescore`.")
    config = replace(load_config(_PROJECT, list_settings(arguments)), shards=1)
    apply_gate(_PROJECT, config, [scorer])
    plan = plan_decision(scorer, load_judging_set(_PROJECT, scorer, config))
    if arguments.dry_run:
        previews, looks = Previews(_PROJECT, config, is_shown=True), order_looks(plan)
        previews.add_look(scorer.scorer_id, plan, looks.take(looks.sizes[0]))
        return say(previews.format())
    found, warnings = _search(config, plan)
    status = examine(_PROJECT, scorer).status
    if skipped := plan.judging_set.skipped:
        warnings.append(
            f"{len(skipped):,} items lack an output of {name_some(plan.judging_set.absent)}, and were skipped."
        )
    if arguments.json:
        head = {"scorer_id": scorer.scorer_id, "primary": plan.mode.primary, "status": status}
        return say_json(head | to_json(found) | {"warnings": warnings})
    say(f"{scorer.scorer_id} ({format_status(status)})\n{_format(found, plan.mode.primary)}")
    for warning in warnings:
        say(f"Warning: {warning}")


def _search(config: Config, plan: Pass) -> tuple[Best, list[str]]:
    scorer, warnings, log = plan.scorer, list[str](), list[str]()
    purchaser = Purchaser(_PROJECT, config, os.urandom(6).hex(), scorer.scorer_id, log.append)

    def judge(arms: Sequence[str], items: Sequence[int]) -> Judgements:
        left = plan_decision(scorer, keep_arms(plan.judging_set, arms))
        purchaser.buy(left, items)
        judgements = read_judgements(left, Store(_PROJECT.verdicts), items=items)
        if 2 * (main := judgements.main_rows).filter("counts").height < main.height:
            require_coverage(judgements, scorer.path)  # fewer unparsed replies only widen the intervals
        warnings.extend(describe_unparsed(judgements))
        return judgements

    try:
        found = find_best(plan, judge)
    finally:
        for line in log:
            tell(line)
    if config.pack and log:
        pack_store(_PROJECT.verdicts)
    return found, warnings


def _format(found: Best, primary: str) -> str:
    rivals = name_some(found.survivors[1:])
    rows = [
        (arm, format_number(contender.mean), f"{contender.items:,}", "left" if arm in found.survivors else "beaten")
        for arm, contender in found.arms.items()
    ]
    return "\n".join(
        [
            f"{found.best} leads, but these items do not show that it beats {rivals}."
            if rivals
            else f"{found.best} is the best.",
            format_table(("arm", primary, "items", "state"), rows, "lrrl"),
            f"Judged {found.outputs.judged:,} of {found.outputs.total:,} outputs. The best arm is among those left "
            "with 95% confidence. Means on different numbers of items are no ranking.",
        ]
    )
