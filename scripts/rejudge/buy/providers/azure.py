"""Azure OpenAI. A judge's `model` is the name of a deployment."""

from typing import Any

import openai

from rejudge.buy.providers.cloud import CloudClient
from rejudge.buy.providers.openai_api import OpenAiClient


class AzureClient(CloudClient, OpenAiClient):
    def open_sdk(self, **settings: Any) -> Any:
        endpoint = settings.pop("base_url").removesuffix("/v1").removesuffix("/openai")
        settings |= self.sign_in_to_azure("https://cognitiveservices.azure.com/.default")
        return openai.AsyncAzureOpenAI(azure_endpoint=endpoint, api_version=self.provider.api_version, **settings)
