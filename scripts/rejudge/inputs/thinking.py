"""Thinking blocks: a model's private reasoning, left in its output."""

import re
from typing import Any

from rejudge.inputs.messages import THINKING_KEYS, THINKING_TYPES, split_transcript

# A tag in backticks is an answer that talks about the tag.
_TAG = re.compile(r"<(?<!`<)(/?)(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_PREAMBLE = re.compile(r"\s*(?:Redacted )?Thinking: ")  # promptfoo's
_PARAGRAPH = re.compile("\n\n")
_SIGNATURE = re.compile(r"\nSignature: \S*(?:\n\n|\s*$)")


def holds_thinking(text: str) -> bool:
    """For a plain output or a rendered transcript."""
    return ("<" in text or "hinking" in text) and bool(find_thoughts(text))


def find_thoughts(text: str) -> list[str]:
    """The text of each thinking block. What users and tools say in a transcript does not count."""
    if not (parts := split_transcript(text)):
        return _split(text)[0]
    own = [(heading, said) for heading, said in parts if heading.startswith("assistant") and "tool call" not in heading]
    return [text for heading, said in own for text in ([said] if heading.endswith(", thinking") else _split(said)[0])]


def strip_thinking(text: str) -> str:
    """The answer alone. An output that ends inside its thinking has no answer, and becomes blank."""
    return _split(text)[1]


def _split(text: str) -> tuple[list[str], str]:
    if preamble := _PREAMBLE.match(text):
        end = _SIGNATURE.search(text) or _PARAGRAPH.search(text)
        return [text[preamble.end() : end.start() if end else None]], text[end.end() :] if end else ""
    if "<" not in text:
        return [], text
    thoughts, kept = [], []
    start, opening = 0, None
    for tag in _TAG.finditer(text):
        if not tag[1]:
            opening = opening or tag
        elif opening or not start:  # some servers drop the first opening tag
            kept.append(text[start : opening.start()] if opening else "")
            thoughts.append(text[opening.end() if opening else 0 : tag.start()].strip())
            start, opening = tag.end(), None
    if opening and not text[start : opening.start()].strip():
        return [*thoughts, text[opening.end() :].strip()], "".join(kept).strip()
    return thoughts, "".join([*kept, text[start:]]).strip() if thoughts else text


def strip_thinking_parts(messages: list[Any]) -> list[Any]:
    """Messages without the assistant's thinking, in whichever shape they hold it."""
    return [
        _strip_message(message) if message.get("role") == "assistant" else message
        for message in messages
        if message.get("type") not in THINKING_TYPES
    ]


def _strip_message(message: dict[str, Any]) -> dict[str, Any]:
    def strip(part: Any) -> Any:
        if isinstance(part, dict) and isinstance(part.get("text"), str):
            return part | {"text": strip_thinking(part["text"])}
        return strip_thinking(part) if isinstance(part, str) else part

    content = message.get("content")
    if isinstance(content, list):
        content = [
            strip(part) for part in content if not isinstance(part, dict) or part.get("type") not in THINKING_TYPES
        ]
    return {key: value for key, value in message.items() if key not in THINKING_KEYS} | {"content": strip(content)}
