"""JavaScript's regular expressions, rewritten to mean the same to the `regex` check."""

import re

from calibrant.shared.files.surrogates import SURROGATE_ESCAPE, in_halves
from calibrant.shared.promptfoo.findings import Unsupported

SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_NOT_SPACES = (
    r"\x00-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e"
    r"\u2060-\u2fff\u3001-\ufefe\uff00-\U0010ffff"
)
_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[0-9]+|.)"
_TOKEN = re.compile(
    r"(?P<repeat>(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})\??)"
    r"|(?P<set>\[(?:\\.|[^\]\\])*\])"
    r"|(?P<group>\((?:\?(?:[:=!]|<[=!]|<[A-Za-z_]\w*>))?)"
    rf"|{_ESCAPE}|.",
    re.DOTALL,
)
_MEMBER = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_OUTSIDE = {
    ".": r"[^\n\r\u2028\u2029]",
    "$": r"\Z",
    r"\s": f"[{SPACES}]",
    r"\S": f"[^{SPACES}]",
    "[]": "(?!)",
    "[^]": "(?s:.)",
    r"[\s\S]": "(?s:.)",
    **{same: same for same in ("^", "|", ")", r"\b", r"\B", r"\d", r"\D", r"\w", r"\W")},
}
_CLASSES = {r"\s": SPACES, r"\S": _NOT_SPACES, **{c: c for c in (r"\d", r"\D", r"\w", r"\W")}}
_NOTHING_TO_REPEAT = ("", "^", "$", "|", r"\b", r"\B")


def literal(text: str) -> str:
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)


def translated(source: str, *, by_character: bool = False) -> str:
    """`by_character` is JavaScript's `u` flag. Without it, the result is for `utf16: true`."""
    if not by_character:
        source = re.sub("[\ud800-\udfff]", lambda half: f"\\u{ord(half[0]):x}", in_halves(source))
    elif SURROGATE_ESCAPE.search(source):
        raise Unsupported("the pattern spells a character as two halves")
    parts, before = ["(?a)"], ""
    for match in _TOKEN.finditer(source):
        token, kind = match[0], match.lastgroup
        if (kind == "repeat" and before in _NOTHING_TO_REPEAT) or token in ("[", "\\"):
            raise Unsupported("the pattern is not one of JavaScript's, as with `(?i)` or `a++`")
        if token in _OUTSIDE:
            parts.append(_OUTSIDE[token])
        elif kind == "set":
            parts.append(_set(token[1:-1]))
        elif re.fullmatch(r"\\[1-9]", token):
            parts.append(f"(?({token[1]}){token})")  # A group that took no part matches nothing.
        else:
            parts.append(token if kind else _character(token))
        before = "" if kind in ("repeat", "group") else token
    return "".join(parts)


def _set(body: str) -> str:
    members = []
    for low, high in _MEMBER.findall(body.removeprefix("^")):
        ends = [_CLASSES.get(end) or _character(end, r"[-&~:]") for end in (low, high) if end]
        members.append((r"\-" if {low, high} & _CLASSES.keys() else "-").join(ends))
    return f"[{'^' * body.startswith('^')}{''.join(members)}]"


def _character(token: str, special: str = "(?!)") -> str:
    if re.fullmatch(r"\\(?:[tnvfrb0]|x..|u....)", token):
        return token
    if token[0] == "\\" and token[1].isalnum():
        raise Unsupported(f"`{token}` in a pattern does not mean the same in JavaScript")
    return re.sub(special, r"\\\g<0>", literal(token[-1]))
