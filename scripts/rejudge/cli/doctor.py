"""`rejudge doctor`: try each judge's settings before a pass depends on them."""

import asyncio
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from rejudge.buy.budget import Budget
from rejudge.buy.checkup import Grade, check_judge
from rejudge.buy.ledger import Ledger
from rejudge.buy.prices import Tariff
from rejudge.buy.providers.clients import Clients
from rejudge.display import say
from rejudge.errors import InputError
from rejudge.hashing import hash_value
from rejudge.inputs.config import Config, load_config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import JudgeScorer
from rejudge.plan.scorers import choose_scorers
from rejudge.store.verdicts import Store

_PROJECT = Project()


def describe_doctor(command: ArgumentParser) -> None:
    command.add_argument("--scorer", action="append", help="a scorer's id; may be repeated (default: all)")
    command.add_argument("--max-cost-usd", metavar="USD", help="the most that the checks may spend")


def doctor(arguments: Namespace) -> int:
    given = {"scorers": arguments.scorer, "max_cost_usd": arguments.max_cost_usd}
    config = load_config(_PROJECT, {key: value for key, value in given.items() if value is not None})
    tariffs: dict[str, Tariff] = {}
    for scorer in choose_scorers(_PROJECT, config):
        for judge in (*scorer.judges, *scorer.candidates) if isinstance(scorer, JudgeScorer) else ():
            tariff = Tariff(judge, config.provider(judge.provider, scorer.path))
            tariffs.setdefault(hash_value([judge.settings(), judge.price]), tariff)
    if not tariffs:
        raise InputError("There is no judge to check. Write a scorer with `rejudge new-scorer`.")
    if config.no_calls:
        raise InputError(f"{_PROJECT.config}: `no_calls` is set, and each check is a call. Remove it to run them.")
    failed = asyncio.run(_check_all(list(tariffs.values()), config))
    say(f"{failed} of the {len(tariffs)} judges failed a check." if failed else "Every judge is ready.")
    return int(failed > 0)


async def _check_all(tariffs: Sequence[Tariff], config: Config) -> int:
    failed = 0
    async with Clients(config.providers) as clients:
        with Ledger(_PROJECT.scratch, Store(_PROJECT.verdicts)) as ledger:
            budget = Budget(ledger, os.urandom(6).hex(), config.max_cost_usd)
            for tariff in tariffs:
                say(f"judge `{tariff.judge.name}`: {tariff.judge.model} at {tariff.provider.name}")
                grades = set()
                async for check in check_judge(tariff, budget, clients):
                    say(f"  {check.grade.value:6} {check.subject:17} {check.text}")
                    grades.add(check.grade)
                failed += Grade.FAILED in grades
    return failed
