"""Chat Completions, as OpenAI and compatible servers speak it."""

import json
from collections.abc import Sequence
from typing import Any

import openai

from rejudge.buy.prices import Usage, caches_explicitly
from rejudge.buy.providers.base import Failure, Outcome, Reply, Trouble
from rejudge.buy.providers.sdk import CLOCK_SKEW, SdkClient, build_usage
from rejudge.inputs.documents import Document
from rejudge.modes.replies import REFUSAL
from rejudge.plan.requests import Request

_ENDPOINT = "/v1/chat/completions"


class OpenAiClient(SdkClient):
    sdk = openai
    client_class = openai.AsyncOpenAI
    path = "/chat/completions"

    def build_body(self, request: Request, cache: bool, batch: bool) -> Document:
        judge, prompt = request.judge, request.prompt
        content: object = prompt.prefix + prompt.rest
        body: Document = {"model": judge.model, self.provider.token_limit_key: judge.max_tokens}
        if caches_explicitly(self.provider, judge.model):
            body["prompt_cache_options"] = {"mode": "explicit"}  # otherwise every call pays to write the cache
            if cache:
                marked = {"type": "text", "text": prompt.prefix, "prompt_cache_breakpoint": {"mode": "explicit"}}
                content = [marked, {"type": "text", "text": prompt.rest}]
        body["messages"] = [
            {"role": "system", "content": prompt.question.instructions},
            {"role": "user", "content": content},
        ]
        if self.provider.structured_output:
            schema = {"name": "verdict", "strict": True, "schema": prompt.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if judge.temperature is not None:
            body["temperature"] = judge.temperature
        if judge.reasoning is not None:
            body["reasoning_effort"] = judge.reasoning
        if self.provider.name == "openai" and not batch:
            body["service_tier"] = "default"  # a project's own setting could choose a dearer one
        if self.provider.name == "openrouter":
            body["provider"] = {"require_parameters": True}
        return body

    def read_body(self, body: Any) -> Reply:
        choice = body["choices"][0]
        if choice.get("error") or choice.get("finish_reason") == "error":
            raise ValueError("an error in place of a reply")
        text, refusal = choice["message"].get("content") or "", choice["message"].get("refusal")
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        finish = REFUSAL if refusal else choice.get("finish_reason") or ""
        return Reply(str(refusal or text), str(finish), str(body.get("model") or ""), _read_usage(body.get("usage")))

    async def prepare_batch(self, name: str, bodies: Sequence[tuple[str, bytes]]) -> Any:
        line = b'{"custom_id": "%b", "method": "POST", "url": "%b", "body": %b}\n'
        content = b"".join(line % (custom_id.encode(), _ENDPOINT.encode(), body) for custom_id, body in bodies)
        async with self.calling():
            return _read_id(await self.client.files.create(file=(f"{name}.jsonl", content), purpose="batch"))

    async def create_batch(self, name: str, prepared: Any) -> str:
        async with self.calling():
            return _read_id(
                await self.client.batches.create(
                    input_file_id=prepared, endpoint=_ENDPOINT, completion_window="24h", metadata={"rejudge": name}
                )
            )

    async def find_batch(self, name: str, sent_at: float, count: int) -> tuple[str | None, bool]:
        async with self.calling():
            async for batch in self.client.batches.list(limit=100):  # newest first
                if (batch.metadata or {}).get("rejudge") == name:
                    return batch.id, True
                if batch.created_at < sent_at - CLOCK_SKEW:
                    break
        return None, True

    async def fetch_batch(self, remote_id: str) -> dict[str, Outcome] | None:
        outcomes: dict[str, Outcome] = {}
        async with self.calling():
            batch = await self.client.batches.retrieve(remote_id)
            if batch.status not in ("completed", "failed", "expired", "cancelled"):
                return None
            if batch.status == "failed":
                causes = "; ".join(str(error.message) for error in ((batch.errors and batch.errors.data) or [])[:3])
                advice = "If too many tokens were queued, lower `max_cost_usd`, so that fewer are at a time."
                outcomes[""] = Failure(f"{self.describe('rejected the batch', causes)} {advice}", Trouble.FATAL)
            elif batch.status != "completed":
                outcomes[""] = Failure(self.describe(f"left it unanswered: {batch.status}"), Trouble.TRANSIENT)
            for file_id in filter(None, (batch.error_file_id, batch.output_file_id)):
                for line in (await self.client.files.content(file_id)).content.splitlines():
                    if line.strip():
                        result = json.loads(line)
                        outcomes[result["custom_id"]] = self._read_result(result)
        return outcomes

    def _read_result(self, result: Document) -> Outcome:
        if response := result.get("response"):
            return self.interpret(response["status_code"], response.get("body") or {})
        return Failure(self.describe("left it unanswered", json.dumps(result.get("error"))), Trouble.TRANSIENT)


def _read_id(created: Any) -> str:
    if not isinstance(identifier := getattr(created, "id", None), str):
        raise ValueError("its answer has no id")
    return identifier


def _read_usage(usage: Any) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    cached = usage["prompt_tokens_details"] if isinstance(usage.get("prompt_tokens_details"), dict) else {}
    counts = build_usage(
        usage.get("prompt_tokens"),
        usage.get("completion_tokens"),
        cached.get("cached_tokens"),
        cached.get("cache_write_tokens"),
    )
    if counts and type(usage.get("total_tokens")) is int:  # Gemini leaves thinking out of completion_tokens
        counts["output"] = max(counts["output"], usage["total_tokens"] - counts["input"])
    return counts
