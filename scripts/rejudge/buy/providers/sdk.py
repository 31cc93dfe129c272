"""What all adapters share: one call through a vendor's SDK, sent again in another form if the server wants that."""

import asyncio
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, ClassVar

import aiohttp
import httpx2

from rejudge.buy.orders import Order
from rejudge.buy.prices import Usage
from rejudge.buy.providers.base import NO_TOKENS, Failure, Habits, Outcome, Reply, Trouble
from rejudge.buy.providers.connections import CONNECT_SECONDS, open_http_client
from rejudge.buy.providers.failures import classify, read_error, read_wait
from rejudge.buy.providers.schemas import fit_schema
from rejudge.buy.providers.secrets import Secrets
from rejudge.inputs.documents import Document
from rejudge.inputs.providers import Provider

CLOCK_SKEW = 3600  # seconds by which a provider's clock may differ from ours

_WRONG_SHAPE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)  # the SDKs validate nothing
_UNSENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
_SCHEMA_FIELDS = re.compile(r"schema|response_format|output_config|grammar", re.I)


class SdkClient(ABC):
    """Bodies go through the SDK's `post` as bytes: its typed methods cost twice the CPU, and raise on paid replies."""

    sdk: Any
    path: ClassVar[str]

    def __init__(self, provider: Provider, secrets: Secrets, habits: Mapping[str, Habits]) -> None:
        """`habits` has an entry for any model that is looked up."""
        self.provider, self.secrets, self.habits = provider, secrets, habits
        with _hiding_vendor_settings(provider):
            self.client = self.open_sdk(
                base_url=provider.base_url,
                default_headers=secrets.headers,
                max_retries=0,  # the SDKs would resend calls that may have been billed
                timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
                http_client=open_http_client(provider, self.sdk),
            )

    @abstractmethod
    def open_sdk(self, **settings: Any) -> Any: ...

    @abstractmethod
    def build_body(self, order: Order, schema: Document | None) -> Document: ...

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

    def encode(self, order: Order) -> bytes:
        return json.dumps(self.build_body(order, self._choose_schema(order))).encode()

    def _choose_schema(self, order: Order) -> Document | None:
        judge, prompt = order.request.judge, order.request.prompt
        if self.provider.structured_output and self.habits[judge.model].wants_schema(prompt.size):
            return fit_schema(prompt.question, prompt.size, judge.model, self.provider.protocol, self.provider.name)
        return None

    async def send(self, order: Order) -> Reply:
        """A rejected call is not billed, so trying it in another form costs nothing."""
        habits, size = self.habits[order.request.judge.model], order.request.prompt.size
        schema = offered = self._choose_schema(order)
        while isinstance(outcome := await self._send_body(body := self.build_body(order, schema)), Failure):
            rejected = outcome.trouble is Trouble.REJECTED
            if rejected and self.adapt(order, body, outcome):
                continue
            names_schema = outcome.status >= 500 and _SCHEMA_FIELDS.search(outcome.words)
            if not (schema and size not in habits.took_schema and (rejected or names_schema)):
                raise outcome
            schema = None
        if schema:
            habits.took_schema.add(size)
        elif offered:
            habits.refused_schema[size] = habits.refused_schema.get(size, 0) + 1
        return outcome

    def adapt(self, order: Order, body: Document, failure: Failure) -> bool:
        """Learn from a rejection. Returns whether `build_body` now gives another body, which is worth sending."""
        return False

    async def _send_body(self, body: Document) -> Outcome:
        async with self.calling():
            try:
                response = await self.post(body)
            except self.sdk.APIStatusError as error:
                response = error.response
        return self.interpret(response.status_code, response.content, response.headers)

    async def post(self, body: Document) -> Any:
        return await self.client.post(self.find_url(body), content=json.dumps(body).encode(), cast_to=httpx2.Response)

    def find_url(self, body: Document) -> str:
        """Whole, or the SDK joins and parses it again for each call."""
        return self.provider.base_url + self.path

    async def close(self) -> None:
        await self.client.close()

    @asynccontextmanager
    async def calling(self) -> AsyncIterator[None]:
        """Turn all that can go wrong into a Failure. The deadline is ours, since the SDKs' restarts with every byte."""
        try:
            async with asyncio.timeout(self.provider.timeout_seconds):
                yield
        except TimeoutError:
            problem = self.describe(f"gave no answer in {self.provider.timeout_seconds:g} s")
            advice = "Raise the provider's `timeout_seconds`, or lower its `concurrency`."
            raise Failure(problem, Trouble.TIMEOUT, billed=True, advice=advice) from None
        except self.sdk.APIStatusError as error:
            raise self._fail(error.status_code, error.response.text, error.response.headers) from None
        except (self.sdk.APIError, httpx2.HTTPError, aiohttp.ClientError, *_WRONG_SHAPE) as error:
            raise self._explain(error) from None

    def _explain(self, error: BaseException) -> Failure:
        """The transport reports a dropped connection as a failure to connect; only aiohttp's own error tells."""
        causes = [error]
        while causes[-1].__cause__:
            causes.append(causes[-1].__cause__)
        unsent = next((cause for cause in causes if isinstance(cause, _UNSENT)), None)
        if not unsent:
            return Failure(self.describe("broke off", str(causes[-1])), Trouble.TRANSIENT, billed=True)
        detail = str(causes[-1])
        if isinstance(unsent, aiohttp.ClientHttpProxyError):
            if unsent.status == 407:
                return self._fail(407, unsent.message, {})
            detail = f"the proxy answered {unsent.status}"  # its own words quote its address, which may hold a password
        problem = self.describe(f"cannot be reached at {self.provider.base_url}", detail)
        return Failure(problem, Trouble.UNREACHABLE, advice="Check the provider's `base_url`, and that it is running.")

    def interpret(self, status: int, content: bytes | Document, headers: Mapping[str, str] | None = None) -> Outcome:
        if status == 200:
            with suppress(*_WRONG_SHAPE):
                return self.read_body(json.loads(content) if isinstance(content, bytes) else content)
        text = content.decode(errors="replace") if isinstance(content, bytes) else json.dumps(content)
        return self._fail(status, text, headers or {})

    def _fail(self, status: int, text: str, headers: Mapping[str, str]) -> Failure:
        own_status, words = read_error(text)
        status = (own_status or 200) if status == 200 else status
        trouble, advice = classify(status, text, headers)
        message = self.describe(f"answered {status}" + (" without a reply" if status == 200 else ""), words)
        billed = status == 200 or (status >= 500 and status != 529)
        return Failure(message, trouble, billed, read_wait(text, headers), status, self.secrets.hide(words), advice)

    def describe(self, problem: str, detail: str = "") -> str:
        words = f": {self.secrets.hide(detail).rstrip('.')}" if detail else ""
        return f"The provider `{self.provider.name}` {problem}{words}."


