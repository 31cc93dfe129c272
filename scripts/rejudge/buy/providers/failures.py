"""What an error response means, as far as its status and its stated wait can tell."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from rejudge.buy.providers.base import Trouble

_NO_MONEY = re.compile(r"insufficient_quota|spend_?limit|credit[ _]balance", re.I)
_CREDIT = "Add credit, or raise the account's spending limit."
_ADVICE = {
    400: "Check the judge's `model`, `max_tokens`, `temperature` and `reasoning`, and the size of the model's context.",
    401: "Check the key in the variable that `api_key_env` names.",
    402: _CREDIT,
    403: "Check that the key may use this model.",
    404: "Check the judge's `model` and the provider's `base_url`.",
    407: "The proxy wants credentials: put them into HTTPS_PROXY or HTTP_PROXY, or list the host in NO_PROXY.",
    413: "Raise the limit of the plan or the server, or lower `max_tokens` or `protocol.outputs_per_call`.",
    429: "Set the provider's `requests_per_minute` or `tokens_per_minute`, or raise the limit of the plan.",
    500: "If the server is your own, check its log and the size of its context, or lower `concurrency`.",
}

_UNITS = {"ms": 0.001, "millisecond": 0.001, "second": 1, "sec": 1, "s": 1, "minute": 60, "min": 60, "m": 60}
_UNITS |= {"hour": 3600, "h": 3600}
_SPAN = rf"(\d{{1,9}}(?:\.\d+)?) ?({'|'.join(_UNITS)})s?(?![a-z])"
_WAIT_IN_WORDS = re.compile(rf"(?:retry|again|wait|reset)[^\d.]{{0,30}}((?:{_SPAN} ?)+)", re.I)
_WAIT_IN_FIELD = re.compile(
    r'"retry[_-]?(?:after|delay|in)[_-]?(ms)?(?:seconds|secs?|s)?": ?"?(\d+(?:\.\d+)?)"?[,}]', re.I
)


def classify(status: int, text: str, headers: Mapping[str, str]) -> tuple[Trouble, str]:
    """The kind of trouble, and what to change if it lasts."""
    advice = _ADVICE.get(status) or _ADVICE[500 if status >= 500 or status == 200 else 404 if status < 400 else 400]
    if status == 429 and _NO_MONEY.search(text):
        return Trouble.FATAL, _CREDIT
    if status in (429, 529) or (status == 402 and "retry-after" in headers):
        return Trouble.RATE_LIMIT, advice
    if status in (200, 408, 409) or status >= 500:
        return Trouble.TRANSIENT, advice
    return Trouble.FATAL if status in (401, 402, 407) or status < 400 else Trouble.REJECTED, advice


def read_error(text: str) -> tuple[int | None, str]:
    """The status that a body gives itself, and its words. Gemini wraps an error in a list, OpenRouter in a choice."""
    with suppress(ValueError, RecursionError):
        for error in _find_errors(json.loads(text)):
            if isinstance(error, str):
                return None, error
            code, message = str(error.get("code")), error.get("message")
            status = int(code) if re.fullmatch(r"[45]\d\d", code) else None
            if not isinstance(message, str) or error.get("metadata"):  # a gateway keeps the host's own words there
                return status, json.dumps(error, ensure_ascii=False)
            return status, f"{message} ({code})" if error.get("code") and not status else message
    return None, text


def _find_errors(body: Any) -> Iterator[Any]:
    if isinstance(body, list):
        for entry in body:
            yield from _find_errors(entry)
    elif isinstance(body, dict):
        if isinstance(error := body.get("error"), dict | str) and error:
            yield error
        yield from _find_errors(body.get("choices"))


def read_wait(text: str, headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks for, in a header or in the body."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d*)?", headers.get(name, "")):
            return float(headers[name]) * unit
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0)
    body = " ".join(text[:10_000].split()).replace(" }", "}")
    waits = [float(number) * (0.001 if in_ms else 1) for in_ms, number in _WAIT_IN_FIELD.findall(body)]
    for found in _WAIT_IN_WORDS.finditer(body):
        waits.append(sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, found[1].lower())))
    return max(waits, default=None)
