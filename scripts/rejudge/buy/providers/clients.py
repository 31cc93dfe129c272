"""Opening a client for each provider that is called."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Self

from rejudge.buy.providers.base import Client
from rejudge.errors import InputError
from rejudge.inputs.config import Provider

if TYPE_CHECKING:
    from rejudge.buy.providers.sdk import SdkClient


class Clients:
    def __init__(self, providers: Mapping[str, Provider]) -> None:
        self.providers = providers
        self._open: dict[str, Client] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for client in self._open.values():
            await client.close()

    def connect(self, names: Iterable[str]) -> None:
        """Open all of them now, so that a missing key is found before anything is bought."""
        keys = {name: find_key(self.providers[name]) for name in names if name not in self._open}
        for name, key in keys.items():
            self._open[name] = _open_client(self.providers[name], key)

    def __getitem__(self, name: str) -> Client:
        if name not in self._open:
            self.connect([name])
        return self._open[name]

    def batching(self, name: str) -> "SdkClient":
        from rejudge.buy.providers.sdk import SdkClient

        client = self[name]
        assert isinstance(client, SdkClient)
        return client

    def can_reach(self, name: str) -> bool:
        provider = self.providers.get(name)
        return provider is not None and (not provider.api_key_env or bool(os.environ.get(provider.api_key_env)))


def find_key(provider: Provider) -> str | None:
    """Only from the variable that the provider names."""
    redirect = f"{provider.name.upper()}_BASE_URL"
    if provider.is_vendor and os.environ.get(redirect, "").rstrip("/") not in ("", provider.base_url):
        raise InputError(
            f"{redirect} is set, but rejudge takes addresses from its config, and would send your key and texts to "
            f"{provider.base_url}. Unset it, or set `base_url` and `api_key_env` under `providers.{provider.name}`."
        )
    if provider.api_key_env is None:
        return None
    key = os.environ.get(provider.api_key_env, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise InputError(
            f"The provider `{provider.name}` needs its key in the environment variable {provider.api_key_env}, "
            f"which {'holds characters that no key has' if key else 'is not set'}. Set it, and run again."
        )
    return key


def _open_client(provider: Provider, key: str | None) -> Client:
    if provider.api == "openai":
        from rejudge.buy.providers.openai_api import OpenAiClient

        return OpenAiClient(provider, key)
    if provider.api == "anthropic":
        from rejudge.buy.providers.anthropic_api import AnthropicClient

        return AnthropicClient(provider, key)
    from rejudge.buy.providers.fake import FakeClient

    return FakeClient()