@contextmanager
def _hiding_vendor_settings(provider: Provider) -> Iterator[None]:
    """The SDKs take tokens, account ids and extra headers from the environment. Those are the vendor's alone.

    The key and the address stay in place for other threads to find, since we always pass our own.
    """
    is_own = provider.is_vendor and provider.name == provider.api
    taken = re.compile(r"(OPENAI|ANTHROPIC)_(?!API_KEY$|BASE_URL$)")
    hidden = {name: value for name, value in os.environ.items() if not is_own and taken.match(name)}
    for name in hidden:
        del os.environ[name]
    try:
        yield
    finally:
        os.environ.update(hidden)


def build_content(order: Order, may_mark: bool = True) -> object:
    """The user's message, with its prefix marked if it is to be cached and the server wants a mark."""
    prompt, mark = order.request.prompt, order.tariff.cache_mark
    if not (order.cache and mark and may_mark):
        return prompt.prefix + prompt.rest
    marked = {mark: {"type": "ephemeral"} if mark == "cache_control" else {"mode": "explicit"}}
    return [{"type": "text", "text": prompt.prefix, **marked}, {"type": "text", "text": prompt.rest}]


def build_usage(fresh: object, output: object, read: object = 0, written: object = 0) -> Usage | None:
    """None unless the counts can be believed: some servers give zeros where they do not count."""
    counts = [fresh, read or 0, written or 0, output]
    if not all(type(count) is int and 0 <= count < 10**9 for count in counts) or not any(counts[:3]):
        return None
    return dict(zip(NO_TOKENS, counts, strict=True))  # type: ignore[arg-type]
