"""Text in spreadsheet cells, where a leading `=` would make it a formula."""

import re

CUT = "… [cut: rows.jsonl has all of it]"
"""How a cell ends that was too long for a spreadsheet."""

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def cell(text: str) -> str:
    """The text as a cell that no spreadsheet evaluates."""
    return f"'{text}" if _FORMULA.match(text) else text


def uncell(text: str) -> str:
    """Undo `cell`. Any other leading apostrophe belongs to the text."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
