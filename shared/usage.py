"""Each provider's and framework's way of counting tokens, and how it becomes disjoint counts."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from calibrant.shared.rows import Count, Usage

UNREAD_USAGE = "usage."
"""How a name in `unknown_fields` begins if it is a count that leaves the cost unknown."""


class Counted(NamedTuple):
    usage: Usage | None = None
    unread: tuple[str, ...] = ()
    """The counts of cached tokens that could not be placed, for `unknown_fields`."""


NOT_COUNTED = Counted()


class _Cache(NamedTuple):
    """The names of a cache's counts, and whether the input's count includes them."""

    reads: tuple[str, ...]
    writes: tuple[str, ...]
    within_input: bool


_ANTHROPIC = _Cache(
    ("cache_read_input_tokens",), ("cache_creation_input_tokens", "cache_write_input_tokens"), False
)
_OWN = _Cache(  # And Langfuse's.
    ("cached_input", "input_cached_tokens", "input_cache_read", *_ANTHROPIC.reads),
    ("cache_write", "input_cache_creation", *_ANTHROPIC.writes),
    False,
)
_CHAT = _Cache(  # OpenAI's, DeepSeek's, and those of the gateways that speak as they do.
    (
        "prompt_tokens_details.cached_tokens",
        "prompt_cache_hit_tokens",
        "cached_tokens",
        *_ANTHROPIC.reads,
    ),
    (
        "prompt_tokens_details.cache_write_tokens",
        "prompt_tokens_details.cache_creation_tokens",
        *_ANTHROPIC.writes,
    ),
    True,
)
_FRAMEWORKS = _Cache(  # The Responses API's, pydantic-ai's and LangChain's.
    ("input_tokens_details.cached_tokens", "cache_read_tokens", "input_token_details.cache_read"),
    (
        "input_tokens_details.cache_write_tokens",
        "cache_write_tokens",
        "input_token_details.cache_creation",
    ),
    True,
)
_GEMINI = _Cache(("cached_content_token_count",), (), True)
_MORE_OUTPUT = ("output_reasoning_tokens", "output_reasoning")
OWN_NAMES = frozenset({"input", "output", "total", *_OWN.reads, *_OWN.writes, *_MORE_OUTPUT})

_CACHED = re.compile(r"(?!.*(?:cost|price|discount|usd|cache_miss|uncached|no_cache)).*cach")
# These only divide or repeat a count that has a name of its own.
_BREAKDOWNS = (
    "cache_creation.",
    "details.",
    "cache_audio_read_tokens",
    "prompt_tokens_details.cache_creation_token_details.",
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_DEEPEST = 4


def read_usage(reported: Any) -> Counted:
    """Counts in our own names, a provider's or a framework's. Anything else is unknown."""
    if not isinstance(reported, dict):
        return NOT_COUNTED
    given = dict(_leaves(reported))
    try:
        return _counted(given)
    except msgspec.ValidationError:
        return NOT_COUNTED


def _counted(given: dict[str, Any]) -> Counted:
    def count(name: str) -> int:
        value = given.get(name, 0)
        if type(value) is int and value >= 0:
            return value
        number: int = msgspec.convert(value, Count, strict=False)
        return number

    if not given.keys().isdisjoint(Usage.__struct_fields__):
        prompt, cache = count("input"), _OWN
        output = count("output") + max(map(count, _MORE_OUTPUT))
    # No prompt is free of tokens: a server that says so does not count them.
    elif (prompt := count("prompt_tokens")) and (
        "completion_tokens" in given or count("total_tokens")
    ):
        # Gemini's compatible endpoint leaves thinking out of the completion, but not the total.
        cache, output = _CHAT, max(count("completion_tokens"), count("total_tokens") - prompt)
    elif "input_tokens" in given and "output_tokens" in given:
        prompt, output = count("input_tokens"), count("output_tokens")
        within = any(map(count, _FRAMEWORKS.reads + _FRAMEWORKS.writes))
        cache = _FRAMEWORKS if within else _ANTHROPIC
    elif prompt := count("prompt_token_count"):
        prompt, cache = prompt + count("tool_use_prompt_token_count"), _GEMINI
        output = count("candidates_token_count") + count("thoughts_token_count")
    else:
        return NOT_COUNTED

    if "cach" not in "".join(given):
        return Counted(Usage(input=prompt, output=output))
    read, written = max(map(count, cache.reads)), max(map(count, cache.writes), default=0)
    fresh = prompt - read - written if cache.within_input else prompt
    unread = [name for name, value in given.items() if _counts_cached(name, value)]
    if fresh >= 0 and (read or written):
        known = cache.reads + cache.writes
        unread = [name for name in unread if name not in known and not name.startswith(_BREAKDOWNS)]
    if unread:
        return Counted(None, tuple(UNREAD_USAGE + name for name in unread))
    return Counted(Usage(fresh, read, written, output) if fresh >= 0 else None)


def _counts_cached(name: str, value: Any) -> bool:
    if "cach" not in name or not _CACHED.match(name):
        return False
    try:
        return msgspec.convert(value, float, strict=False) > 0
    except msgspec.ValidationError:
        return False


def _leaves(counts: dict[Any, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in counts.items():
        if isinstance(value, dict):
            if path.count(".") < _DEEPEST:
                yield from _leaves(value, f"{path}{_snake_case(key)}.")
        elif value is not None:
            yield path + _snake_case(key), value


@lru_cache(maxsize=256)
def _snake_case(key: object) -> str:
    return _HUMP.sub("_", str(key)).lower()
