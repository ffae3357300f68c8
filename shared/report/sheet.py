"""rows.csv: a line for each row, with a pair of columns for each check and dimension."""

import csv
import io
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import msgspec
from msgspec.structs import astuple

from calibrant.shared.episodes import Counts, counts_of
from calibrant.shared.files.sheets import CUT, cell
from calibrant.shared.report.grids import names
from calibrant.shared.report.text import printable, printable_json
from calibrant.shared.rows import Faults, Row, Usage, faults_of, to_json
from calibrant.shared.scorecard.model import Scorecard

# Excel breaks a line at a longer cell, and would read the rest as new cells.
_LONGEST_CELL = 32_000
_FIRST = ("case", "target", "repeat", "status", "output")
_LAST = ("error", "model", "latency_ms", "cost_usd", "attempts", "replayed", "locale")
_SOURCE = ("cached_from", "same_as_repeat", "finish_reason", "first_token_ms")
_EPISODE = ("messages", "given_messages", "contexts", "state", "tool_calls", "user", "masked_parts")
"""Each is JSON, so that a recording reads it back."""


class Sheet:
    def __init__(self, card: Scorecard) -> None:
        self._checks = names(target.checks for target in card.targets.values())
        self._dimensions = names(target.dimensions for target in card.targets.values())
        self._scoring = names(
            (name for name, rate in target.checks.items() if rate.mean is not None)
            for target in card.targets.values()
        )
        measures = [f"checks.{name}" for name in self._checks]
        measures += [f"judge.{name}" for name in self._dimensions]
        paired = (column for name in measures for column in (name, f"{name}.reason"))
        scores = (f"checks.{name}.score" for name in self._scoring)
        usage = (f"usage.{field}" for field in Usage.__struct_fields__)
        faults = (f"faults.{field}" for field in Faults.__struct_fields__)
        # New columns go last, since a workbook may refer to the others by their letters.
        added = (*faults, *scores, "input", "expected", *_SOURCE, "cache_write_1h")
        self._episodes = any(target.episodes for target in card.targets.values())
        if self._episodes:
            steps = (f"checks.{name}.step" for name in self._checks)
            added += ("ended_by", *Counts._fields, *steps, *_EPISODE)
        self._columns = (*_FIRST, *paired, *_LAST, "tags", *usage, *added)

    def header(self) -> bytes:
        """It starts with the byte-order mark by which Excel knows UTF-8."""
        return _csv([self._columns]).encode("utf-8-sig")

    def lines(self, rows: Iterable[Row]) -> bytes:
        return _csv(map(self._values, rows)).encode()

    def record(self, row: Row) -> dict[str, Any]:
        """The row's line by column, for a data frame: nothing is escaped, cut or made text.

        Only an input or an expected value that is a list or an object is given as JSON, as are the
        parts of an episode.
        """
        return dict(zip(self._columns, self._values(row), strict=True))

    def _values(self, row: Row) -> Iterator[object]:
        yield from (getattr(row, field) for field in _FIRST)
        for name in self._checks:
            result = row.checks.get(name)
            yield from (result.outcome, result.reason) if result else (None, None)
        for name in self._dimensions:
            score = row.judge.get(name)
            yield from (score.score, score.reason) if score else (None, None)
        yield from (getattr(row, field) for field in _LAST)
        yield ", ".join(row.tags)
        yield from (row.usage and getattr(row.usage, field) for field in Usage.__struct_fields__)
        yield from astuple(faults_of(row))
        yield from (row.checks[n].score if n in row.checks else None for n in self._scoring)
        yield from (_flat(row.input), _flat(row.expected))
        yield from (_flat(getattr(row, field)) for field in _SOURCE)
        yield _flat(row.cache_write_1h)
        if self._episodes:
            yield _flat(row.ended_by)
            yield from counts_of(row) or (None,) * len(Counts._fields)
            yield from (row.checks[n].step if n in row.checks else None for n in self._checks)
            yield from (_json(getattr(row, field)) for field in _EPISODE)


def _json(value: object) -> object:
    if value is msgspec.UNSET or type(value) in (int, float):
        return _flat(value)
    return printable_json(to_json(value).decode())


def _flat(value: object) -> object:
    if isinstance(value, dict | list):
        return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return None if value is msgspec.UNSET else value


def _csv(lines: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_safe(value) for value in line] for line in lines)
    return text.getvalue()


def _safe(value: object) -> object:
    if isinstance(value, Decimal):
        return f"{value:f}"
    if not isinstance(value, str):
        return value
    return cell(printable(value if len(value) <= _LONGEST_CELL else value[:_LONGEST_CELL] + CUT))
