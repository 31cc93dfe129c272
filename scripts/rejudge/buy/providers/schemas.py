"""The reply schema as a server can take it. The request's key and our own check of the reply use the whole one."""

from collections.abc import Callable

from rejudge.inputs.documents import Document
from rejudge.inputs.providers import Provider

# Anthropic does not publish the limit of its grammars. 68 properties were seen to compile, and 80 to hang.
_MOST_CLAUDE_PROPERTIES = 68


def fit_schema(schema: Document, model: str, provider: Provider) -> Document | None:
    """None where no schema can be sent. The prompt describes the reply in any case."""
    if provider.protocol == "anthropic" or "claude" in model:
        return _fit_parts(schema, _drop_max_items) if _count_properties(schema) <= _MOST_CLAUDE_PROPERTIES else None
    return _fit_parts(schema, _drop_number_enum) if "gemini" in model or provider.name == "gemini" else schema


def _count_properties(schema: Document) -> int:
    inner = sum([1 + _count_properties(part) for part in schema.get("properties", {}).values()])
    return inner + (_count_properties(schema["items"]) if "items" in schema else 0)


def _fit_parts(schema: Document, fit: Callable[[Document], None]) -> Document:
    """A copy of the schema in which `fit` has changed each part."""
    fit(fitted := dict(schema))
    if "properties" in schema:
        fitted["properties"] = {name: _fit_parts(part, fit) for name, part in schema["properties"].items()}
    if "items" in schema:
        fitted["items"] = _fit_parts(schema["items"], fit)
    return fitted


def _drop_max_items(part: Document) -> None:
    """Anthropic rejects a schema that limits a list's length."""
    part.pop("maxItems", None)


def _drop_number_enum(part: Document) -> None:
    """Gemini's enums hold only strings."""
    if part.get("type") == "integer" and (levels := part.pop("enum", None)):
        part |= {"minimum": min(levels), "maximum": max(levels)}
