"""A case with all its answers, reduced to what a page shows of it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import UNSET

from calibrant.shared.cases import Case
from calibrant.shared.chat_reader import read_messages
from calibrant.shared.episodes import is_episode
from calibrant.shared.report.pages.chips import Chip
from calibrant.shared.report.pages.episodes import ShownEntry, shown_entries
from calibrant.shared.report.pages.excerpts import Piece, pieces_of
from calibrant.shared.report.selection import Facets, parts
from calibrant.shared.report.text import plain
from calibrant.shared.report.transcript import calls_apart, conversation
from calibrant.shared.report.wording import episode_facts
from calibrant.shared.rows import ANSWERED, Outcome, Row, ToolCall

_LONGEST_FIELD = 4000
_MOST_FIELDS = 40


class ShownAnswer(msgspec.Struct, frozen=True):
    row: Row
    """Without its output, its tool calls and its episode."""
    pieces: list[Piece]
    tool_calls: list[str]
    facets: set[str]
    judged: dict[str, Outcome]
    selected: bool = True
    changes: list[tuple[str, str]] = []
    """How it differs from the baseline or between repeats, and on which measures."""
    episode: list[ShownEntry] = []
    episode_facts: list[str] = []

    @property
    def answered(self) -> bool:
        return self.row.status in ANSWERED


class ShownCase(msgspec.Struct, frozen=True):
    position: int
    id: str
    gist: str
    fields: list[tuple[str, str]]
    """The input, then the ground truth."""
    chips: list[Chip]
    answers: list[ShownAnswer]


def shown_answer(row: Row, facets: Facets, *, selected: bool = True) -> ShownAnswer:
    apart = calls_apart(row)
    calls = [_text(call) for call in apart[:_MOST_FIELDS]]
    if rest := apart[_MOST_FIELDS:]:
        calls.append(f"[{len(rest):,} more calls: rows.jsonl has them]")
    return ShownAnswer(
        row=msgspec.structs.replace(
            row, output="", tool_calls=(), messages=UNSET, contexts=UNSET, state=UNSET
        ),
        pieces=pieces_of(row),
        tool_calls=calls,
        facets=facets.of(row),
        judged={name: facets.judged(row, name) for name in row.judge},
        selected=selected,
        changes=_changes(facets.notable.get((row.case, row.target), set())),
        episode=shown_entries(row) if is_episode(row) else [],
        episode_facts=episode_facts(row),
    )


def shown_case(
    position: int, case: Case, answers: list[ShownAnswer], chips: list[Chip]
) -> ShownCase:
    fields = input_fields(case)
    asked = [(name, _text(value)) for name, value in fields[-_MOST_FIELDS:]]
    said = asked[-1:] if isinstance(case.input, list) else asked
    gist = plain(" · ".join(sorted((text for _, text in said), key=len)), 160)
    if earlier := fields[:-_MOST_FIELDS]:
        asked.insert(0, ("…", f"[{len(earlier):,} earlier parts: rows.jsonl has them]"))
    return ShownCase(position, case.id, gist, [*asked, *_ground_truth(case)], chips, answers)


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
    """A field or a tool call as a page writes it, whole."""
    if isinstance(value, str):
        return value
    if isinstance(value, ToolCall):
        return f"{value.name}({written(value.arguments)})"
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def _changes(notable: set[str]) -> list[tuple[str, str]]:
    names = defaultdict(list)
    for facet in sorted(notable):
        measure, _, change = facet.rpartition("=")
        if measure:
            names[change].append(parts(measure)[1])
    return [(change, ", ".join(measures)) for change, measures in names.items()]


def _ground_truth(case: Case) -> Iterable[tuple[str, str]]:
    facts = {
        "expected": "" if case.expected is None else _text(case.expected),
        "later turns": _text("\n".join(case.turns)),
        "must assert": ", ".join(name for name, true in case.claims.items() if true),
        "must not assert": ", ".join(name for name, true in case.claims.items() if not true),
        "tags": ", ".join(case.tags),
        "locale": case.locale or "",
    }
    return ((name, text) for name, text in facts.items() if text)


def _text(value: object) -> str:
    text = written(value)
    if (extra := len(text) - _LONGEST_FIELD) > 0:
        return f"{text[:_LONGEST_FIELD]} [{extra:,} more characters]"
    return text
