"""Checking one judge's settings with two tiny calls."""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from enum import Enum
from typing import NamedTuple

from rejudge.buy.budget import Budget
from rejudge.buy.orders import Order
from rejudge.buy.prices import Tariff
from rejudge.buy.providers.base import Failure, Habits, Reply, Trouble
from rejudge.buy.providers.clients import Clients
from rejudge.buy.receipts import check_prompt_read
from rejudge.buy.trial import order_trial, send_trial
from rejudge.display import format_usd
from rejudge.errors import InputError, SchemaViolationError
from rejudge.modes.replies import TRUNCATED, find_cause, parse_reply

_TINY_LIMIT = 16  # the lowest that all servers take, and less than the trial's reply needs


class Grade(Enum):
    OK = "ok"
    NOTE = "note"  # a pass will work, though not as well as it could
    FAILED = "FAILED"


class Check(NamedTuple):
    subject: str
    grade: Grade
    text: str


async def check_judge(tariff: Tariff, budget: Budget, clients: Clients) -> AsyncIterator[Check]:
    """It ends at a failure that leaves nothing else to be learnt."""
    judge, provider, subject = tariff.judge, tariff.provider, "key"
    try:
        clients.connect([provider.name])
        subject = "price"
        order = order_trial(tariff)
    except InputError as error:
        yield Check(subject, Grade.FAILED, str(error))
        return
    if provider.api == "fake":
        yield Check("model", Grade.OK, "The fake provider is built in, and makes no call.")
        return
    reply, usd = await send_trial(order, budget, clients)
    if isinstance(reply, Failure):
        yield Check(_find_subject(reply), Grade.FAILED, str(reply))
        return
    yield Check("key", Grade.OK, f"{provider.api_key_env} is accepted." if provider.api_key_env else "None is named.")
    yield Check("address", Grade.OK, f"{provider.base_url} answers.")
    yield Check("model", Grade.OK, f"`{judge.model}` answers" + (f", as `{reply.model}`." if reply.model else "."))
    habits = clients.habits[provider.name][judge.model]
    sent_as = habits.token_limit_key
    limited, more_usd = await send_trial(order_trial(tariff, _TINY_LIMIT), budget, clients)
    yield _check_limit(limited, tariff, sent_as)
    for check in _check_reply(reply, order, habits):
        yield check
    rates = tariff.rates(0)
    origin = "the judge's `price`" if judge.price else "genai-prices"
    stated = f"${rates['input']:g} in and ${rates['output']:g} out for a million tokens, from {origin}."
    reported = " The server reports each call's cost, and that is used." if reply.cost_usd else ""
    yield Check("price", Grade.OK, f"{stated}{reported} This check cost {format_usd(usd + more_usd)}.")


def _find_subject(failure: Failure) -> str:
    if failure.status in (401, 402, 403) or (failure.trouble is Trouble.FATAL and failure.status in (0, 429)):
        return "key"
    if failure.trouble is not Trouble.REJECTED:
        return "address"
    if "max_tokens" in failure.words or "max_completion_tokens" in failure.words:
        return "token limit"
    return "address" if failure.status == 404 and "model" not in failure.words.lower() else "model"


def _check_limit(reply: Reply | Failure, tariff: Tariff, sent_as: str) -> Check:
    provider = tariff.provider
    has_two_names = provider.api in ("openai", "azure")
    name = sent_as if has_two_names else "num_predict" if provider.api == "ollama" else "max_tokens"
    setting = f"`providers.{provider.name}.token_limit_key`"
    if isinstance(reply, Failure):
        return Check("token limit", Grade.NOTE, f"`{name}` could not be tried with a low value. {reply.message}")
    used = reply.usage["output"] if reply.usage else 0
    if used > _TINY_LIMIT and find_cause(reply.finish_reason) != TRUNCATED:
        other = "max_completion_tokens" if name == "max_tokens" else "max_tokens"
        remedy = f"Set {setting} to {other}." if has_two_names else "Check any gateway that stands between."
        grade = Grade.FAILED if used > 2 * _TINY_LIMIT else Grade.NOTE  # some servers round a low limit up
        return Check("token limit", grade, f"With `{name}` at {_TINY_LIMIT}, the reply took {used:,} tokens. {remedy}")
    if has_two_names and name != provider.token_limit_key:
        return Check("token limit", Grade.NOTE, f"Only `{name}` works. Set {setting} to it, to save rejected calls.")
    return Check("token limit", Grade.OK, f"`{name}` is respected.")


def _check_reply(reply: Reply, order: Order, habits: Habits) -> Iterator[Check]:
    judge, prompt, provider = order.request.judge, order.request.prompt, order.tariff.provider
    is_cut = find_cause(reply.finish_reason) == TRUNCATED
    setting = f"`providers.{provider.name}.structured_output`"
    grade, text = Grade.FAILED, f"The reply was {reply.text[:200]!r}. Use a model that can follow a JSON schema."
    with suppress(SchemaViolationError):
        parse_reply(prompt.question.mode, reply.text, reply.finish_reason, prompt.size, reply.reasoning)
        grade, text = Grade.OK, f"{setting} is false; the reply parses without a schema."
        if prompt.size in habits.took_schema:
            text = "The schema is accepted, and the reply parses."
        elif provider.structured_output:
            grade, text = (
                Grade.NOTE,
                f"The schema is rejected, but the reply parses without it. Set {setting} to false.",
            )
    yield Check(
        "structured output", *((Grade.NOTE, "Unknown, since the reply was cut off.") if is_cut else (grade, text))
    )
    yield _check_thinking(reply, judge.max_tokens, is_cut)
    if not reply.usage:
        yield Check(
            "usage", Grade.NOTE, "None is reported, so each call is charged its worst case. Lower `max_tokens`."
        )
    elif error := check_prompt_read(reply, prompt, order.tariff):
        yield Check("usage", Grade.FAILED, str(error))
    else:
        yield Check("usage", Grade.OK, f"{reply.usage['input']:,} tokens in and {reply.usage['output']:,} out.")


def _check_thinking(reply: Reply, max_tokens: int, is_cut: bool) -> Check:
    remedy = "Raise the judge's `max_tokens`, or lower its `reasoning`."
    if is_cut:
        return Check("thinking", Grade.FAILED, f"Even a tiny reply was cut off at {max_tokens:,} tokens. {remedy}")
    unseen = reply.usage["output"] - len(reply.text) // 2 if reply.usage else 0
    if not (reply.reasoning or unseen > 10 or "think>" in reply.text):
        return Check("thinking", Grade.OK, "It did not think on this question.")
    used = reply.usage["output"] if reply.usage else (len(reply.reasoning) + len(reply.text)) // 4
    found = f"It thinks: a tiny question took {used:,} of its {max_tokens:,} tokens."
    # Real items take several times the thinking of this one.
    return Check("thinking", *((Grade.NOTE, f"{found} {remedy}") if used * 5 > max_tokens else (Grade.OK, found)))
