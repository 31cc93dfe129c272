"""One judge with one rubric or checklist."""

import asyncio
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median_low
from typing import Any, Literal

import numpy as np

from rejudge.api.agreement import measure_scores
from rejudge.api.caller import Caller
from rejudge.api.records import Case, Checklist, Comparison, CriterionVerdict, JudgeScore, Messages, Usage, as_case
from rejudge.errors import InputError, SchemaViolationError
from rejudge.gate.calibration import Calibration
from rejudge.hashing import draw, hash_value
from rejudge.inputs.config import load_config
from rejudge.inputs.documents import check
from rejudge.inputs.families import find_family, normalise_family, shares_family
from rejudge.inputs.project import Project
from rejudge.inputs.runs import Output
from rejudge.inputs.scorer import Judge
from rejudge.inputs.task import Rubric, build_task
from rejudge.modes import build_mode
from rejudge.modes.base import Answer
from rejudge.modes.rubric import find_misquotes
from rejudge.plan.parts import render_shown
from rejudge.plan.passes import check_items
from rejudge.plan.prompts import ItemPrompts, Prompt, Question
from rejudge.plan.requests import Request, build_request
from rejudge.score.screen import screen
from rejudge.store.answers import Reading

_PROCESS = os.urandom(6).hex()


class LlmJudge:
    """Calls go to the project's store and ledger, so nothing is bought twice and the cap holds.

    `provider` is a name that the config knows, or a mapping with `name` and a provider's keys. `settings` are a
    judge's keys in a scorer: `family`, `max_tokens`, `temperature`, `reasoning` and `price`. With `max_cost_usd`
    this judge has a cap of its own; otherwise all judges in the process share the config's. `shows` and
    `reasons` are as in a scorer's `task`.
    """

    def __init__(
        self,
        provider: str | Mapping[str, Any],
        *,
        model: str,
        rubric: Rubric | Checklist,
        shows: Mapping[str, str] | None = None,
        reasons: bool = False,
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
        self._scoring, self._comparing = _build_questions(rubric, shows, reasons)
        self._scale = rubric.as_rubric() if isinstance(rubric, Checklist) else rubric
        task = self._scoring.mode.task
        wording = [*task.shows.items(), *((one.text, one.weight) for one in task.criteria)]  # outside the instructions
        version = hash_value([self._scoring.instructions, self._judge.settings(), samples, *wording], 8)
        self.stamp = f"{rubric.name}@{rubric.version}/{model}/{version}"
        folder = Project(Path(project).absolute())
        invocation = _PROCESS if max_cost_usd is None else os.urandom(6).hex()
        self._caller = Caller(folder, load_config(folder, overrides), self._judge, invocation)

    async def score(self, case: Case | Mapping[str, Any]) -> JudgeScore:
        """Gather many of these to run them concurrently. No failure ever becomes a score."""
        case, mode = as_case(case), self._scoring.mode
        check_items(mode, [item := case.as_item()])
        prompt = _render(self._scoring, [case], [0])
        answers, usage = await self._ask([build_request(self._judge, prompt, n) for n in range(self.samples)])
        # For each criterion, the first answer that gave the samples' lower median.
        by_criterion = list(zip(*(answer.values[0] for answer in answers), strict=True))
        chosen = [answers[values.index(median_low(values))] for values in by_criterion]
        values = [answer.values[0][n] for n, answer in enumerate(chosen)]
        reasons = [answer.reasons[0][n] for n, answer in enumerate(chosen)]
        score, *scores = map(_simplify, mode.score_values(item, np.array([values, *(a.values[0] for a in answers)])))
        (low, high), output, evidence = mode.bound_score(item), prompt.shown[0], chosen[0].evidence
        verdicts = map(CriterionVerdict, prompt.columns, map(bool, values), reasons)
        return JudgeScore(
            case_id=case.case_id,
            score=score,
            reason="\n".join(reasons),
            evidence=evidence,
            stamp=self.stamp,
            samples=tuple(scores),
            disagreement=(max(scores) - min(scores)) / (high - low),
            flagged=(*screen(output), *(["misquote"] if find_misquotes(evidence, output) else [])),
            candidate_chars=len(output),
            self_scored=self._is_own(case.model),
            usage=usage,
            rubric=self._scale,
            case_digest=case.digest,
            verdicts=tuple(verdicts) if isinstance(self.rubric, Checklist) else (),
        )

    def _is_own(self, model: str | None) -> bool:
        declared = normalise_family(self._judge.family)
        return shares_family(self.model, model) or (model is not None and find_family(model) == declared)

    async def calibrate(self, examples: Iterable[Case | Mapping[str, Any]]) -> Calibration:
        """Score labelled cases and measure the agreement. An unparsed reply counts as a disagreement.

        A checklist's calibration is that of its weakest criterion, with the cases' own criteria counted as one.
        """
        cases = [as_case(example) for example in examples]
        labels = [self._read_labels(case) for case in cases]
        outcomes = await asyncio.gather(*map(self.score, cases), return_exceptions=True)
        by_criterion: dict[int, list[tuple[JudgeScore | None, int]]] = {0: []}
        for outcome, given in zip(outcomes, labels, strict=True):
            if not isinstance(outcome, JudgeScore | SchemaViolationError):
                raise outcome
            for n, label in enumerate(given):
                score = outcome if isinstance(outcome, JudgeScore) else None
                if score and score.verdicts:
                    score = replace(score, score=int(score.verdicts[n].met))
                by_criterion.setdefault(min(n, len(self._scoring.mode.columns)), []).append((score, label))
        measured = [
            measure_scores(self._scale, self.stamp, [score for score, _ in pairs], [label for _, label in pairs])
            for pairs in by_criterion.values()
        ]
        return min(measured, key=lambda found: (not found.find_refusal(), found.kappa or 0))

    def _read_labels(self, case: Case) -> list[int]:
        count, levels = len(self._scoring.mode.criteria_of(case.as_item())), list(self._scale.levels)
        labels: list[Any] = list(case.label) if isinstance(case.label, list | tuple) else [case.label]
        if len(labels) != count or any(label not in levels for label in labels):
            each = f" for each of its {count} criteria, as a list" if count > 1 else ""
            raise InputError(f"case {case.case_id!r}: `label` is {case.label!r}. Give one of {levels}{each}.")
        return labels

    async def compare(
        self, a: str | Messages | Case, b: str | Messages | Case, *, case_id: str, source: str | Messages = ""
    ) -> Comparison:
        """Which is better by the rubric's criterion. The seed and the case id decide which is shown first.

        To show each output with fields of its own, give two cases with one source.
        """
        if isinstance(self.rubric, Checklist):
            raise InputError("LlmJudge: `compare` needs a Rubric. With a Checklist, score both outputs instead.")
        cases = [side if isinstance(side, Case) else Case(case_id, side, source) for side in (a, b)]
        if cases[0].source != cases[1].source:
            raise InputError(f"case {case_id!r}: the two outputs have different sources. Give them the same one.")
        order = (0, 1) if draw(self.seed, "side", str(case_id))[0] < 128 else (1, 0)
        first: Literal["a", "b"] = "b" if order[0] else "a"
        prompt = _render(self._comparing, cases, order)
        flagged = tuple(dict.fromkeys(flag for case in cases for flag in screen(str(case.output))))
        known = self._comparing.mode.answer_without_call([_render(self._comparing, [c], [0]).digest for c in cases])
        answers, usage = await self._ask([] if known else [build_request(self._judge, prompt)])
        answer = known or answers[0]
        (won,) = answer.values[order.index(0)]
        winner: Literal["a", "b", "tie"] = "a" if won == 1 else "b" if won == 0 else "tie"
        return Comparison(winner, first, flagged, usage, answer.reasons[0][0] if answer.reasons else "")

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


def _build_questions(rubric: Rubric | Checklist, shows: Mapping[str, str] | None, reasons: bool) -> list[Question]:
    """The questions for scoring and for comparing. They are a scorer's, so the two fronts share their verdicts."""
    if not isinstance(rubric, Rubric | Checklist):
        raise InputError(f"LlmJudge: `rubric` is {rubric!r:.60}. Give a `rejudge.Rubric` or a `rejudge.Checklist`.")
    written = {"shows": shows, "reasons": reasons, "criteria": getattr(rubric, "criteria", None)}
    task = check(written, "scorer", "LlmJudge", "properties/task")
    if isinstance(rubric, Checklist):
        return [Question(build_mode("checklist", build_task(task, "LlmJudge", checklist=True)))] * 2
    return [
        Question(build_mode("grade", build_task(task | {"rubric": rubric}, "LlmJudge"))),
        Question(build_mode("pairwise", build_task(task | {"dimensions": {rubric.name: rubric.criterion}}))),
    ]


def _render(question: Question, cases: Sequence[Case], order: Sequence[int]) -> Prompt:
    shows, texts = question.mode.task.shows, [str(case.output) for case in cases]
    shown = [render_shown(shows, case.as_item(), [Output("")])[0] for case in cases] if shows else ()
    return ItemPrompts(question, cases[0].as_item(), texts, shown).render(order)


def _simplify(score: float) -> float:
    """A rubric's levels are whole numbers, and stay so."""
    return int(score) if score == int(score) else float(score)
