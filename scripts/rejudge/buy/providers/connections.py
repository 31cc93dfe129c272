"""The HTTP client that an SDK is given. The SDK still makes each request, signs it and checks its answer."""

import os
import re
from functools import cached_property, lru_cache
from typing import Any
from urllib.request import getproxies

import aiohttp
import httpx2

from rejudge.errors import InputError
from rejudge.inputs.providers import Provider

CONNECT_SECONDS = 10

_parse_url = lru_cache(maxsize=64)(httpx2.URL)


def open_http_client(provider: Provider, sdk: Any) -> httpx2.AsyncClient:
    """Neither kind follows a redirect, so a key goes to one address only."""
    try:
        if provider.is_local or not getproxies().keys() & {"http", "https", "all"}:
            return _DirectClient()
        with_proxies: httpx2.AsyncClient = sdk.DefaultAioHttpClient(follow_redirects=False)
        return with_proxies
    except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
        names = [name for name in os.environ if re.fullmatch(r"SSL_CERT_\w+|(HTTPS?|ALL)_PROXY", name, re.I)]
        cause = error.strerror if isinstance(error, OSError) else "a proxy's address cannot be used"
        raise InputError(
            f"No connection to `{provider.name}` can be set up ({cause}). "
            f"Correct or unset {' or '.join(names) or 'the settings for certificates and proxies'}."
        ) from None


class _DirectClient(httpx2.AsyncClient):
    """It skips steps of the usual client that have nothing to do here, and would take a fifth of a call's CPU."""

    def __init__(self) -> None:
        self._direct = _DirectTransport()
        super().__init__(transport=self._direct, trust_env=False)

    async def send(self, request: httpx2.Request, **how: Any) -> httpx2.Response:
        return await (super().send(request, **how) if how.get("auth") else self._direct.handle_async_request(request))

    def build_request(self, method: str, url: httpx2.URL | str, **parts: Any) -> httpx2.Request:
        if not isinstance(content := parts.get("content"), bytes) or parts.get("params"):
            return super().build_request(method, url, **parts)
        parsed = _parse_url(url) if isinstance(url, str) else url
        request = httpx2.Request(method, parsed, headers=parts["headers"], stream=httpx2.ByteStream(content))
        request.read()
        return request


class _DirectTransport(httpx2.AsyncBaseTransport):
    """It reads each answer in one piece. Streaming it, as the SDKs' own transport does, costs more CPU."""

    def __init__(self) -> None:
        self._certificates = httpx2.create_ssl_context()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        """Made late, since an SDK that refuses its settings would leave it open."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._certificates, limit=0, keepalive_timeout=5),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            headers={"Accept-Encoding": "gzip"},
            auto_decompress=False,  # the response does that
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        headers, body = request.headers.multi_items(), await request.aread() or None
        try:
            async with self._session.request(
                request.method, str(request.url), headers=headers, data=body, allow_redirects=False
            ) as answer:
                content = httpx2.ByteStream(await answer.read())
        except aiohttp.ClientError as error:
            raise httpx2.TransportError(str(error)) from error
        response = httpx2.Response(answer.status, headers=answer.raw_headers, stream=content, request=request)
        response.read()
        return response

    async def aclose(self) -> None:
        await self._session.close()
