"""The reply schema as a server can take it. The request's key and our own check of the reply use the whole one."""

import json
from functools import lru_cache

from rejudge.inputs.documents import Document
from rejudge.plan.prompts import Question

# Anthropic does not publish the limit of its grammars. 68 properties were seen to compile, and 80 to hang.
_MOST_CLAUDE_PROPERTIES = 68


@lru_cache(maxsize=256)
def fit_schema(question: Question, size: int, model: str, protocol: str, provider: str) -> Document | None:
    """None where no schema can be sent. The prompt describes the reply in any case."""
    schema = question.schema(size)[0]
    if protocol == "anthropic" or "claude" in model:
        fits = _count_properties(schema) <= _MOST_CLAUDE_PROPERTIES
        return json.loads(json.dumps(schema), object_hook=_drop_max_items) if fits else None
    is_gemini = "gemini" in model or provider == "gemini"
    return json.loads(json.dumps(schema), object_hook=_drop_number_enum) if is_gemini else schema


def _count_properties(schema: Document) -> int:
    inner = sum([1 + _count_properties(part) for part in schema.get("properties", {}).values()])
    return inner + (_count_properties(schema["items"]) if "items" in schema else 0)


def _drop_max_items(part: Document) -> Document:
    """Anthropic rejects a schema that limits a list's length."""
    if part.get("type") == "array":
        part.pop("maxItems", None)
    return part


def _drop_number_enum(part: Document) -> Document:
    """Gemini's enums hold only strings."""
    if part.get("type") == "integer" and (levels := part.pop("enum", None)):
        part |= {"minimum": min(levels), "maximum": max(levels)}
    return part
