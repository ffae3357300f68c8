"""What a judge cannot be shown whole. It is then left unscored, and never cut to fit."""

import re

from calibrant.shared.cases import Call
from calibrant.shared.rows import Answer
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.targets import ChatTarget, Target

LONGEST_EPISODE = 200_000
"""Characters of a prompt, unless `max_characters` is set. A single reply has no such default."""

_OVERFLOW = re.compile(
    r"HTTP 413\b|context_length_exceeded|maximum (context|prompt|model) length"
    r"|(exceed|(long|great|larg)er than).{0,60}context.(window|length|size|limit)"
    r"|context.(window|length|size|limit).{0,30}exceeded"
    r"|(prompt|input|request)( is| was| length)? too (long|large)|input token count.{0,30}exceeds",
    re.IGNORECASE,
)


def over_limit(judge: Judge, call: Call, *, episode: bool) -> str | None:
    """Some servers drop the overflow without a word, so the size is checked before asking."""
    limit = judge.max_characters or (LONGEST_EPISODE if episode else None)
    if limit is None or (size := len(call.prompt)) <= limit:
        return None
    return f"too long for the judge: {size:,} characters, and `judge.max_characters` is {limit:,}"


def overflowed(reply: Answer) -> str | None:
    """A provider's refusal of the length, which asking again cannot mend as it can an outage."""
    error = reply.error or ""
    if reply.status != "error" or error.startswith("HTTP 429") or not _OVERFLOW.search(error):
        return None
    return f"too long for the judge: {error}"


def cannot_see(member: Target, call: Call) -> str | None:
    """A program may read `prompt` alone, and would then score what it has not seen."""
    if isinstance(member, ChatTarget) or not any(each.attachments for each in call.messages):
        return None
    return f"only a model is sent images, audio and files, and the judge is of kind {member.kind}"
