"""Finds cases by reading their rows: for text, and for any filter of a run under way."""

import re
from collections.abc import Callable, Iterable
from itertools import chain

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.report.entries import input_fields, written
from calibrant.shared.report.transcript import transcript
from calibrant.shared.rows import Row, decode_row
from calibrant.shared.runs import Run
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.store import Store

MOST_ROWS = 20_000
_MOST_BYTES = 40_000_000

_decode_case = msgspec.json.Decoder(Case).decode


async def search(
    store: Store,
    run: Run,
    snapshot: Snapshot,
    numbers: Iterable[int],
    text: str,
    *,
    takes: Callable[[Row], bool],
    whole: bool,
) -> tuple[list[int], int]:
    """The positions of the cases found, and the position up to which it looked.

    Unless `whole` is set, it stops after `MOST_ROWS`, or fewer if they are long.
    """
    # JSON spells a word as it is, so most rows need no decoding.
    word = max(re.findall(r"\w+", _folded(text)), key=len, default="")
    each, found = run.plan.rows_per_case, dict[int, None]()
    rows = size = 0
    last = -1
    async for page in store.rows.chosen_pages(run, numbers):
        cases = await store.content.case_json(snapshot, {number // each for number, _ in page})
        for number, body in page:
            position = number // each
            if not whole and position != last and (rows >= MOST_ROWS or size >= _MOST_BYTES):
                return list(found), position
            last, rows, size = position, rows + 1, size + len(body)
            if position in found or word not in (body + cases[position]).decode().lower():
                continue
            if takes(row := decode_row(body)) and holds(text, _decode_case(cases[position]), row):
                found[position] = None
    return list(found), run.plan.cases


def holds(text: str, case: Case, row: Row) -> bool:
    if not (text := _folded(text)):
        return True
    reasons = [result.reason for result in row.checks.values()]
    reasons += [score.reason for score in row.judge.values()]
    asked = (value for _, value in input_fields(case))
    parts = (case.id, row.output, row.error, case.expected, *asked, *reasons, *row.tool_calls)
    every = chain(parts, case.turns, case.criteria, (entry.whole for entry in transcript(row)))
    return any(text in _folded(written(part)) for part in every if part is not None)


def _folded(text: str) -> str:
    return " ".join(text.lower().split())
