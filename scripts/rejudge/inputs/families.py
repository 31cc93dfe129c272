"""Which vendor's family a model belongs to."""

import re

_FAMILIES = {
    "openai": r"openai|(chat)?gpt|o[1-9](?![a-z0-9])",
    "anthropic": "anthropic|claude",
    "google": "google|gemini|gemma|palm",
    "meta": "meta|(code)?llama",
    "mistral": "mistral|mistralai|mixtral|codestral|ministral|magistral",
    "qwen": "qwen|qwq|alibaba",
    "deepseek": "deepseek",
    "xai": "xai|grok",
}


def find_family(name: str) -> str:
    """The family of a model or vendor name. An unknown name's family is its first word."""
    parts = name.strip().casefold().split("/")
    for part in reversed(parts):  # in `openrouter/openai/gpt-6` the model says most
        found = {
            match.start(): family
            for family, pattern in _FAMILIES.items()
            if (match := re.search(f"(?<![a-z])({pattern})(?![a-z])", part))
        }
        if found:
            return found[min(found)]
    return re.split(r"[-_:\s]", parts[-1])[0]


def normalise_family(family: str) -> str:
    """A declared family, with `OpenAI` and `gpt` as one. Other names stay as they are, case aside."""
    word = family.strip().casefold()
    return next((name for name, pattern in _FAMILIES.items() if re.fullmatch(pattern, word)), word)


def shares_family(judge_model: str, candidate_model: str | None) -> bool:
    """Whether a judge would be scoring its own family, going by the two models' names."""
    return bool(candidate_model) and find_family(judge_model) == find_family(candidate_model or "")
