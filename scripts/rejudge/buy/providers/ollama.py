"""Ollama's own API. Its OpenAI-style one cuts a long prompt silently, and takes no size of context."""

from typing import Any

from rejudge.buy.orders import Order
from rejudge.buy.providers.base import Failure, Reply
from rejudge.buy.providers.openai_api import OpenAiClient
from rejudge.buy.providers.sdk import build_usage
from rejudge.inputs.documents import Document

_SMALLEST_CONTEXT = 4096


class OllamaClient(OpenAiClient):
    """Each change of context reloads the model, so the context only grows, and in powers of two."""

    _is_native = True

    def build_body(self, order: Order, schema: Document | None) -> Document:
        body = super().build_body(order, schema)
        if not self._is_native:
            return body
        judge = order.request.judge
        # Unset sampling is as on the OpenAI-style API, through which verdicts with the same keys were bought.
        options = {"temperature": body.get("temperature", 1), "top_p": 1, "num_predict": order.max_tokens}
        options["num_ctx"] = self._find_context(order)
        native = {"model": judge.model, "messages": body["messages"], "options": options}
        native |= {"stream": False, "truncate": False, "shift": False} | ({"format": schema} if schema else {})
        if judge.reasoning is not None:
            native["think"] = False if judge.reasoning == "none" else judge.reasoning
        return native

    def _find_context(self, order: Order) -> int:
        """Few texts take more than a token for two bytes, and none more than one for each."""
        tokens = order.request.prompt.total_bytes // (1 if order.is_dense else 2) + order.max_tokens
        return max(1 << tokens.bit_length(), self.habits[order.request.judge.model].context_tokens, _SMALLEST_CONTEXT)

    async def send(self, order: Order) -> Reply:
        reply = await super().send(order)
        self.habits[order.request.judge.model].context_tokens = self._find_context(order)
        return reply

    def adapt(self, order: Order, body: Document, failure: Failure) -> bool:
        if "options" not in body:
            return super().adapt(order, body, failure)
        if failure.status in (404, 405) and order.request.judge.model not in failure.words:
            self._is_native = False  # a proxy that passes on /v1 alone
            return True
        order.is_dense = True
        return bool(self._find_context(order) > body["options"]["num_ctx"])

    def find_url(self, body: Document) -> str:
        return self.provider.base_url.removesuffix("/v1") + ("/api/chat" if "options" in body else f"/v1{self.path}")

    def read_body(self, body: Any) -> Reply:
        if "choices" in body:
            return super().read_body(body)
        message, usage = body["message"], build_usage(body.get("prompt_eval_count"), body.get("eval_count", 0))
        text, thinking = (str(message.get(field) or "") for field in ("content", "thinking"))
        return Reply(text, str(body.get("done_reason") or ""), str(body.get("model") or ""), usage, thinking)
