"""The reply schema as a server can take it. The request's key and our own check of the reply use the whole one."""

from typing import Any

from rejudge.inputs.documents import Document
from rejudge.inputs.providers import Provider

# Anthropic does not publish the limit of its grammars. 68 properties were seen to compile, and 80 to hang.
_MOST_CLAUDE_PROPERTIES = 68


def fit_schema(schema: Document, model: str, provider: Provider) -> Document | None:
    """None where no schema can be sent. The prompt describes the reply in any case."""
    if (provider.protocol == "anthropic" or "claude" in model) and _count_properties(schema) > _MOST_CLAUDE_PROPERTIES:
        return None
    return _drop_number_enums(schema) if "gemini" in model or provider.name == "gemini" else schema


def _count_properties(schema: Document) -> int:
    inner = sum([1 + _count_properties(part) for part in schema.get("properties", {}).values()])
    return inner + (_count_properties(schema["items"]) if "items" in schema else 0)


def _drop_number_enums(schema: Document) -> Document:
    """Gemini's enums hold only strings."""
    fitted: dict[str, Any] = dict(schema)
    if schema.get("type") == "integer" and (levels := fitted.pop("enum", None)):
        fitted |= {"minimum": min(levels), "maximum": max(levels)}
    if "properties" in schema:
        fitted["properties"] = {name: _drop_number_enums(part) for name, part in schema["properties"].items()}
    if "items" in schema:
        fitted["items"] = _drop_number_enums(schema["items"])
    return fitted
