"""Opening a client for each provider that is called."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Self, cast

from rejudge.buy.providers.base import Client, Habits
from rejudge.buy.providers.secrets import find_secrets
from rejudge.errors import InputError
from rejudge.inputs.providers import APIS, Provider

if TYPE_CHECKING:
    from rejudge.buy.providers.sdk import SdkClient


class Clients:
    """Leaving it closes the connections. It can be entered again, and then still knows the servers' habits."""

    def __init__(self, providers: Mapping[str, Provider]) -> None:
        self.providers = providers
        self.habits: dict[str, Mapping[str, Habits]] = {
            name: defaultdict(partial(Habits, provider.token_limit_key)) for name, provider in providers.items()
        }
        self._open: dict[str, Client] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._open:
            await self._open.popitem()[1].close()

    def connect(self, names: Iterable[str]) -> None:
        """Open all of them now, so that a missing key is found before anything is bought."""
        found = {name: find_secrets(self.providers[name]) for name in names if name not in self._open}
        for name, secrets in found.items():
            module, adapter = APIS[self.providers[name].api].client.split(".")
            open_client = getattr(import_module(f"rejudge.buy.providers.{module}"), adapter)
            self._open[name] = open_client(self.providers[name], secrets, self.habits[name])

    def __getitem__(self, name: str) -> Client:
        if name not in self._open:
            self.connect([name])
        return self._open[name]

    def batching(self, name: str) -> "SdkClient":
        return cast("SdkClient", self[name])

    def can_reach(self, name: str) -> bool:
        try:
            return name in self.providers and bool(find_secrets(self.providers[name]))
        except InputError:
            return False
