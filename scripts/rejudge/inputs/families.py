"""Which vendor's family a model belongs to."""

import re

_FAMILIES = {
    "openai": r"openai|(chat)?gpt|o[1-9](?![a-z0-9])",
    "anthropic": "anthropic|claude",
    "google": "google|gemini|gemma|palm",
    "meta": "meta|(code)?llama",
    "mistral": "mistral|mistralai|mixtral|codestral|ministral|magistral|devstral|pixtral|voxtral|mathstral",
    "qwen": "qwen|qwq|alibaba",
    "deepseek": "deepseek",
    "xai": "xai|grok",
    "microsoft": "microsoft|phi",
    "amazon": "amazon|nova|titan",
    "cohere": "cohere|command|aya",
    "ibm": "ibm|granite",
    "moonshot": "moonshot|moonshotai|kimi",
    "zhipu": "zhipu|zai|(chat)?glm",
}
_REGION = re.compile(r"^(us|us-gov|eu|apac|au|ca|jp|global)\.")  # Bedrock puts one before the vendor's name


def find_family(name: str) -> str:
    """The family of a model or vendor name. An unknown name's family is its first word, less a version."""
    parts = name.strip().casefold().split("/")
    for part in reversed(parts):  # in `openrouter/openai/gpt-6` the model says most
        found = {
            match.start(): family
            for family, pattern in _FAMILIES.items()
            if (match := re.search(f"(?<![a-z])({pattern})(?![a-z])", part))
        }
        if found:
            return found[min(found)]
    word = re.split(r"[-_:.\s]", _REGION.sub("", parts[-1]))[0]
    return word.rstrip("0123456789") or word


def normalise_family(family: str) -> str:
    """A declared family, with `OpenAI` and `gpt` as one. Other names stay as they are, case aside."""
    word = family.strip().casefold()
    return next((name for name, pattern in _FAMILIES.items() if re.fullmatch(pattern, word)), word)


def shares_family(judge_model: str, candidate_model: str | None) -> bool:
    """Whether a judge would be scoring its own family, going by the two models' names."""
    return bool(candidate_model) and find_family(judge_model) == find_family(candidate_model or "")
