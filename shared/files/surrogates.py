"""Half of a character, as left by cutting text short. UTF-8 cannot hold one, so it becomes �."""

import re
from typing import Any

SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
# An escaped backslash and a whole pair are matched only so that they are passed over.
_HALF_IN_JSON = re.compile(
    r"(\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2})|\\ud[89a-f][\da-f]{2}", re.IGNORECASE
)


def mend_surrogates(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def in_halves(text: str) -> str:
    """With each character past U+FFFF as the two halves that UTF-16 has for it."""

    def halves(found: re.Match[str]) -> str:
        high, low = divmod(ord(found[0]) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    return re.sub("[\U00010000-\U0010ffff]", halves, text)


def mend_data(value: Any) -> Any:
    """Dicts, lists and tuples, with all the text in them mended."""
    if isinstance(value, dict):
        return {mend_data(key): mend_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mend_data(item) for item in value]
    return mend_surrogates(value) if isinstance(value, str) else value


def mend_json(text: str) -> str:
    """JSON can spell a half as an escape, and msgspec then refuses the whole document."""
    if not SURROGATE_ESCAPE.search(text):
        return text
    return _HALF_IN_JSON.sub(lambda found: found[1] or "\ufffd", text)
