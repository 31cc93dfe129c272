"""The servers that judges run on: the built-in ones, and those that the config describes."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlsplit

from rejudge.errors import InputError
from rejudge.hashing import hash_value
from rejudge.inputs.documents import Document


def _hosted(url: str, key: str, prices: str, **more: object) -> Document:
    return {"api": "openai", "base_url": url, "api_key_env": key, "prices": prices, "batch": False} | more


def _local(port: int, api: str = "openai") -> Document:
    url = f"http://127.0.0.1:{port}/v1"
    return {"api": api, "base_url": url, "token_limit_key": "max_tokens", "concurrency": 4, "batch": False}


PRESETS: dict[str, Document] = {
    "openai": _hosted("https://api.openai.com/v1", "OPENAI_API_KEY", "openai", batch=True),
    "anthropic": _hosted("https://api.anthropic.com", "ANTHROPIC_API_KEY", "anthropic", api="anthropic", batch=True),
    "openrouter": _hosted("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openrouter"),
    "gemini": _hosted("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "google"),
    "deepseek": _hosted("https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek"),
    "ollama": _local(11434, "ollama"),
    "vllm": _local(8000),
    "llamacpp": _local(8080),
    "fake": {"api": "fake", "base_url": "", "batch": False},
}


class Api(NamedTuple):
    """A value of a provider's `api`."""

    client: str  # its class, under `buy/providers/`
    protocol: str = "openai"  # whose schemas and cache marks its models take
    cloud: str | None = None  # the id of a cloud's prices in genai-prices
    needs: Mapping[str, str] = {"base_url": "http://127.0.0.1:8000/v1"}  # the settings that it must have, with examples
    has_batches: bool = False


APIS = {
    "openai": Api("openai_api.OpenAiClient", has_batches=True),
    "anthropic": Api("anthropic_api.AnthropicClient", "anthropic", has_batches=True),
    "ollama": Api("ollama.OllamaClient"),
    "azure": Api("azure.AzureClient", "openai", "azure", {"base_url": "https://NAME.openai.azure.com"}),
    "foundry": Api(
        "claude_clouds.FoundryClient", "anthropic", "azure", {"base_url": "https://NAME.services.ai.azure.com"}
    ),
    "bedrock": Api("claude_clouds.BedrockClient", "anthropic", "aws", {"region": "us-east-1"}),
    "vertex": Api("claude_clouds.VertexClient", "anthropic", "google", {"region": "global", "project": "my-project"}),
    "fake": Api("fake.FakeClient"),
}
AZURE_KEYS = {"azure": "AZURE_OPENAI_API_KEY", "foundry": "ANTHROPIC_FOUNDRY_API_KEY"}


@dataclass(frozen=True)
class Provider:
    """A server and how to treat it. Of all this, only the name enters a request's hash."""

    name: str
    api: str
    base_url: str
    api_key_env: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    region: str | None = None
    project: str | None = None
    api_version: str = "2025-04-01-preview"
    concurrency: int = 16
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None
    timeout_seconds: float = 300
    token_limit_key: str = "max_completion_tokens"
    may_rename_limit: bool = True  # the user has not chosen `token_limit_key`
    structured_output: bool = True
    check_prompt_tokens: bool = True
    batch: bool = True
    batch_size: int = 50_000
    prices: str | None = None

    @property
    def protocol(self) -> str:
        return APIS[self.api].protocol

    @property
    def is_vendor(self) -> bool:
        """Whether this is a built-in provider at its own address."""
        return self.base_url == PRESETS.get(self.name, {}).get("base_url")

    @cached_property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def is_local(self) -> bool:
        return bool(re.fullmatch(r"(.*\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1", self.host))

    def is_service(self, preset: str) -> bool:
        """Whether it has this built-in provider's name or its host."""
        return self.name == preset or (bool(self.host) and f"//{self.host}/" in PRESETS[preset]["base_url"] + "/")

    @cached_property
    def address(self) -> str:
        """What a verdict keeps of where it came from. The address itself may name a company or a project."""
        return hash_value([self.base_url, self.region, self.project])


def build_provider(name: str, given: Document) -> Provider:
    if name == "fake" and given.keys() & {"api", "base_url"}:
        raise InputError("config: `providers.fake` is built in and has no server. Give your provider another name.")
    api = APIS[api_name := _choose_api(name, given)]
    defaults = _describe_cloud(api_name, given) if api.cloud else dict(PRESETS.get(name, {}))
    if api_name == "ollama":
        defaults = PRESETS["ollama"] | defaults
    if "base_url" in given:
        given = given | {"base_url": given["base_url"].rstrip("/")}
        if not api.cloud and given["base_url"] != defaults.get("base_url"):
            defaults.pop("api_key_env", None)  # a vendor's key never follows a changed address by default
    if given.get("batch") and not api.has_batches:
        raise InputError(
            f"config: `providers.{name}`: rejudge uses no Batch API with `api: {api_name}`. Remove `batch`."
        )
    settings: Document = defaults | given | {"api": api_name, "may_rename_limit": "token_limit_key" not in given}
    settings["batch"] = api.has_batches and settings.get("batch", True)
    if absent := [f"`{key}` (such as {example})" for key, example in api.needs.items() if key not in settings]:
        raise InputError(f"config: `providers.{name}` has no {' and no '.join(absent)}. Add that.")
    provider = Provider(name, **settings)
    # One of these refuses the other name for the limit, and one ignores it.
    wants_max_tokens = provider.may_rename_limit and any(map(provider.is_service, ("openrouter", "deepseek")))
    return replace(provider, token_limit_key="max_tokens") if wants_max_tokens else provider


def _choose_api(name: str, given: Document) -> str:
    api = given.get("api", "").strip().lower() or PRESETS.get(name, {}).get("api", name)
    if api not in (known := [known for known in APIS if known != "fake"]) and name != "fake":
        found = f"`api: {given['api'][:80]}`" if "api" in given else "no `api`"
        raise InputError(f"config: `providers.{name}` has {found}. Set `api` to one of {', '.join(known)}.")
    # Asked in OpenAI's way, Ollama would cut a long prompt silently. Its client goes back to that way if it has to.
    return "ollama" if api == "openai" and re.search(r":11434/v1/?$", given.get("base_url", "")) else str(api)


def _describe_cloud(api: str, given: Document) -> Document:
    described: Document = {"prices": APIS[api].cloud}
    region = given.get("region")
    if api == "bedrock":
        described["base_url"] = f"https://bedrock-runtime.{region}.amazonaws.com"
    elif api == "vertex":
        wide = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
        described["base_url"] = f"https://{wide.get(str(region), f'{region}-aiplatform')}.googleapis.com/v1"
    elif os.environ.get(AZURE_KEYS.get(api, "")):
        described["api_key_env"] = AZURE_KEYS[api]
    return described
