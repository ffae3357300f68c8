"""A case and an answer as labelled texts, for the terminal and the pages alike."""

from collections.abc import Iterator
from typing import Any

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.chat_reader import read_messages
from calibrant.shared.report.transcript import Entry, calls_apart, conversation, transcript
from calibrant.shared.rows import Row, ToolCall


def case_entries(case: Case) -> list[Entry]:
    """The input, then the ground truth."""
    fields = (*input_fields(case), *_ground_truth(case))
    return [Entry("said", name, written(value)) for name, value in fields]


def call_entries(row: Row) -> list[Entry]:
    return [Entry("call", f"call {n}", written(c)) for n, c in enumerate(calls_apart(row), 1)]


def answer_entries(row: Row) -> list[Entry]:
    """All that the target did and said."""
    answer = [Entry("said", "answer", row.output)] if row.output else []
    return [*transcript(row), *call_entries(row), *answer]


def input_fields(case: Case) -> list[tuple[str, Any]]:
    if isinstance(case.input, str):
        return [("input", case.input)]
    if isinstance(case.input, dict):
        return list(case.input.items())
    try:
        entries = conversation(read_messages(case.input, []), numbered=False)
    except ValueError:  # A rows.jsonl may have been written by anyone.
        return [("input", case.input)]
    return [(entry.label, entry.whole) for entry in entries]


def written(value: object) -> str:
    """A field or a tool call as text, whole."""
    if isinstance(value, str):
        return value
    if isinstance(value, ToolCall):
        return f"{value.name}({written(value.arguments)})"
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def _ground_truth(case: Case) -> Iterator[tuple[str, str]]:
    facts = {
        "expected": "" if case.expected is None else written(case.expected),
        "later turns": "\n".join(case.turns),
        "criteria": "\n".join(case.criteria),
        "must assert": ", ".join(name for name, true in case.claims.items() if true),
        "must not assert": ", ".join(name for name, true in case.claims.items() if not true),
        "tags": ", ".join(case.tags),
        "locale": case.locale or "",
    }
    return ((name, text) for name, text in facts.items() if text)
