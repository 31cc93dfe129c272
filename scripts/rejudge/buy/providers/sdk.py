"""What the two vendors' adapters share: one send through the SDK, and the meaning of each way that it can fail."""

import asyncio
import json
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any, ClassVar

import aiohttp
import httpx2

from rejudge.buy.prices import Usage
from rejudge.buy.providers.base import NO_TOKENS, Failure, Outcome, Reply, Trouble
from rejudge.inputs.config import Provider
from rejudge.inputs.documents import Document
from rejudge.modes.replies import INPUT_TOO_LONG, REFUSAL
from rejudge.plan.requests import Request

CLOCK_SKEW = 3600  # seconds by which a provider's clock may differ from ours

_WRONG_SHAPE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)  # the SDKs validate nothing
_TOO_LONG = re.compile(r"context[ _](length|window|size|limit)|(prompt|input) is too long|request_too_large", re.I)
_FILTERED = re.compile(r"content_filter|content_policy_violation|invalid_prompt")
_NO_MONEY = re.compile(r"insufficient_quota|spend_?limit|credit[ _]balance", re.I)
_ADVICE = {
    400: "Check the judge's `model`, `max_tokens`, `temperature` and `reasoning`.",
    401: "Check the key in the variable that `api_key_env` names.",
    403: "Check that the key may use this model.",
    404: "Check the judge's `model` and the provider's `base_url`.",
}


