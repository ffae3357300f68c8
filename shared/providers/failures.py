"""What an HTTP error means for the next attempt."""

import json
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import msgspec

from calibrant.shared.providers.base import CallFailed, FailureKind
from calibrant.shared.providers.http_endpoint import Response
from calibrant.shared.providers.templates import find
from calibrant.shared.rows import PROVIDER_ERROR, Usage

LONGEST_WAIT_S = 120.0

BAD_KEY = "the key is missing or was refused"
NO_QUOTA = "the account's quota or credit is used up"
NO_SUCH_MODEL = "the model or the base_url is wrong"
_FATAL = {401: BAD_KEY, 402: NO_QUOTA, 403: "access was denied"}
# What a gateway or a busy server says. Any other error from an agent's URL is the agent's own.
_OUTAGES = (408, 429, 502, 503, 504, 529)
# OpenAI's and Anthropic's names for errors. OpenRouter and Gemini give the status itself.
_STATUS_OF = {
    name: status
    for status, names in {
        400: """
            invalid_request_error context_length_exceeded invalid_prompt content_filter
            content_policy_violation cyber_policy bio_policy misalignment_policy_violation
        """,
        401: "authentication_error",
        402: "billing_error",
        403: "permission_error",
        429: "rate_limit_error rate_limit_exceeded insufficient_quota",
        502: "server_error api_error",
        529: "overloaded_error server_overloaded",
    }.items()
    for name in names.split()
}
_MESSAGE_PATHS = ("error.message", "0.error.message", "error", "message", "Message", "detail")
# AWS says this with a 403.
_EXPIRED = re.compile(r"\b(token|key)\b.{0,60}\bexpired", re.IGNORECASE)


def failure_of(
    response: Response,
    *,
    fatal: str | None = None,
    wait_s: float | None = None,
    usage: Usage | None = None,
    busy: bool = False,
) -> CallFailed:
    """The failure by status and headers. The rest is what the protocol or the body adds to that."""
    detail = f"HTTP {response.status}: {_message(response)}".removesuffix(": ")
    if 300 <= response.status < 400:
        fatal = f"redirects are not followed: use {response.headers.get('location', 'the new URL')}"
    if response.status == 403 and _EXPIRED.search(detail):
        fatal = BAD_KEY
    if fatal := fatal or _FATAL.get(response.status):
        return CallFailed("fatal", f"{fatal} ({detail})", usage=usage)
    if (hint := _header_hint(response)) is not None:
        wait_s = hint
    wait_s = min(wait_s, LONGEST_WAIT_S) if wait_s is not None and wait_s >= 0 else None
    faults = PROVIDER_ERROR if response.status in _OUTAGES else None
    return CallFailed(_kind(response, busy), detail, wait_s=wait_s, usage=usage, faults=faults)


def late_error(response: Response, error: Any) -> Response:
    """An error that came after a status of success, as the response that it would have been."""
    names = (error.get("code"), error.get("type")) if isinstance(error, dict) else ()
    statuses = (_STATUS_OF.get(name) if isinstance(name, str) else name for name in names)
    status = next((s for s in statuses if isinstance(s, int) and 400 <= s < 600), 502)
    return Response(status, response.headers, json.dumps({"error": error}).encode(), late=True)


def refuses_token(failure: CallFailed) -> bool:
    return failure.kind == "fatal" and str(failure).startswith(BAD_KEY)


def unreadable(response: Response, why: object, usage: Usage | None = None) -> CallFailed:
    """A success that is not the reply it should be, as when a gateway sends its own page."""
    return CallFailed("transient", f"unreadable reply ({why}): {_message(response)}", usage=usage)


def _kind(response: Response, busy: bool) -> FailureKind:
    advice = response.headers.get("x-should-retry")
    if advice == "false":
        return "permanent"
    if busy or response.status in (429, 529):
        return "throttled"
    if advice == "true" or response.status in (408, 409) or response.status >= 500:
        return "transient"
    return "permanent"


def _header_hint(response: Response) -> float | None:
    with suppress(ValueError):
        return float(response.headers.get("retry-after-ms", "")) / 1000
    after = response.headers.get("retry-after", "")
    with suppress(ValueError):
        return float(after)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(after):
            return mktime_tz(date) - time.time()
    return None


def _message(response: Response) -> str:
    """The server's own words, whole: they are shortened only after secrets have been removed."""
    with suppress(msgspec.DecodeError):
        body = msgspec.json.decode(response.json)
        for path in _MESSAGE_PATHS:
            with suppress(LookupError):
                if isinstance(message := find(body, path), str):
                    return message
    return re.sub(r"\s*\n\s*", " ", response.text).strip()
