"""Claude on Amazon Bedrock, Google Vertex AI and Microsoft Foundry."""

import os
from typing import Any

import anthropic

from rejudge.buy.providers.anthropic_api import AnthropicClient
from rejudge.buy.providers.cloud import CloudClient


class BedrockClient(CloudClient, AnthropicClient):
    def open_sdk(self, **settings: Any) -> Any:
        if not (self.secrets.key or os.environ.get("AWS_BEARER_TOKEN_BEDROCK")):
            self.require("boto3", "bedrock", "AWS_BEARER_TOKEN_BEDROCK")
        return anthropic.AsyncAnthropicBedrock(api_key=self.secrets.key, aws_region=self.provider.region, **settings)


class VertexClient(CloudClient, AnthropicClient):
    def open_sdk(self, **settings: Any) -> Any:
        if not self.secrets.key:
            self.require("google.auth", "vertex")
        settings |= {"region": self.provider.region, "project_id": self.provider.project}
        return anthropic.AsyncAnthropicVertex(access_token=self.secrets.key, **settings)


class FoundryClient(CloudClient, AnthropicClient):
    def open_sdk(self, **settings: Any) -> Any:
        settings["base_url"] = settings["base_url"].removesuffix("/anthropic") + "/anthropic"
        return anthropic.AsyncAnthropicFoundry(**settings, **self.sign_in_to_azure("https://ai.azure.com/.default"))
