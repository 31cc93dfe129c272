"""One judge with one rubric."""

import asyncio
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median_low
from typing import Any, Literal

from rejudge.api.agreement import measure_scores
from rejudge.api.caller import Caller
from rejudge.api.records import Case, Comparison, JudgeScore, Usage, as_case
from rejudge.errors import InputError, SchemaViolationError
from rejudge.gate.calibration import Calibration
from rejudge.hashing import draw, hash_value
from rejudge.inputs.config import load_config
from rejudge.inputs.documents import check
from rejudge.inputs.families import find_family, normalise_family, shares_family
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import Judge
from rejudge.inputs.task import Rubric, build_task
from rejudge.modes import build_mode
from rejudge.modes.base import Answer
from rejudge.modes.rubric import find_misquotes
from rejudge.plan.prompts import Question, Sheet
from rejudge.plan.requests import Request, build_request
from rejudge.score.screen import screen
from rejudge.store.answers import Reading

_PROCESS = os.urandom(6).hex()


class LlmJudge:
    """Calls go to the project's store and ledger, so nothing is bought twice and the cap holds.

    `provider` is a name that the config knows, or a mapping with `name` and a provider's keys. `settings` are a
    judge's keys in a scorer: `family`, `max_tokens`, `temperature`, `reasoning` and `price`. With `max_cost_usd`
    this judge has a cap of its own; otherwise all judges in the process share the config's.
    """

    def __init__(
        self,
        provider: str | Mapping[str, Any],
        *,
        model: str,
        rubric: Rubric,
        samples: int = 1,
        seed: int = 1,
        project: str | Path = ".",
        max_cost_usd: float | None = None,
        no_calls: bool | None = None,
        retry_unparsed: bool | None = None,
        **settings: Any,
    ) -> None:
        if type(samples) is not int or not 1 <= samples <= 100:
            raise InputError(f"LlmJudge: `samples` is {samples!r}. Give a whole number from 1 to 100.")
        given = {"max_cost_usd": max_cost_usd, "no_calls": no_calls, "retry_unparsed": retry_unparsed}
        overrides: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        if not isinstance(provider, str):
            described = dict(provider)
            provider = str(described.pop("name", "own"))
            overrides["providers"] = {provider: described}
        written = {"name": model, "provider": provider, "model": model, "family": find_family(model)} | settings
        self._judge = Judge(**check(written, "scorer", "LlmJudge", "properties/judges/items"))
        self.rubric, self.model, self.samples, self.seed = rubric, model, samples, seed
        self._scoring = Question(build_mode("grade", build_task({"rubric": rubric})))
        self._comparing = Question(build_mode("pairwise", build_task({"dimensions": {rubric.name: rubric.criterion}})))
        version = hash_value([self._scoring.instructions, self._judge.settings(), samples], 8)
        self.stamp = f"{rubric.name}@{rubric.version}/{model}/{version}"
        folder = Project(Path(project).absolute())
        invocation = _PROCESS if max_cost_usd is None else os.urandom(6).hex()
        self._caller = Caller(folder, load_config(folder, overrides), self._judge, invocation)

    async def score(self, case: Case | Mapping[str, Any]) -> JudgeScore:
        """Gather many of these to run them concurrently. No failure ever becomes a score."""
        case = as_case(case)
        prompt = Sheet(self._scoring, case.source, [case.output]).render([0])
        answers, usage = await self._ask([build_request(self._judge, prompt, n) for n in range(self.samples)])
        scores = [int(answer.values[0][0]) for answer in answers]
        median = answers[scores.index(median_low(scores))]
        own = shares_family(self.model, case.model) or (
            case.model is not None and find_family(case.model) == normalise_family(self._judge.family)
        )
        return JudgeScore(
            case_id=case.case_id,
            score=median_low(scores),
            reason=median.reason,
            evidence=median.evidence,
            stamp=self.stamp,
            samples=tuple(scores),
            disagreement=(max(scores) - min(scores)) / (max(self.rubric.levels) - min(self.rubric.levels)),
            flagged=(*screen(case.output), *(["misquote"] if find_misquotes(median.evidence, case.output) else [])),
            candidate_chars=len(case.output),
            self_scored=own,
            usage=usage,
            rubric=self.rubric,
            case_digest=case.digest,
        )

    async def calibrate(self, examples: Iterable[Case | Mapping[str, Any]]) -> Calibration:
        """Score labelled cases and measure the agreement. An unparsed reply counts as a disagreement."""
        cases = [as_case(example) for example in examples]
        for case in cases:
            if case.label not in self.rubric.levels:
                raise InputError(
                    f"case {case.case_id!r}: `label` is {case.label!r}. Give one of {list(self.rubric.levels)}."
                )
        scores: list[JudgeScore | None] = []
        for outcome in await asyncio.gather(*map(self.score, cases), return_exceptions=True):
            if not isinstance(outcome, JudgeScore | SchemaViolationError):
                raise outcome
            scores.append(outcome if isinstance(outcome, JudgeScore) else None)
        return measure_scores(self.rubric, self.stamp, scores, [case.label for case in cases])

    async def compare(self, a: str, b: str, *, case_id: str, source: str = "") -> Comparison:
        """Which is better by the rubric's criterion. The seed and the case id decide which is shown first."""
        texts = [Case(case_id, output, source).output for output in (a, b)]
        order = (0, 1) if draw(self.seed, "side", str(case_id))[0] < 128 else (1, 0)
        known = self._comparing.mode.answer_without_call(texts)
        prompt = Sheet(self._comparing, source, texts).render(order)
        answers, usage = await self._ask([] if known else [build_request(self._judge, prompt)])
        (won,) = (known or answers[0]).values[order.index(0)]
        winner: Literal["a", "b", "tie"] = "a" if won == 1 else "b" if won == 0 else "tie"
        return Comparison(winner, "b" if order[0] else "a", tuple(dict.fromkeys(screen(a) + screen(b))), usage)

    async def _ask(self, requests: Sequence[Request]) -> tuple[list[Answer], Usage]:
        started = time.monotonic()
        readings = await self._caller.ask(requests)
        if unparsed := next((reading for reading in readings if reading.cause), None):
            detail = f"the reply was {unparsed.verdict.reply[:200]!r}. It is stored; `retry_unparsed=True` asks again."
            raise SchemaViolationError(str(unparsed.cause), detail)
        tokens = [_count_tokens(readings, kind) for kind in ("input", "output")]
        usage = Usage(
            len(readings), tokens[0], tokens[1], sum(r.cost_usd for r in readings), time.monotonic() - started
        )
        return [reading.answer for reading in readings if reading.answer], usage


def _count_tokens(readings: Sequence[Reading], kind: str) -> int | None:
    counts = [reading.verdict.usage[kind] for reading in readings if reading.verdict.usage]
    return sum(counts) if len(counts) == len(readings) else None
