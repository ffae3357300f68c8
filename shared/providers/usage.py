"""Each provider's way of counting tokens, and how it becomes disjoint counts."""

from typing import Any

import msgspec

from calibrant.shared.rows import Count, Usage


class _InputDetails(msgspec.Struct):
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None


class OpenAIUsage(msgspec.Struct):
    """The prompt includes cache reads and writes, and the completion includes reasoning."""

    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    prompt_tokens_details: _InputDetails | None = None

    def disjoint(self) -> Usage | None:
        # No prompt is free of tokens: a server that says so does not count them.
        if not self.prompt_tokens or (self.completion_tokens is None and not self.total_tokens):
            return None
        # Gemini's compatible endpoint leaves thinking out of the completion, but not the total.
        output = max(self.completion_tokens or 0, (self.total_tokens or 0) - self.prompt_tokens)
        return _split(self.prompt_tokens, self.prompt_tokens_details, output)


class AnthropicUsage(msgspec.Struct):
    """Already disjoint."""

    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    input_tokens_details: _InputDetails | None = None
    """From OpenAI's Responses API, which has the same names but counts the cache within input."""

    def disjoint(self) -> Usage | None:
        if self.input_tokens is None or self.output_tokens is None:
            return None
        if self.input_tokens_details:
            return _split(self.input_tokens, self.input_tokens_details, self.output_tokens)
        read, written = self.cache_read_input_tokens, self.cache_creation_input_tokens
        return Usage(self.input_tokens, read or 0, written or 0, self.output_tokens)


class GeminiUsage(msgspec.Struct, rename="camel"):
    """The prompt includes cache reads. Thoughts and tool prompts come on top. Zeros are omitted."""

    prompt_token_count: Count = 0
    cached_content_token_count: Count = 0
    tool_use_prompt_token_count: Count = 0
    candidates_token_count: Count = 0
    thoughts_token_count: Count = 0

    def disjoint(self) -> Usage | None:
        if not self.prompt_token_count:
            return None
        plain = max(self.prompt_token_count - self.cached_content_token_count, 0)
        return Usage(
            input=plain + self.tool_use_prompt_token_count,
            cached_input=self.cached_content_token_count,
            output=self.candidates_token_count + self.thoughts_token_count,
        )


def reported_usage(counts: Any) -> Usage | None:
    """An agent's counts, in our own names or a provider's. Anything else is unknown."""
    if not isinstance(counts, dict):
        return None
    try:
        if own := {name: counts[name] for name in Usage.__struct_fields__ if name in counts}:
            return msgspec.convert(own, Usage, strict=False)
        return (
            msgspec.convert(counts, OpenAIUsage, strict=False).disjoint()
            or msgspec.convert(counts, AnthropicUsage, strict=False).disjoint()
            or msgspec.convert(counts, GeminiUsage, strict=False).disjoint()
        )
    except msgspec.ValidationError:
        return None


def _split(prompt: int, details: _InputDetails | None, output: int) -> Usage:
    if details is None:
        return Usage(input=prompt, output=output)
    read, written = details.cached_tokens or 0, details.cache_write_tokens or 0
    return Usage(max(prompt - read - written, 0), read, written, output)
