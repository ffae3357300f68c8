"""Notices an expected value that is really a whole solution, as published sets often have."""

import re

from calibrant.shared.checks.base import quote
from calibrant.shared.checks.stated_number import expected_number
from calibrant.shared.checks.statements import Markers, each_marker

_GROUP = re.compile(r"(?<=[a-z])\{[^{}]*\}")  # LaTeX may wrap a line within one value.
_PROSE_THEN_BOX = re.compile(r"[A-Za-z]{2} [^\\]{0,200}\\boxed\{")


def not_one_value(wanted: str, markers: Markers) -> str | None:
    """The problem and its remedy, if the text is more than an answer could state."""
    plain_line = "\n" not in _GROUP.sub("", wanted).strip()
    if plain_line and expected_number(wanted) is not None:
        return None
    splits = [each for each in ("####", *each_marker(markers)) if _divides(each, wanted)]
    if splits:
        template = f"answer.split({splits[0]!r})[-1] | trim"
    elif "\\boxed{" in wanted and (not plain_line or _PROSE_THEN_BOX.search(wanted)):
        template = "answer.split('boxed{')[-1].rsplit('}', 1)[0]"
    elif not plain_line and "\\begin{" not in wanted:
        template = "answer.splitlines()[-1]"
    else:
        return None
    return (
        f"the expected {quote(wanted, 60)} is no single value. Take the value out of it under "
        f'`cases.fields`, with your field for `answer`: expected: "{{{{ {template} }}}}"'
    )


def _divides(marker: str, text: str) -> bool:
    before, found, after = text.rpartition(marker)
    return bool(found and before[-1:].isspace() and after.strip()) and "\\" not in marker
