"""From what a server answered to the verdict that is stored, and whether it may be stored at all."""

import re
import time
from collections.abc import Iterable

from rejudge.buy.prices import Tariff, charge
from rejudge.buy.providers.base import NO_TOKENS, Failure, Reply
from rejudge.errors import ProviderError
from rejudge.hashing import hash_value
from rejudge.inputs.documents import Document
from rejudge.modes.replies import INPUT_TOO_LONG, REFUSAL, REJECTED
from rejudge.plan.prompts import Prompt
from rejudge.store.verdicts import Store, Verdict

# Values of `repeat` that no pass uses, so that what is stored under them never enters a score.
PROBE_REPEAT = -1
WITHHELD_REPEAT = -2  # and below

_BYTES_A_TOKEN = 4.5  # of English prose
_FEWEST_UNREAD_TOKENS = 150

# These only choose the name of a cause. Whether an error is stored never depends on its wording.
_TOO_LONG = re.compile(r"context[ _](length|window|size|limit)|too[ _](long|large)|token count", re.I)
_FILTERED = re.compile(r"content[ _](filter|policy)|invalid_prompt|_policy|moderation|guardrail", re.I)


def build_verdict(
    asked: Document, attempt: int, max_tokens: int, reply: Reply, tariff: Tariff, worst_usd: float, at: float
) -> Verdict:
    """A reply without usage is charged its reservation, never nothing.

    The server's own figure for the cost wins, unless it is zero: a gateway may say so of a call that another host
    bills, and no cap would ever be reached.
    """
    rates = tariff.rates(reply.usage["input"] if reply.usage else 0, at)
    if not (cost := reply.cost_usd):
        cost = charge(reply.usage, rates) if reply.usage else round(worst_usd, 12)
    return Verdict(
        *(asked, attempt, reply.text, reply.finish_reason, reply.model, reply.usage, rates, cost, tariff.batch),
        reasoning=reply.reasoning,
        max_tokens=None if max_tokens == asked["max_tokens"] else max_tokens,
        bought_on=time.strftime("%Y-%m-%d", time.gmtime(at)),
        address=tariff.provider.address,
    )


def build_rejection(failure: Failure) -> Reply:
    """A server's lasting answer to one request. Stored, it lets a clone rebuild the same result without a key."""
    words = failure.words or failure.message
    too_long = failure.status == 413 or _TOO_LONG.search(words)
    finish = INPUT_TOO_LONG if too_long else REFUSAL if _FILTERED.search(words) else REJECTED
    return Reply(words, finish, "", NO_TOKENS)


def withhold(store: Store, verdicts: Iterable[Verdict]) -> None:
    """Keep paid replies under keys that no pass reads."""
    for verdict in verdicts:
        asked = verdict.asked | {"repeat": WITHHELD_REPEAT - verdict.asked["repeat"]}
        store.write(hash_value(asked, 32), verdict._replace(asked=asked))


def count_fewest_tokens(prompt: Prompt) -> int:
    """Fewer than any tokenizer needs: a token for each word, or for ten characters of a script without spaces."""
    words = f"{prompt.question.instructions} {prompt.prefix} {prompt.rest}".split()
    unspaced = sum([len(word) // 10 for word in words if len(word) >= 20 and len(set(word)) > 8])
    return min(len(words) + unspaced, int(prompt.total_bytes / _BYTES_A_TOKEN))


def check_prompt_read(reply: Reply, prompt: Prompt, tariff: Tariff) -> ProviderError | None:
    """The first test, by size alone, spares most replies the counting of words."""
    is_suspect = explain_unread(reply, int(prompt.total_bytes / _BYTES_A_TOKEN), tariff)
    return is_suspect and explain_unread(reply, count_fewest_tokens(prompt), tariff)


def explain_unread(reply: Reply, fewest_tokens: int, tariff: Tariff) -> ProviderError | None:
    """Why a reply is no verdict, if its usage shows that the server cut the prompt."""
    if not (reply.usage and (read := reply.usage["input"]) and tariff.provider.check_prompt_tokens):
        return None
    # A count that just fills a usual size of context is suspect even where a thrifty tokenizer could explain it.
    fills_context = read > 1000 and (1 << (read - 1).bit_length()) - read <= 1
    if read >= (
        1.2 * fewest_tokens if fills_context else min(0.9 * fewest_tokens, fewest_tokens - _FEWEST_UNREAD_TOKENS)
    ):
        return None
    name = tariff.provider.name
    return ProviderError(
        f"judge `{tariff.judge.name}`: the provider `{name}` read only {read:,} tokens of a prompt of about "
        f"{round(fewest_tokens * 1.3):,}, so it cut the prompt, and its reply is no verdict. Raise the size of the "
        f"server's context. If it is Ollama, set `providers.{name}.api: ollama`. If it merely counts wrongly, set "
        f"`providers.{name}.check_prompt_tokens: false`."
    )
