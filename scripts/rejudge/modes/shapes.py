"""The pieces from which modes build a reply's schema, and check a reply against it."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from rejudge.errors import SchemaViolationError
from rejudge.inputs.documents import Document

REASON_FIRST = 'Write each "reason" before its verdict: one or two sentences on what decides it.'
INVENTED_REASON = "A simulated judge gave this verdict from counts of words, and it has no view of what they mean."


def build_object(properties: Document, reason: bool = False) -> Document:
    """The subset of JSON Schema that both vendors enforce: fixed keys, all required.

    A model writes the keys in this order, so a reason comes first, where it can still change the verdict.
    """
    properties = {"reason": {"type": "string"}} | properties if reason else properties
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def build_number(size: int) -> Document:
    """The number of one of `size` outputs, criteria or kinds."""
    return {"type": "integer", "enum": list(range(1, size + 1))}


def expect_keys(reply: Any, keys: Iterable[str], cause: str = "wrong keys") -> None:
    if not isinstance(reply, dict) or reply.keys() != set(keys):
        raise SchemaViolationError(cause, f"expected exactly the keys {', '.join(keys)}")


def expect_among(value: Any, allowed: Sequence[int]) -> int:
    """`4`, `4.0` and `"4"` are one number."""
    number = float(value) if type(value) is str and re.fullmatch(r" *-?[0-9]{1,9}(\.0+)? *", value) else value
    if type(number) not in (int, float) or number not in allowed:
        raise SchemaViolationError("off the scale", f"{repr(value)[:40]} is not an allowed value")
    return int(number)


def expect_text(value: Any, cause: str = "no reason") -> str:
    """JSON can escape half of a character, which no file could then hold."""
    if not isinstance(value, str) or not value.strip():
        raise SchemaViolationError(cause)
    return value if value.isascii() else value.encode(errors="replace").decode()
