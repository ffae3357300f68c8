"""An episode as labellers read it: the blocks that the judge is sent, under plain headings."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from calibrant.shared.conversation import Part
from calibrant.shared.episodes import is_episode
from calibrant.shared.rows import Answer
from calibrant.shared.rubric.blocks import Content
from calibrant.shared.rubric.episode import episode_blocks

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def transcript_of(turns: Sequence[str], answer: Answer) -> str:
    """Every line of the material starts with a bar, so none can pass for a heading."""
    if not (turns or is_episode(answer)):
        return ""
    given = (answer.messages or ())[: answer.given_messages or 0]
    # The reply and the list of calls have columns of their own.
    blocks = episode_blocks(given, turns, replace(answer, output="", tool_calls=()))
    # A file's lines have a limit, so the last line break parts a huge state from its data.
    return "".join(
        f"{line}\n"
        for name, content in blocks
        for line in (f"[{name.replace('_', ' ')}]", *_lines(content))
    )


def _lines(content: Content) -> Iterator[str]:
    for part in ({"type": "text", "text": content},) if isinstance(content, str) else content:
        if part["type"] != "text":
            yield f"({part['type']}, which a sheet cannot show)"
        for line in _text(part).splitlines():
            yield f"│ {_CONTROL.sub(lambda found: ascii(found[0])[1:-1], line)}"


def _text(part: Part) -> str:
    """Of an image, its address if it has one."""
    if part["type"] == "image_url" and not part["image_url"]["url"].startswith("data:"):
        return str(part["image_url"]["url"])
    return str(part["text"]) if part["type"] == "text" else ""
