"""Turning results into JSON."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from rejudge.files import round_floats

Interval = tuple[float, float]  # NaN where there is none, and infinite at an open end: both are null in JSON
OPTIONAL = {"optional": True}  # a field's metadata: it is left out of the JSON while it is None or empty
INLINED = {"optional": True, "inlined": True}  # its own keys stand among its owner's


def to_json(value: Any) -> Any:
    if is_dataclass(value):
        document: dict[str, Any] = {}
        for part in fields(value):
            inner = to_json(getattr(value, part.name))
            if not (part.metadata.get("optional") and inner in (None, {}, [])):
                document |= inner if part.metadata.get("inlined") else {part.name: inner}
        return document
    if isinstance(value, Mapping):
        return {str(key): to_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(inner) for inner in value]
    return round_floats(value)
