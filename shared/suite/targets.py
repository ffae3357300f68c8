"""The `targets:` of a suite: models, agents and recordings."""

import datetime
from decimal import Decimal
from typing import Annotated, Any

import msgspec

from calibrant.shared.rows import Count
from calibrant.shared.suite.section import Positive, Section


class Price(Section, frozen=True, kw_only=True):
    """USD per million tokens, with the day it was checked and where."""

    input: Decimal
    output: Decimal
    cached_input: Decimal | None = None
    cache_write: Decimal | None = None
    checked: datetime.date | None = None
    source: str | None = None

    def __post_init__(self) -> None:
        for rate in (self.input, self.output, self.cached_input, self.cache_write):
            if rate is not None and not (rate.is_finite() and rate >= 0):
                raise ValueError(f"a price must be zero or more, not {rate}")


class Target(Section, frozen=True, kw_only=True, tag_field="kind"):
    """What every kind of target has."""

    model: str | None = None
    family: str | None = None
    price: Price | None = None
    concurrency: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 8
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=3600)] = 60
    retries: Count = 2
    requests_per_minute: Positive | None = None
    tokens_per_minute: Positive | None = None

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    def identity(self) -> dict[str, Any]:
        """The settings that can change an answer, for cache keys and the judge's fingerprint."""
        settings: dict[str, Any] = msgspec.to_builtins(self)
        return {key: value for key, value in settings.items() if key not in _OPERATIONAL}


_OPERATIONAL = frozenset(
    {
        "price",
        "concurrency",
        "timeout_s",
        "retries",
        "requests_per_minute",
        "tokens_per_minute",
        "api_key_env",
        "headers_env",
    }
)


class WebTarget(Target, frozen=True, kw_only=True):
    """A target behind HTTP. Secrets are named by environment variable, never written out."""

    api_key_env: str | None = None
    headers: dict[str, str] = {}
    headers_env: dict[str, str] = {}


class ChatTarget(WebTarget, frozen=True, kw_only=True):
    """A model API. A parameter left unset is not sent."""

    model: str
    base_url: str | None = None
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: Positive | None = None
    seed: int | None = None
    stop: tuple[str, ...] = ()
    params: dict[str, Any] = {}


class OpenAITarget(ChatTarget, frozen=True, kw_only=True, tag="openai"):
    pass


class AnthropicTarget(ChatTarget, frozen=True, kw_only=True, tag="anthropic"):
    pass


class GeminiTarget(ChatTarget, frozen=True, kw_only=True, tag="gemini"):
    pass


class HttpTarget(WebTarget, frozen=True, kw_only=True, tag="http"):
    url: str


class CommandTarget(Target, frozen=True, kw_only=True, tag="command"):
    argv: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]


class PythonTarget(Target, frozen=True, kw_only=True, tag="python"):
    function: str


class RecordedTarget(Target, frozen=True, kw_only=True, tag="recorded"):
    path: str


AnyTarget = (
    OpenAITarget
    | AnthropicTarget
    | GeminiTarget
    | HttpTarget
    | CommandTarget
    | PythonTarget
    | RecordedTarget
)
