"""From a raw reply to an answer, or to the cause why there is none."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NoReturn

from rejudge.errors import SchemaViolationError
from rejudge.inputs.documents import Document
from rejudge.modes.base import Answer, Mode

# Finish reasons of our own. With the last two, the verdict's text is the server's error.
REFUSAL = "refusal"
INPUT_TOO_LONG = "input_too_long"
REJECTED = "rejected"

TRUNCATED = "truncated"

_CAUSES = dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), TRUNCATED)
_CAUSES |= dict.fromkeys((REFUSAL, "content_filter", "guardrail_intervened"), "refused")
_CAUSES |= {INPUT_TOO_LONG: "input too long", REJECTED: "rejected by the server"}
_CAUSES |= {"schema_enforcement_failed": "discarded by the server"}

_THINKING = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_LANDMARK = re.compile(
    rf"(?P<opens>[<\[◁]{_THINKING}[>\]▷]|<\|(?:start_|begin_of_){_THINKING}\|>|<\|channel\|?>\s*(?:analysis|thought))"
    rf"|(?P<closes>[<\[◁]/{_THINKING}[>\]▷]|<\|end_(?:of_)?{_THINKING}\|>|<\|channel\|>\s*final|<channel\|>"
    r"|assistantfinal)"
    r"|\{(?=\s*[\"'}])",
    re.IGNORECASE,
)
_MOST_LANDMARKS = 2000  # a broken object costs a pass over the text
_NO_WORDS = re.compile(r"(?:<\|\w+\|>|</\w+>|\W)*+")


def find_cause(finish_reason: str) -> str | None:
    """Why a reply that ended so cannot count, whatever its text. Gemini adds a detail after a colon."""
    return _CAUSES.get(finish_reason.partition(":")[0].lower())


def parse_reply(mode: Mode, text: str, finish_reason: str, size: int, reasoning: str = "") -> Answer:
    """Read the one JSON object that stands outside the thinking. Prose is never searched for a score.

    Some servers put the whole reply into the reasoning field. An object there counts only if the text is empty and
    no word follows the object, since it may otherwise be a draft.
    """
    if cause := find_cause(finish_reason):
        raise SchemaViolationError(cause)
    body = text.strip() or reasoning.strip()
    try:
        found = [(_DECODER.decode(body), len(body))]
    except (ValueError, RecursionError):
        found = _find_objects(body)
    if not found or not all(isinstance(reply, dict) for reply, _ in found):
        raise SchemaViolationError("not JSON", "the reply is not one JSON object")
    reply, end = found[-1]
    if any(other != reply for other, _ in found[:-1]):
        raise SchemaViolationError("not JSON", "the reply holds objects that differ")
    if not text.strip() and not _NO_WORDS.fullmatch(body, end):
        raise SchemaViolationError("not JSON", "the reply is empty, and its reasoning does not end in a verdict")
    return mode.read(reply, size)


def _find_objects(text: str) -> list[tuple[Any, int]]:
    """The objects outside the thinking, each with where it ends. A broken one is None."""
    found: list[tuple[Any, int]] = []
    thinking = False
    for count, (kind, reply, end) in enumerate(islice(_scan(text), _MOST_LANDMARKS), 1):
        if count == _MOST_LANDMARKS:
            return []
        if kind == "closes" and not thinking:  # some servers drop the opening tag
            found.clear()
        if kind:
            thinking = kind == "opens"
        elif not thinking:
            found.append((reply, end))
    return found


def _scan(text: str) -> Iterator[tuple[str | None, Any, int]]:
    """Marks of thinking, and objects. A mark that is quoted inside an object is passed over with it."""
    end = 0
    while landmark := _LANDMARK.search(text, end):
        reply, end = None, landmark.end()
        if not landmark.lastgroup:
            with suppress(ValueError, RecursionError):
                reply, end = _DECODER.raw_decode(text, landmark.start())
        yield landmark.lastgroup, reply, end


def _build_object(pairs: list[tuple[str, Any]]) -> Document:
    if len(built := dict(pairs)) < len(pairs):
        raise ValueError("a key stands twice")
    return built


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


_DECODER = json.JSONDecoder(object_pairs_hook=_build_object, parse_constant=_refuse_constant)
