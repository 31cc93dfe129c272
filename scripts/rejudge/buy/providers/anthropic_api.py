"""Anthropic's Messages API."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import anthropic
import httpx2

from rejudge.buy.orders import Order
from rejudge.buy.prices import Usage
from rejudge.buy.providers.base import Failure, Outcome, Reply, Trouble
from rejudge.buy.providers.sdk import CLOCK_SKEW, SdkClient, build_content, build_usage
from rejudge.inputs.documents import Document

_STATUS = {"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402, "permission_error": 403}
_STATUS |= {"not_found_error": 404, "request_too_large": 413}


class AnthropicClient(SdkClient):
    sdk = anthropic
    path = "/v1/messages"

    def open_sdk(self, **settings: Any) -> Any:
        return anthropic.AsyncAnthropic(api_key=self.secrets.key or "none", **settings)

    def build_body(self, order: Order, schema: Document | None) -> Document:
        judge = order.request.judge
        body: Document = {
            "model": judge.model,
            "max_tokens": order.max_tokens,
            "system": order.request.prompt.question.instructions,
            "messages": [{"role": "user", "content": build_content(order)}],
        }
        if schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        if judge.reasoning == "none":
            body["thinking"] = {"type": "disabled"}
        elif judge.reasoning is not None:
            body.setdefault("output_config", {})["effort"] = judge.reasoning
        if judge.temperature is not None:
            body["temperature"] = judge.temperature
        if self.provider.is_service("anthropic") and not order.tariff.batch:
            body["service_tier"] = "standard_only"
        return body

    def read_body(self, body: Any) -> Reply:
        text, thinking = (
            "".join([block[kind] for block in body["content"] if block["type"] == kind])
            for kind in ("text", "thinking")
        )
        finish, model = str(body.get("stop_reason") or ""), str(body.get("model") or "")
        return Reply(text, finish, model, _read_usage(body.get("usage")), thinking)

    async def prepare_batch(self, name: str, bodies: Sequence[tuple[str, bytes]]) -> Any:
        entries = (b'{"custom_id": "%b", "params": %b}' % (custom_id.encode(), body) for custom_id, body in bodies)
        return b'{"requests": [%b]}' % b",".join(entries)

    async def create_batch(self, name: str, prepared: Any) -> str:
        async with self.calling():
            response = await self.client.post("/v1/messages/batches", content=prepared, cast_to=httpx2.Response)
            return str(response.json()["id"])

    async def find_batch(self, name: str, sent_at: float, count: int) -> tuple[str | None, bool]:
        """A batch here has no label: only its results, once it has ended, tell whose it is."""
        candidates, certain = [], True
        async with self.calling():
            async for batch in self.client.messages.batches.list(limit=100):  # newest first
                if (created := batch.created_at.timestamp()) < sent_at - CLOCK_SKEW:
                    break
                if created < sent_at + CLOCK_SKEW and sum(batch.request_counts.to_dict().values()) == count:
                    candidates.append(batch.id)
        for remote_id in candidates:
            if (outcomes := await self.fetch_batch(remote_id)) is None:
                certain = False
            elif any(custom_id.endswith(name) for custom_id in outcomes):
                return remote_id, True
        return None, certain

    async def fetch_batch(self, remote_id: str) -> dict[str, Outcome] | None:
        async with self.calling():
            if (await self.client.messages.batches.retrieve(remote_id)).processing_status != "ended":
                return None
            # The SDK's own method would send the key to whatever `results_url` says.
            path = f"/v1/messages/batches/{quote(remote_id, safe='')}/results"
            lines = (await self.client.get(path, cast_to=httpx2.Response)).content.splitlines()
            entries = (json.loads(line) for line in lines if line.strip())
            return {entry["custom_id"]: self._read_result(entry["result"]) for entry in entries}

    def _read_result(self, result: Document) -> Outcome:
        if result["type"] == "succeeded":
            return self.interpret(200, result["message"])
        error: Any = result.get("error") or {}
        if status := _STATUS.get(error.get("error", error).get("type")):
            return self.interpret(status, error)
        return Failure(self.describe(f"left it unanswered: {result['type']}"), Trouble.TRANSIENT)


def _read_usage(usage: Any) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    keys = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    if counts := build_usage(*map(usage.get, keys)):
        counts["input"] += counts["cache_read"] + counts["cache_write"]
    return counts
