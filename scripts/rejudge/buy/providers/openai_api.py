"""Chat Completions, as OpenAI and compatible servers speak it."""

import json
from collections.abc import Sequence
from typing import Any

import openai

from rejudge.buy.orders import Order
from rejudge.buy.prices import Usage
from rejudge.buy.providers.base import Failure, Habits, Outcome, Reply, Trouble
from rejudge.buy.providers.sdk import CLOCK_SKEW, SdkClient, build_content, build_usage
from rejudge.inputs.documents import Document
from rejudge.modes.replies import REFUSAL, TRUNCATED, find_cause

_ENDPOINT = "/v1/chat/completions"
_LIMIT_KEYS = ("max_completion_tokens", "max_tokens")


class OpenAiClient(SdkClient):
    sdk = openai
    path = "/chat/completions"

    def open_sdk(self, **settings: Any) -> Any:
        return openai.AsyncOpenAI(api_key=self.secrets.key or "none", **settings)

    def build_body(self, order: Order, schema: Document | None) -> Document:
        judge, prompt, mark = order.request.judge, order.request.prompt, order.tariff.cache_mark
        habits = self.habits[judge.model]
        body: Document = {"model": judge.model, habits.token_limit_key: order.max_tokens}
        if mark == "prompt_cache_breakpoint" and habits.takes_cache_options:
            body["prompt_cache_options"] = {"mode": "explicit"}  # otherwise every call pays to write the cache
        body["messages"] = [
            {"role": "system", "content": prompt.question.instructions},
            {"role": "user", "content": build_content(order, habits.takes_cache_options)},
        ]
        if schema:
            named = {"name": "verdict", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        if judge.temperature is not None:
            body["temperature"] = judge.temperature
        if judge.reasoning is not None:
            body["reasoning_effort"] = judge.reasoning
        if self.provider.is_service("openai"):  # a project's own settings could keep the texts, or choose a dearer tier
            body |= {"store": False} if order.tariff.batch else {"store": False, "service_tier": "default"}
        if self.provider.is_service("openrouter"):
            body["provider"] = {"require_parameters": True}
        return body

    def adapt(self, order: Order, body: Document, failure: Failure) -> bool:
        """A server that does not know a field names it. One that finds the limit too high names its value too."""
        habits = self.habits[order.request.judge.model]
        if "prompt_cache_options" in body and "prompt_cache_" in failure.words:
            habits.takes_cache_options = False
            return True
        sent, other = _LIMIT_KEYS if _LIMIT_KEYS[0] in body else _LIMIT_KEYS[::-1]
        is_named = sent in failure.words and str(order.max_tokens) not in failure.words
        finds_no_host = failure.status == 404 and other == "max_tokens" and not habits.took_schema  # says a gateway
        if not (is_named or finds_no_host):
            return False
        habits.rejected_limit_keys.add(sent)
        return self._rename_limit(habits, other)

    def _rename_limit(self, habits: Habits, key: str) -> bool:
        if may := self.provider.may_rename_limit and key not in habits.rejected_limit_keys:
            habits.token_limit_key = key
        return may

    async def send(self, order: Order) -> Reply:
        reply = await super().send(order)
        if reply.usage and reply.usage["output"] > order.max_tokens:  # servers that ignore a name ignore the newer one
            self._rename_limit(self.habits[order.request.judge.model], "max_tokens")
        return reply

    def read_body(self, body: Any) -> Reply:
        choice = body["choices"][0]
        finish = str(choice.get("finish_reason") or "")
        if choice.get("error") or finish == "error" or not (finish or choice["message"]):
            raise ValueError("an error in place of a reply")
        message = choice.get("message") or {"refusal": None if find_cause(finish) == TRUNCATED else finish}
        text, thoughts = message.get("content") or "", [message.get("reasoning_content") or message.get("reasoning")]
        if isinstance(text, list):
            thoughts += [_join_text(part["thinking"]) for part in text if part["type"] == "thinking"]
        if refusal := message.get("refusal"):
            text, finish = str(refusal), REFUSAL
        reasoning, usage = "".join([str(thought) for thought in thoughts if thought]), body.get("usage")
        return Reply(
            _join_text(text), finish, str(body.get("model") or ""), _read_usage(usage), reasoning, _read_cost(usage)
        )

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
                errors = ((batch.errors and batch.errors.data) or [])[:3]
                words = self.secrets.hide("; ".join(str(error.message) for error in errors))
                # A fault of the whole batch, such as a quota, names no line of it.
                trouble = Trouble.FATAL if any(error.line for error in errors) else Trouble.TOO_LARGE
                outcomes[""] = Failure(self.describe("rejected the batch", words), trouble, words=words)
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


def _read_cost(usage: Any) -> float | None:
    """With the user's own key at the host behind it, OpenRouter gives that host's bill apart from its fee."""
    if not isinstance(usage, dict):
        return None
    parts = [usage.get("cost")]
    if usage.get("is_byok"):
        parts.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    amounts = [float(part) for part in parts if isinstance(part, int | float) and 0 <= part < 10**6]
    return sum(amounts) if len(amounts) == len(parts) else None


def _join_text(content: Any) -> str:
    if isinstance(content, list):
        return "".join([part["text"] for part in content if part["type"] == "text"])
    return content if isinstance(content, str) else json.dumps(content)
