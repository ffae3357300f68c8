"""Posting JSON to one URL."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Protocol
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from yarl import URL

from calibrant.shared.files.surrogates import mend_json
from calibrant.shared.providers.base import LARGEST_REPLY, CallFailed, describe, too_large
from calibrant.shared.providers.clouds import key_headers
from calibrant.shared.providers.credentials import key_variable, read_variable
from calibrant.shared.rows import PROVIDER_ERROR
from calibrant.shared.suite.targets import WebTarget

_encode = msgspec.json.Encoder().encode
_LINGER_S = 0.1

TOKEN_HEADERS: ContextVar[Mapping[str, str] | None] = ContextVar("token_headers", default=None)
"""Of the attempt under way, since calls in flight together may hold different tokens."""


class Response(msgspec.Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: bytes
    late: bool = False
    """It is an error that came after a status of success, so the headers are not about it."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    @property
    def json(self) -> str:
        """The text to decode. A reply that holds half a character is paid for like any other."""
        return mend_json(self.text)


class Listener(Protocol):
    def feed(self, chunk: bytes) -> bool:
        """Take the next bytes of a body, and say whether to read on."""


def own_headers(target: WebTarget) -> dict[str, str]:
    """Its key and the headers that the suite gives it."""
    variable = key_variable(target)
    return {
        **(key_headers(target, read_variable(variable)) if variable else {}),
        **{name.lower(): value for name, value in target.headers.items()},
        **{name.lower(): read_variable(held) for name, held in target.headers_env.items()},
    }


class HttpEndpoint:
    """One URL with its headers and its pool of connections."""

    def __init__(self, url: URL, target: WebTarget, headers: Mapping[str, str] = {}) -> None:
        self._url = url
        self._proxy = proxy_for(url)
        self._headers = {"content-type": "application/json", "user-agent": "calibrant", **headers}
        self._headers |= own_headers(target)
        self._session: aiohttp.ClientSession | None = None

    async def post(
        self, body: Any, listener: Listener | None = None, headers: Mapping[str, str] = {}
    ) -> Response:
        """The response, whatever its status. Redirects are not followed: they would get the key.

        The body of a success goes to the `listener` instead, as it arrives.
        """
        session = self._session or self._open()
        try:
            response = await session.post(
                self._url,
                data=_encode(body),
                headers={**(TOKEN_HEADERS.get() or {}), **headers},
                allow_redirects=False,
                proxy=self._proxy,
            )
            try:
                if listener and 200 <= response.status < 300:
                    await _listen(response.content, listener)
                    return Response(response.status, response.headers, b"")
                return Response(response.status, response.headers, await _read(response.content))
            finally:
                response.release()
        except aiohttp.ClientConnectorCertificateError as error:
            raise CallFailed("fatal", str(error)) from None
        except aiohttp.ClientHttpProxyError as error:
            # Its own text quotes the proxy's URL, which may hold a password.
            message = f"the proxy answered HTTP {error.status}"
            raise CallFailed("transient", message, faults=PROVIDER_ERROR) from None
        except (aiohttp.ClientError, OSError) as error:
            message = f"no reply from {self._url.origin()}: {describe(error)}"
            raise CallFailed("transient", message, faults=PROVIDER_ERROR) from None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _open(self) -> aiohttp.ClientSession:
        # The caller limits time and concurrency. A queue here would count as latency,
        # and cookies would let one case's call change the next.
        self._session = aiohttp.ClientSession(
            headers=self._headers,
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        return self._session


def proxy_for(url: URL) -> URL | None:
    """The environment's proxy. aiohttp's `trust_env` would look it up again for every request."""
    if url.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    proxy = getproxies().get(url.scheme)
    try:
        return URL(proxy if "://" in proxy else f"http://{proxy}") if proxy else None
    except ValueError:
        raise CallFailed("fatal", f"{url.scheme.upper()}_PROXY is not a valid URL") from None


async def _read(stream: aiohttp.StreamReader) -> bytes:
    chunks, size = [], 0
    while chunk := await stream.readany():
        chunks.append(chunk)
        size += len(chunk)
        if size > LARGEST_REPLY:
            raise too_large()
        if stream.at_eof():
            break
    return b"".join(chunks)


async def _listen(stream: aiohttp.StreamReader, listener: Listener) -> None:
    try:
        while (chunk := await stream.readany()) and listener.feed(chunk):
            pass
    except (aiohttp.ClientError, OSError) as error:
        message = f"the stream broke: {describe(error)}"
        raise CallFailed("transient", message, faults=PROVIDER_ERROR) from None
    if not stream.is_eof():
        # The reply is whole, but its connection can be used again only once the body has ended.
        with suppress(aiohttp.ClientError, OSError):
            async with asyncio.timeout(_LINGER_S):
                await stream.wait_eof()