class SdkClient(ABC):
    """Bodies go through the SDK's `post` as bytes: its typed methods cost twice the CPU, and raise on paid replies."""

    sdk: Any
    client_class: ClassVar[Any]
    path: ClassVar[str]

    def __init__(self, provider: Provider, key: str | None) -> None:
        self.provider, self._key = provider, key
        self._url = provider.base_url + self.path  # whole, or the SDK joins and parses it again for each call
        with _hiding_vendor_settings(provider):
            self.client = self.client_class(
                api_key=key or "none",
                base_url=provider.base_url,
                max_retries=0,  # the SDKs would resend calls that may have been billed
                timeout=httpx2.Timeout(None, connect=10),
                http_client=self.sdk.DefaultAioHttpClient(follow_redirects=False),  # a key goes to one address only
            )

    @abstractmethod
    def build_body(self, request: Request, cache: bool, batch: bool) -> Document: ...

    @abstractmethod
    def read_body(self, body: Any) -> Reply:
        """May raise what indexing a body of the wrong shape raises."""

    @abstractmethod
    async def prepare_batch(self, name: str, bodies: Sequence[tuple[str, bytes]]) -> Any:
        """All that can be done before a batch exists, at no cost."""

    @abstractmethod
    async def create_batch(self, name: str, prepared: Any) -> str: ...

    @abstractmethod
    async def find_batch(self, name: str, sent_at: float, count: int) -> tuple[str | None, bool]:
        """The id of a batch whose creation was cut short, and whether not finding it is certain."""

    @abstractmethod
    async def fetch_batch(self, remote_id: str) -> dict[str, Outcome] | None:
        """Outcomes by custom id once it has ended. One under "" stands for all that are not listed."""

    def encode(self, request: Request, cache: bool = False, batch: bool = False) -> bytes:
        return json.dumps(self.build_body(request, cache, batch)).encode()

    async def send(self, request: Request, cache: bool) -> Reply:
        async with self.calling():
            try:
                response = await self.client.post(
                    self._url, content=self.encode(request, cache), cast_to=httpx2.Response
                )
            except self.sdk.APIStatusError as error:
                response = error.response
        if isinstance(outcome := self.interpret(response.status_code, response.content, response.headers), Failure):
            raise outcome
        return outcome

    async def close(self) -> None:
        await self.client.close()

    @asynccontextmanager
    async def calling(self) -> AsyncIterator[None]:
        """Turn all that can go wrong into a Failure. The deadline is ours, since the SDKs' restarts with every byte."""
        try:
            async with asyncio.timeout(self.provider.timeout_seconds):
                yield
        except TimeoutError:
            problem = f"gave no answer in {self.provider.timeout_seconds:g} s (`timeout_seconds`)"
            raise Failure(self.describe(problem), Trouble.TIMEOUT, billed=True) from None
        except self.sdk.APIStatusError as error:
            raise self._fail(error.status_code, error.response.text, error.response.headers) from None
        except (self.sdk.APIError, httpx2.HTTPError, aiohttp.ClientError, *_WRONG_SHAPE) as error:
            causes: list[BaseException] = [error]
            while causes[-1].__cause__:
                causes.append(causes[-1].__cause__)
            # The transport reports a dropped connection as a failure to connect; only aiohttp's own error tells.
            unsent = any(isinstance(c, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError) for c in causes)
            problem = f"cannot be reached at {self.provider.base_url}" if unsent else "broke off"
            raise Failure(self.describe(problem, str(causes[-1])), Trouble.TRANSIENT, billed=not unsent) from None

    def interpret(self, status: int, content: bytes | Document, headers: Mapping[str, str] | None = None) -> Outcome:
        if status == 200:
            with suppress(*_WRONG_SHAPE):
                return self.read_body(json.loads(content) if isinstance(content, bytes) else content)
        text = content.decode(errors="replace") if isinstance(content, bytes) else json.dumps(content)
        # These two are the provider's lasting answer to one request. Stored, they let a clone rebuild without a key.
        if status == 413 or (status in (400, 422) and _TOO_LONG.search(text)):
            return Reply(self._redact(text), INPUT_TOO_LONG, "", NO_TOKENS)
        if status == 400 and _FILTERED.search(text):
            return Reply(self._redact(text), REFUSAL, "", NO_TOKENS)
        return self._fail(status, text, headers or {})

    def _fail(self, status: int, text: str, headers: Mapping[str, str]) -> Failure:
        message = self.describe(f"answered {status}" + (" without a reply" if status == 200 else ""), text)
        if status == 402 or (status < 500 and _NO_MONEY.search(text)):
            return Failure(f"{message} Add credit, or raise the account's spending limit.", Trouble.FATAL)
        if status in (200, 408, 409, 429) or status >= 500:
            trouble = Trouble.RATE_LIMIT if status in (429, 529) else Trouble.TRANSIENT
            billed = status == 200 or (status >= 500 and status != 529)
            return Failure(message, trouble, billed=billed, retry_after=_read_retry_after(headers))
        return Failure(f"{message} {_ADVICE.get(status, _ADVICE[404])}", Trouble.FATAL)

    def describe(self, problem: str, detail: str = "") -> str:
        return f"The provider `{self.provider.name}` {problem}" + (f": {self._redact(detail)}" if detail else "") + "."

    def _redact(self, text: str) -> str:
        """Servers quote the key that they refuse."""
        hidden = text.replace(self._key, "[key]") if self._key and len(self._key) > 3 else text
        return " ".join(hidden[:500].split())


@contextmanager
def _hiding_vendor_settings(provider: Provider) -> Iterator[None]:
    """The SDKs take tokens, account ids and extra headers from the environment. Those are the vendor's alone."""
    is_own = provider.is_vendor and provider.name == provider.api
    hidden = {
        name: value for name, value in os.environ.items() if not is_own and name.startswith(("OPENAI_", "ANTHROPIC_"))
    }
    for name in hidden:
        del os.environ[name]
    try:
        yield
    finally:
        os.environ.update(hidden)


def _read_retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d*)?", headers.get(name, "")):
            return float(headers[name]) * unit
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0)
    return None


def build_usage(fresh: object, output: object, read: object, written: object) -> Usage | None:
    """None unless the counts can be believed: some servers give zeros where they do not count."""
    counts = [fresh, read or 0, written or 0, output]
    if not all(type(count) is int and 0 <= count < 10**9 for count in counts) or not any(counts[:3]):
        return None
    return dict(zip(NO_TOKENS, counts, strict=True))  # type: ignore[arg-type]
