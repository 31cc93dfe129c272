"""From a raw reply to an answer, or to the cause why there is none."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NoReturn

from rejudge.errors import SchemaViolationError
from rejudge.inputs.documents import Document
from rejudge.modes.base import Answer, Mode

REFUSAL = "refusal"
INPUT_TOO_LONG = "input_too_long"
TRUNCATED = "truncated"

_CAUSES = dict.fromkeys(("length", "max_tokens", "model_context_window_exceeded"), TRUNCATED)
_CAUSES |= {REFUSAL: "refused", "content_filter": "refused", INPUT_TOO_LONG: "input too long"}
_END_OF_THINKING = re.compile(r"</(think|thinking|thought|reasoning)>", re.IGNORECASE)
_FENCE = re.compile(r"```[A-Za-z]*(.*)```", re.DOTALL)


def find_cause(finish_reason: str) -> str | None:
    """Why a reply that ended so cannot count, whatever its text."""
    return _CAUSES.get(finish_reason)


def parse_reply(mode: Mode, text: str, finish_reason: str, shown: int) -> Answer:
    """One JSON object, perhaps in a code fence or after a thinking block. Prose is never searched for a score."""
    if cause := find_cause(finish_reason):
        raise SchemaViolationError(cause)
    for body in _find_bodies(text):
        fenced = _FENCE.fullmatch(body)
        try:
            reply = _DECODER.decode(fenced[1] if fenced else body)
        except (ValueError, RecursionError):
            continue
        if isinstance(reply, dict):
            return mode.read(reply, shown)
    raise SchemaViolationError("not JSON", "the reply is not one JSON object")


def _find_bodies(text: str) -> Iterator[str]:
    yield text.strip()
    for end in islice(_END_OF_THINKING.finditer(text), 20):  # some servers drop the opening tag
        yield text[end.end() :].strip()


def _build_object(pairs: list[tuple[str, Any]]) -> Document:
    if len(built := dict(pairs)) < len(pairs):
        raise ValueError("a key stands twice")
    return built


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


_DECODER = json.JSONDecoder(object_pairs_hook=_build_object, parse_constant=_refuse_constant)
