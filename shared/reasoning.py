"""The one place where a reply's reasoning is taken from its answer, whoever gave the reply."""

import json
import re
from typing import TypeVar

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.rows import ANSWERED, Answer, status_of

AnyAnswer = TypeVar("AnyAnswer", bound=Answer)

_NAMES = ("think", "thinking", "thought", "reasoning", "seed:think")
_CLOSERS = {f"<{name}>": f"</{name}>" for name in _NAMES} | {
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
_ANY_CASE = re.IGNORECASE | re.ASCII
_CLOSER_OF = {tag: re.compile(re.escape(closer), _ANY_CASE) for tag, closer in _CLOSERS.items()}
_TAG = re.compile("|".join(map(re.escape, (*_CLOSERS, *_CLOSERS.values()))), _ANY_CASE)
_TAG_OR_DATA = re.compile(
    rf"(?P<tag>{_TAG.pattern})|(?P<json>[{{\[]\s*+\")"
    r"|^```\w*+\r?\n(?>(?:[^`]++|`(?!``))*)(?<=\n)```$",
    _ANY_CASE | re.MULTILINE | re.DOTALL,
)
_IN_A_SENTENCE = re.compile(r"(?<=\w )")
_NO_THOUGHT = re.compile(r" (?:and|or) ")
_QUOTES = ("``", '""', "''", "“”")
# Each failure to decode costs a pass over the text.
_MOST_BROKEN_OBJECTS = 50
_decode = json.JSONDecoder(strict=False).raw_decode


def without_reasoning(answer: AnyAnswer) -> AnyAnswer:
    """The answer as it is graded. One that was all reasoning is empty."""
    output = answer_part(answer.output)
    if len(output) == len(answer.output):
        return answer
    status = answer.status
    if status in ANSWERED:
        status = status_of(output, answer.tool_calls, cut=status == "truncated")
    return replace(answer, output=output, status=status, embedded=UNSET)


def answer_part(text: str) -> str:
    """The text without its blocks of reasoning.

    A block that never closes runs to the end. A closing tag alone ends a block that the prompt
    opened. A tag in quotes, in a code fence or in a JSON string is only text.
    """
    if not (("<" in text or "]" in text or "◁" in text) and _TAG.search(text)):
        return text
    kept: list[str] = []
    start = position = broken = 0
    unclosed: set[str] = set()
    while match := _TAG_OR_DATA.search(text, position):
        position = match.end()
        if match["json"] and broken < _MOST_BROKEN_OBJECTS:
            try:
                position = _decode(text, match.start())[1]
            except (ValueError, RecursionError):
                broken += 1
        if not match["tag"] or _is_quoted(match):
            continue
        tag = match["tag"].lower()
        in_a_sentence = _IN_A_SENTENCE.match(text, match.start())
        if tag not in _CLOSERS:
            if not (in_a_sentence and text.startswith((".", ",", ";", ")"), position)):
                kept, start = [], position
            continue
        closer = None if tag in unclosed else _CLOSER_OF[tag].search(text, position)
        if closer is None:
            unclosed.add(tag)
            if in_a_sentence and text.startswith((" tag", " block", ".", ",", ";", ")"), position):
                continue
        elif in_a_sentence and _NO_THOUGHT.fullmatch(text, position, closer.start()):
            position = closer.end()
            continue
        kept.append(text[start : match.start()])
        start = position = closer.end() if closer else len(text)
    if not start:
        return text
    # A line break keeps the words on the two sides of a block apart.
    return "\n".join(filter(None, map(str.strip, (*kept, text[start:]))))


def _is_quoted(tag: re.Match[str]) -> bool:
    start, end = tag.span()
    return tag.string[max(start - 1, 0) : start] + tag.string[end : end + 1] in _QUOTES
