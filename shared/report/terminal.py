"""The scorecard and the verdict in a terminal."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby, zip_longest

from rich.console import Console
from rich.text import Text

from calibrant.shared.gate.verdict import Finding, Verdict
from calibrant.shared.report.cells import Cell
from calibrant.shared.report.failures import (
    case_label,
    listed_errors,
    listed_failures,
    reasons_of,
    steps_of,
)
from calibrant.shared.report.grids import Line, grids, ranking
from calibrant.shared.report.rich_text import safe_text
from calibrant.shared.report.text import plain, printable
from calibrant.shared.report.wording import Tone, extent, headline, meaning, warnings_beside
from calibrant.shared.scorecard.model import Scorecard

_STYLES: dict[Tone, str] = {"": "", "good": "green", "bad": "red", "warn": "yellow", "quiet": "dim"}
_FAILURES = 9
_REASONS = 4
_ERRORS = 5
_WIDEST_NAME = 36
_NARROWEST_NAME = 13
_GAP = 2


def print_scorecard(console: Console, scorecard: Scorecard, verdict: Verdict) -> None:
    _print_heading(console, scorecard)
    _print_grids(console, scorecard)
    if order := ranking(scorecard):
        console.print(Text("\nRanking", "bold"))
        for place in order:
            _print_wrapped(console, Text("  "), safe_text(place))
    _print_failures(console, scorecard)
    _print_errors(console, scorecard)
    if warnings := warnings_beside(scorecard, verdict):
        console.print(Text("\nWarnings", "bold"))
    for warning in warnings:
        _print_wrapped(console, Text("  ! ", "bold yellow"), safe_text(warning.detail))
    console.print()
    print_verdict(console, verdict)


def print_verdict(console: Console, verdict: Verdict) -> None:
    word, tone = headline(verdict)
    badge = Text.assemble((word.upper(), f"bold {_STYLES[tone]}"), "  ")
    _print_wrapped(console, badge, safe_text(meaning(verdict)))
    for reason in verdict.reasons:
        _print_finding(console, reason, "red" if reason.blocks else "yellow")
    for note in verdict.notes:
        said = Text.assemble(safe_text(note.code, "bold"), "  ", safe_text(note.detail))
        _print_wrapped(console, Text("  note: ", "dim"), said)
    if verdict.advisories:
        console.print(Text.assemble(("\nAdvisories", "bold"), ("  they decide nothing", "dim")))
    for advisory in verdict.advisories:
        _print_finding(console, advisory, "cyan")


def _print_heading(console: Console, card: Scorecard) -> None:
    revision = f", revision {card.revision}" if card.revision > 1 else ""
    facts = filter(None, (extent(card), card.subject, f"run {card.run}{revision}"))
    _print_wrapped(
        console, safe_text(card.suite, "bold") + "  ", safe_text(" · ".join(facts), "dim")
    )


class _Column:
    """One target's cells. A narrow column goes without its counts, and folds its heading."""

    def __init__(self, name: str, cells: Iterable[Cell], *, narrow: bool) -> None:
        self.stacks = [_stack(cell, narrow=narrow) for cell in cells]
        name = plain(name, _WIDEST_NAME)
        width = max(text.cell_len for stack in self.stacks for text in stack)
        folded = textwrap.wrap(name, max(width, _NARROWEST_NAME)) if narrow else [name]
        self.heading = [Text(part, "bold cyan") for part in folded]
        self.width = max([width, *(text.cell_len for text in self.heading)])


def _print_grids(console: Console, card: Scorecard) -> None:
    """The grids share their columns. Targets that do not fit go into another block."""
    every = grids(card)
    lines = [line for grid in every for line in grid.lines]
    margin = max(text.cell_len for line in lines for text in _label(line))

    def fitted(*, narrow: bool) -> list[list[_Column]]:
        columns = (
            _Column(name, (line.cells[n] for line in lines), narrow=narrow)
            for n, name in enumerate(card.targets)
        )
        return list(_blocks(columns, console.width - margin))

    blocks = min(fitted(narrow=False), fitted(narrow=True), key=len)
    for block in blocks:
        widths = [margin, *(column.width for column in block)]
        stacks = zip(*(column.stacks for column in block), strict=True)
        console.print()
        _print_columns(console, [[], *(column.heading for column in block)], widths)
        for grid in every:
            _print_wrapped(
                console, safe_text(grid.title, "bold") + "  ", safe_text(grid.caption, "dim")
            )
            for line in grid.lines:
                _print_columns(console, [_label(line), *next(stacks)], widths)
            for footnote in grid.footnotes if block is blocks[-1] else ():
                _print_wrapped(console, Text("  "), safe_text(footnote, "yellow"))


