"""What the clouds' adapters share: their SDKs find credentials themselves, and rewrite each body."""

from abc import ABC
from importlib import import_module
from typing import Any

import httpx2

from rejudge.buy.providers.base import Failure, Trouble
from rejudge.buy.providers.sdk import SdkClient
from rejudge.errors import InputError
from rejudge.inputs.documents import Document
from rejudge.inputs.providers import AZURE_KEYS


class CloudClient(SdkClient, ABC):
    async def post(self, body: Document) -> Any:
        """As a mapping and to a relative path, or the SDK would not move the model's name into the address."""
        try:
            return await self.client.post(self.path, body=body, cast_to=httpx2.Response)
        except self.sdk.APIError:
            raise
        except Exception as error:  # each cloud's library for credentials has errors of its own
            problem = self.describe("has no credentials or settings that work", str(error))
            raise Failure(problem, Trouble.FATAL, advice="Sign in to the cloud, or set `api_key_env`.") from None

    def require(self, module: str, extra: str, variable: str = "the variable that `api_key_env` names") -> Any:
        try:
            return import_module(module)
        except ImportError:
            raise InputError(
                f"The provider `{self.provider.name}` needs a key in {variable} or, to sign in as the cloud's own "
                f"tools do, `pip install 'rejudge[{extra}]'`."
            ) from None

    def sign_in_to_azure(self, scope: str) -> Document:
        """By the key if there is one, otherwise by Microsoft Entra ID."""
        if self.secrets.key:
            return {"api_key": self.secrets.key}
        identity = self.require("azure.identity", "azure", AZURE_KEYS[self.provider.api])
        return {"azure_ad_token_provider": identity.get_bearer_token_provider(identity.DefaultAzureCredential(), scope)}
