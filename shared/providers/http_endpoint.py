"""Posting JSON to one URL."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from yarl import URL

from calibrant.shared.files.surrogates import mend_json
from calibrant.shared.providers.base import LARGEST_REPLY, CallFailed, describe, too_large
from calibrant.shared.providers.credentials import key_variable, read_variable
from calibrant.shared.rows import PROVIDER_ERROR
from calibrant.shared.suite.targets import WebTarget

_encode = msgspec.json.Encoder().encode


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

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


class HttpEndpoint:
    """One URL with its headers and its pool of connections."""

    def __init__(
        self,
        url: URL,
        target: WebTarget,
        key_header: str = "authorization",
        headers: Mapping[str, str] = {},
    ) -> None:
        self._url = url
        self._proxy = proxy_for(url)
        self._headers = {"content-type": "application/json", "user-agent": "calibrant", **headers}
        if variable := key_variable(target):
            scheme = "Bearer " if key_header == "authorization" else ""
            self._headers[key_header] = scheme + read_variable(variable)
        self._headers |= {name.lower(): value for name, value in target.headers.items()}
        self._headers |= {n.lower(): read_variable(v) for n, v in target.headers_env.items()}
        self._session: aiohttp.ClientSession | None = None

    async def post(self, body: Any) -> Response:
        """The response, whatever its status. Redirects are not followed: they would get the key."""
        session = self._session or self._open()
        try:
            async with session.post(
                self._url, data=_encode(body), allow_redirects=False, proxy=self._proxy
            ) as response:
                return Response(response.status, response.headers, await _read(response.content))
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
    return b"".join(chunks)
