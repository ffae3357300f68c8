"""Whole answers in a terminal: one case, or the cases that flipped between two runs.

Nothing is cut. A model's lines stand behind a bar, so that they cannot pass for ours.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import msgspec
from msgspec import UNSET
from rich.console import Console
from rich.text import Text

from calibrant.shared.cases import Case
from calibrant.shared.conversation import last_said
from calibrant.shared.episodes import own_messages
from calibrant.shared.phrasing import counted
from calibrant.shared.report.entries import input_fields, written
from calibrant.shared.report.text import plain, printable
from calibrant.shared.report.transcript import Kind, calls_apart, transcript
from calibrant.shared.report.wording import (
    FAULT_KINDS,
    at_step,
    duration,
    episode_facts,
    faults,
    how_it_ended,
    usd,
    user_facts,
)
from calibrant.shared.rows import UNCOVERED, Outcome, Row

_STYLES: dict[Outcome, str] = {"pass": "green", "fail": "red", "error": "yellow"}
_ENTRY_STYLES: dict[Kind, str] = {"result": "", "error": "red", "blame": "bold red"}
_INDENT = "  "


class BaselineAnswers(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    against: dict[str, str] = {}
    """The baseline's target for each of the run's."""
    rows: tuple[Row, ...] = ()


class CaseAnswers(msgspec.Struct, frozen=True, kw_only=True):
    """What `calibrant show --json` prints."""

    format_version: Literal[1] = 1
    run: str
    case: Case
    rows: tuple[Row, ...]
    baseline: BaselineAnswers | None = None
    notes: tuple[str, ...] = ()
    """What is not at hand and why, and what else to know before comparing."""


class Flip(msgspec.Struct, frozen=True, kw_only=True):
    """A case on which one of B's targets did otherwise than A's."""

    case: str
    target: str
    input: Any = None
    expected: Any = None
    lost: tuple[str, ...]
    """The checks and dimensions on which B did worse."""
    gained: tuple[str, ...]
    before: tuple[Row, ...]
    after: tuple[Row, ...]


class Flips(msgspec.Struct, frozen=True, kw_only=True):
    answers: tuple[Flip, ...]
    notes: tuple[str, ...] = ()


def print_case(console: Console, shown: CaseAnswers) -> None:
    lines = [Text.assemble((plain(shown.case.id), "bold"), (f"  {plain(shown.run)}", "dim"))]
    lines += _case(shown.case)
    baseline = shown.baseline or BaselineAnswers(name="")
    title = "baseline" if baseline.name == "baseline" else f"baseline {baseline.name}"
    for target in dict.fromkeys(row.target for row in shown.rows):
        lines += _answers("", [row for row in shown.rows if row.target == target])
        earlier = [row for row in baseline.rows if row.target == baseline.against.get(target)]
        lines += _answers(f"{title}: ", earlier, shown.case)
    _print(console, lines, shown.notes)


def print_flips(console: Console, flips: Flips) -> None:
    lines: list[Text] = []
    for flip in flips.answers:
        heading = Text(plain(flip.case), "bold")
        for word, style, measures in ("worse", "red", flip.lost), ("better", "green", flip.gained):
            if measures:
                heading.append(f"  B is {word} on {plain(', '.join(measures))}", style)
        lines += (Text(), heading, *_case(Case(flip.case, flip.input, flip.expected)))
        lines += (*_answers("A: ", flip.before), *_answers("B: ", flip.after))
    _print(console, lines or [Text("No case flipped.", "dim")], flips.notes)


def _print(console: Console, lines: list[Text], notes: Sequence[str]) -> None:
    if notes:
        lines += (Text(), *(Text(plain(note), "yellow") for note in notes))
    for line in lines:
        console.print(line, soft_wrap=True)


def _case(case: Case) -> Iterator[Text]:
    if isinstance(case.input, dict | list):
        for name, value in input_fields(case):
            yield from _block(f"input: {name}", value)
    elif case.input is not None:
        yield from _block("input", case.input)
    for name, value in msgspec.to_builtins(case).items():
        if name not in ("id", "input"):
            yield from _block(name, value)


def _answers(side: str, rows: Sequence[Row], today: Case | None = None) -> Iterator[Text]:
    """One target's repeats. Given `today`'s case, also how it read when they answered it."""
    for row in rows:
        repeat = f" #{row.repeat + 1}" if len(rows) > 1 or row.repeat else ""
        yield Text()
        yield Text.assemble(
            (plain(f"{side}{row.target}{repeat}"), "bold magenta" if today else "bold cyan"),
            (f"  {plain(how_it_ended(row))}", "dim" if row.status == "ok" else "red"),
            *((f" · {plain(fact)}", "dim") for fact in _facts(row)),
        )
        for name in ("input", "expected") if today and row is rows[0] else ():
            if (then := getattr(row, name)) not in (UNSET, getattr(today, name)):
                yield from _block(f"{name} then", then)
        yield from _answer(row)


def _facts(row: Row) -> Iterator[str]:
    if row.model:
        yield row.model
    yield from episode_facts(row)
    if row.latency_ms is not None:
        yield duration(row.latency_ms)
    if row.first_token_ms is not UNSET:
        yield f"first token {duration(row.first_token_ms)}"
    if row.usage:
        yield counted(row.usage.total, "token")
    if row.cost_usd is not None:
        yield usd(row.cost_usd)
    if row.finish_reason:
        yield f"finish reason: {row.finish_reason}"
    if row.replayed:
        yield "replayed"
    yield from (f"{FAULT_KINDS[kind]}: {count}" for kind, count in faults(row).items())


def _answer(row: Row) -> Iterator[Text]:
    if row.messages is UNSET:
        yield from _reply(row)
    yield from _episode(row)
    if row.messages is not UNSET:
        yield from _reply(row)
    if row.error:
        yield from _block("error", row.error, "red")
    for name, result in row.checks.items():
        score = "" if result.score is None else f", score {result.score:g}"
        label = f"{name}: {result.outcome}{at_step(result)}{score}"
        yield from _block(label, result.reason, _STYLES[result.outcome])
    for name, judged in row.judge.items():
        mark = "unscored" if judged.score is None else judged.score
        yield from _block(f"{name} (judged): {mark}", judged.reason, "blue")
    if row.judged_by and row.judged_by.error:
        yield from _block("the judge's error", row.judged_by.error, "red")


def _reply(row: Row) -> Iterator[Text]:
    """The answer and the calls, as far as the conversation does not show them."""
    if row.messages is UNSET:
        wanted = bool(row.output) or not (row.tool_calls or row.status in UNCOVERED)
    else:
        wanted = row.output not in ("", last_said(own_messages(row)))
    if wanted:
        yield from _block("answer", row.output)
    for call in calls_apart(row):
        yield from _block("tool call", call)


def _episode(row: Row) -> Iterator[Text]:
    for entry in transcript(row):
        style = "dim" if entry.given else _ENTRY_STYLES.get(entry.kind, "bold")
        yield from _block(entry.label, entry.whole, style, 1 + (entry.kind in _ENTRY_STYLES))
    if row.user:
        yield from _block("simulated user", " · ".join(user_facts(row)), "dim")
        if row.user.error and row.user.error not in (row.error or ""):
            yield from _block("the simulated user's error", row.user.error, "red")


def _block(label: str, value: object, style: str = "bold", depth: int = 1) -> Iterable[Text]:
    """A label and its text: on one line if the text has only one."""
    lead = Text.assemble(_INDENT * depth, (plain(label), style))
    lines = printable(written(value)).splitlines()
    if len(lines) <= 1:
        return [Text.assemble(lead, (" │ ", "dim"), *lines) if lines else lead]
    return [lead, *(Text.assemble(_INDENT * (depth + 1), ("│ ", "dim"), line) for line in lines)]
