"""Asking a model for an explanation. Each step is a small pass, and so is previewed, capped and stored like any."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rejudge.buy.ledger import Ledger
from rejudge.buy.preview import format_previews, preview_pass
from rejudge.buy.purchase import Purchaser
from rejudge.display import tell
from rejudge.errors import ProviderError
from rejudge.explain.cases import LowOutput, LowOutputs
from rejudge.explain.explanation import Assignment, Explanation, Kind, Subject
from rejudge.explain.questions import MOST_KINDS, Proposing, Sorting
from rejudge.hashing import draw
from rejudge.inputs.config import Config
from rejudge.inputs.dataset import Item
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import Judge, Protocol
from rejudge.keyset import KeySet
from rejudge.modes.base import Mode
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.passes import MAIN, Pass
from rejudge.plan.prompts import Question
from rejudge.plan.requests import Request
from rejudge.store.answers import Reading, read_answer
from rejudge.store.verdicts import Store

# The sample from which kinds are proposed. About 4,000 tokens fit a small model's context.
_SAMPLED_OUTPUTS, _SAMPLED_CHARACTERS = 60, 16_000
_REPLY_TOKENS = 1024  # a judge's own limit may be meant for one number
_EXAMPLES = [Kind("n" * 30, "d" * 130)] * MOST_KINDS  # of a usual length, to price the second step before the first


@dataclass(frozen=True)
class Explainer:
    project: Project
    config: Config
    judged: Pass  # whose reasons are explained
    judge: Judge  # the model that is asked
    subject: Subject
    low: LowOutputs
    invocation: str = field(default_factory=lambda: os.urandom(6).hex())  # one cap covers both steps

    def preview(self) -> str:
        ledger, proposal = Ledger(self.project.scratch, Store(self.project.verdicts)).replay(), self._plan_proposal()
        (request,) = _list_requests(proposal)
        answer = read_answer(ledger.store, request).answer if request.key in ledger.store else None
        sorting = self._plan_sorting([Kind(*kind) for kind in answer.reasons] if answer else _EXAMPLES)
        steps = {"propose kinds": proposal, "sort outputs": sorting}
        previews = [(name, preview_pass(plan, self.config, ledger, KeySet())) for name, plan in steps.items()]
        if not answer:
            previews[1][1].notes.append(f"the kinds are not known yet, so this row supposes {MOST_KINDS} of them.")
        return format_previews(previews, self.config, sum(ledger.in_batches.values()))

    def explain(self) -> Explanation:
        (proposed,) = self._ask("propose kinds", self._plan_proposal())
        if not proposed.answer:
            raise ProviderError(
                f"judge `{self.judge.name}` proposed no kinds: its reply is unparsed ({proposed.cause}). "
                "Ask again with `--retry-unparsed`, or choose another model with `--judge`."
            )
        kinds = [Kind(*kind) for kind in proposed.answer.reasons]
        readings = self._ask("sort outputs", self._plan_sorting(kinds))
        assignments = [_assign(one, reading) for one, reading in zip(self.low.outputs, readings, strict=True)]
        return Explanation(self.subject, self.judge.model, self.low.hash(), self.low.total, kinds, assignments)

    def _plan_proposal(self) -> Pass:
        seed, sample, room = self.judged.scorer.protocol.order_seed, [], _SAMPLED_CHARACTERS
        drawn = sorted(self.low.outputs, key=lambda one: draw(seed, "explain", one.item_id, one.sample or ""))
        for reasons in list(dict.fromkeys(one.reasons for one in drawn))[:_SAMPLED_OUTPUTS]:
            if (room := room - len(reasons)) >= 0:
                sample.append(reasons)
        return self._plan(Proposing(), [sample])

    def _plan_sorting(self, kinds: Sequence[Kind]) -> Pass:
        return self._plan(Sorting(kinds), [[one.reasons] for one in self.low.outputs])

    def _plan(self, mode: Mode, calls: Sequence[Sequence[str]]) -> Pass:
        """A pass with an item for each call, whose outputs are the texts that the call shows."""
        judged, width = self.judged, len(calls[0])
        judge = replace(self.judge, max_tokens=max(self.judge.max_tokens, _REPLY_TOKENS))
        protocol = Protocol(width, blinding=True, order_seed=0)
        scorer = replace(judged.scorer, judges=(judge,), task=mode.task, protocol=protocol)
        items = [Item(str(number), judged.mode.describe_task()) for number in range(1, len(calls) + 1)]
        judging_set = JudgingSet(scorer.dataset_id, items, [judged.judging_set.runs[0]] * width, calls, task=mode.task)
        return Pass(scorer, judging_set, Question(mode), lambda item: {MAIN: [tuple(range(width))]})

    def _ask(self, step: str, plan: Pass) -> list[Reading]:
        Purchaser(self.project, self.config, self.invocation, step, tell).buy(plan)
        store = Store(self.project.verdicts)
        return [read_answer(store, request) for request in _list_requests(plan)]


def _list_requests(plan: Pass) -> list[Request]:
    return [next(plan.blocks(item)).requests[0] for item in range(len(plan.judging_set.items))]


def _assign(output: LowOutput, reading: Reading) -> Assignment:
    kinds = [place for place, fits in enumerate(reading.answer.values[0]) if fits] if reading.answer else None
    return Assignment(output.item_id, output.sample, kinds)