def _blocks(columns: Iterable[_Column], room: int) -> Iterator[list[_Column]]:
    block: list[_Column] = []
    for column in columns:
        if block and sum(_GAP + each.width for each in (*block, column)) > room:
            yield block
            block = []
        block.append(column)
    yield block


def _print_failures(console: Console, card: Scorecard) -> None:
    listed, left_out = listed_failures(card, _FAILURES)
    for target, failures in groupby(listed, lambda failure: failure.target):
        console.print(Text.assemble(("\nFailed checks  ", "bold"), safe_text(target, "bold cyan")))
        for failure in failures:
            _print_failure(console, case_label(failure, card), reasons_of(failure))
            for step, did in steps_of(failure):
                _print_wrapped(console, Text(f"    at {step}: ", "bold red"), safe_text(did))
    if left_out:
        more = f"… and {left_out:,} more. `calibrant view {card.run}` shows them all."
        _print_wrapped(console, Text("  "), safe_text(more, "dim"))


def _print_failure(console: Console, case: str, reasons: list[tuple[str, str]]) -> None:
    _print_wrapped(console, Text("  "), safe_text(case))
    for name, reason in reasons[:_REASONS]:
        said = Text.assemble(safe_text(f"{name}:", "red"), (f" {plain(reason, 160)}", "dim"))
        _print_wrapped(console, Text("    "), said)
    if rest := reasons[_REASONS:]:
        names = safe_text(", ".join(name for name, _ in rest), "red")
        _print_wrapped(console, Text("    also "), names)


def _print_errors(console: Console, card: Scorecard) -> None:
    for name, target in card.targets.items():
        listed, more = listed_errors(target, _ERRORS)
        if listed:
            console.print(Text.assemble(("\nFailed calls  ", "bold"), safe_text(name, "bold cyan")))
        for rows, message in listed:
            _print_wrapped(console, Text("  "), safe_text(rows))
            # Unwrapped, so that a log can be searched for it.
            for line in printable(message).splitlines():
                console.print(Text(f"    {line}", "red"), soft_wrap=True)
        if more:
            _print_wrapped(console, Text("  "), safe_text(more, "dim"))


def _print_finding(console: Console, finding: Finding, style: str) -> None:
    said = Text.assemble((finding.code, f"bold {style}"), "  ", safe_text(finding.detail))
    _print_wrapped(console, Text("  • "), said)
    _print_wrapped(console, Text("    → ", "dim"), safe_text(finding.remedy, "dim"))


def _label(line: Line) -> list[Text]:
    name = Text(f"  {plain(line.label.text, _WIDEST_NAME)}")
    return [name, *(Text("    ") + text for text in _stack(line.label)[1:])]


def _stack(cell: Cell, *, narrow: bool = False) -> list[Text]:
    """A cell's lines: its figure, then its notes."""
    return [
        Text.assemble(
            safe_text(part.text, _STYLES[part.tone]),
            (f" {part.detail if narrow else part.small_print}".rstrip(), "dim"),
        )
        for part in (cell, *cell.notes)
    ]


def _print_columns(console: Console, columns: list[list[Text]], widths: list[int]) -> None:
    for texts in zip_longest(*columns, fillvalue=Text()):
        line = Text()
        for text, width in zip(texts, widths, strict=True):
            line += text + " " * (width + _GAP - text.cell_len)
        line.rstrip()
        console.print(line, soft_wrap=True)


def _print_wrapped(console: Console, lead: Text, body: Text) -> None:
    """The body hangs beside its lead, and no line ends in padding."""
    for part in body.wrap(console, max(console.width - lead.cell_len, 20)):
        line = Text.assemble(lead, part)
        line.rstrip()
        console.print(line, soft_wrap=True)
        lead = Text(" " * lead.cell_len)
