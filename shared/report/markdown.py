"""The scorecard as Markdown, short enough for a comment on a pull request."""

import re
from collections.abc import Iterable, Iterator

from calibrant.shared.gate.verdict import Finding, Verdict
from calibrant.shared.report.cells import Cell
from calibrant.shared.report.failures import (
    case_label,
    listed_errors,
    listed_failures,
    reasons_of,
    steps_of,
)
from calibrant.shared.report.grids import Grid, grids, ranking
from calibrant.shared.report.text import plain
from calibrant.shared.report.wording import Tone, extent, headline, meaning, warnings_beside
from calibrant.shared.scorecard.model import Scorecard

_FAILURES = 30
_REASONS = 5
_ERRORS = 5
_ICONS: dict[Tone, str] = {"good": "✅ ", "bad": "❌ ", "warn": "⚠️ "}
# An underscore inside a word is no emphasis. The last two alternatives would start a link.
_SYNTAX = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=[wW]{3})\.")
_BLOCK_START = re.compile(r"^(\d*)([-+#=.)])")
_MENTION = re.compile(r"@(?=\w)|#(?=\d)")


def markdown(card: Scorecard, verdict: Verdict) -> str:
    return "\n\n".join(filter(None, _blocks(card, verdict))) + "\n"


def escaped(text: str, limit: int | None = None) -> str:
    """Text that makes no markup, link or table cell, and notifies nobody on GitHub."""
    literal = _SYNTAX.sub(r"\\\g<0>", plain(text, limit))
    return _MENTION.sub(r"\g<0>&#8203;", literal)


def _blocks(card: Scorecard, verdict: Verdict) -> Iterator[str]:
    word, tone = headline(verdict)
    yield f"## {_ICONS.get(tone, '')}{word}: {escaped(card.suite)}"
    yield escaped(meaning(verdict))
    yield "\n".join(map(_finding, verdict.reasons))
    for note in verdict.notes:
        yield f"**Note:** `{note.code}` {escaped(note.detail)}"
    if verdict.advisories:
        yield "**Advisories**, which decide nothing"
        yield "\n".join(map(_finding, verdict.advisories))
    if warnings := warnings_beside(card, verdict):
        yield "**Warnings**"
        yield "\n".join(f"- ⚠️ {escaped(warning.detail)}" for warning in warnings)
    yield from _errors(card)
    for grid in grids(card):
        yield from _grid(grid, card)
    if order := ranking(card):
        yield f"**Ranking:** {escaped('; '.join(order))}"
    yield from _failures(card)
    facts = (extent(card), card.subject, f"run {card.run}", f"revision {card.revision}")
    hashes = (f"{name} {value[:12]}" for name, value in verdict.hashes.items())
    yield f"<sub>{escaped(' · '.join(filter(None, (*facts, *hashes))))}</sub>"


def _finding(finding: Finding) -> str:
    return f"- `{finding.code}` {escaped(finding.detail)}<br>→ {escaped(finding.remedy)}"


def _grid(grid: Grid, card: Scorecard) -> Iterator[str]:
    yield f"**{grid.title}:** {escaped(grid.caption)}"
    if grid.lines:
        rows = ([_cell(cell) for cell in (line.label, *line.cells)] for line in grid.lines)
        yield _table(["", *map(escaped, card.targets)], rows)
    for footnote in grid.footnotes:
        yield _BLOCK_START.sub(r"\1\\\2", escaped(footnote))


def _cell(cell: Cell) -> str:
    def part(cell: Cell) -> str:
        figure = escaped(cell.text)
        figure = f"**{figure}**" if cell.bar or cell.tone in ("bad", "warn") else figure
        # Small print is made of figures alone.
        return f"{figure} {cell.small_print}".rstrip()

    return "<br>".join(map(part, (cell, *cell.notes)))


def _errors(card: Scorecard) -> Iterator[str]:
    for name, target in card.targets.items():
        listed, more = listed_errors(target, _ERRORS)
        if listed:
            yield f"**Failed calls:** {escaped(name)}"
            yield _table(["Rows", "Message"], (list(map(escaped, error)) for error in listed))
            yield escaped(more)


def _failures(card: Scorecard) -> Iterator[str]:
    listed, left_out = listed_failures(card, _FAILURES)
    if not listed:
        return
    rows = []
    for failure in listed:
        reasons = reasons_of(failure)
        said = [f"**{escaped(name)}**: {escaped(why, 160)}" for name, why in reasons[:_REASONS]]
        said += [f"and {len(rest)} more"] if (rest := reasons[_REASONS:]) else []
        said += [f"**at {step}**: {escaped(did, 400)}" for step, did in steps_of(failure)]
        case = escaped(case_label(failure, card), 80)
        rows.append([escaped(failure.target), case, "<br>".join(said)])
    yield f"<details><summary>Rows with failed checks: {len(listed) + left_out:,}</summary>"
    yield _table(["Target", "Case", "Why"], rows)
    if left_out:
        yield f"{left_out:,} more are in rows.jsonl."
    yield "</details>"


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
