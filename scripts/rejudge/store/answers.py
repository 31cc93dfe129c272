"""Which of a request's stored replies counts, and what it says."""

from typing import NamedTuple

from rejudge.errors import SchemaViolationError, StoreError
from rejudge.modes.base import Answer
from rejudge.modes.replies import parse_reply
from rejudge.plan.requests import Request
from rejudge.store.verdicts import Store, Verdict


class Reading(NamedTuple):
    verdict: Verdict  # the lowest attempt that parses; otherwise the last
    answer: Answer | None
    cause: str | None  # why there is no answer
    cost_usd: float  # of all the attempts


def read_verdict(request: Request, verdict: Verdict) -> Answer:
    prompt = request.prompt
    return parse_reply(prompt.question.mode, verdict.reply, verdict.finish_reason, prompt.size, verdict.reasoning)


def read_answer(store: Store, request: Request) -> Reading:
    if not (verdicts := store.read(request.key)):
        raise StoreError(
            f"{store.folder}: the verdict {request.key} is missing. Run `snakemake judged_runs` to buy it."
        )
    cost = sum([verdict.cost_usd for verdict in verdicts])
    for verdict in verdicts:
        try:
            return Reading(verdict, read_verdict(request, verdict), None, cost)
        except SchemaViolationError as error:
            cause = error.cause
    return Reading(verdicts[-1], None, cause, cost)
