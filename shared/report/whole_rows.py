"""A run's rows with their cases' `input` and `expected`, so that each can be read alone.

The store keeps a case once, however many rows answer it. The two are joined here, as JSON text.
"""

from collections.abc import AsyncIterator

import msgspec

from calibrant.shared.rows import Row, decode_row
from calibrant.shared.runs import Run
from calibrant.shared.store import Store

_PAGE_BYTES = 1 << 20
_MOST_CASES = 256


class _Asked(msgspec.Struct):
    input: msgspec.Raw
    expected: msgspec.Raw = msgspec.Raw(b"null")


_decode_asked = msgspec.json.Decoder(_Asked).decode


async def whole_rows(store: Store, run: Run) -> AsyncIterator[Row]:
    """The rows stored so far, ordered by case, then target, then repeat."""
    async for page in whole_pages(store, run):
        for line in page:
            yield decode_row(line)


async def whole_pages(store: Store, run: Run) -> AsyncIterator[list[bytes]]:
    """The same rows as JSON, about 1 MB at a time however long the inputs are."""
    snapshot = await store.content.snapshot(run.plan.snapshot)
    endings: dict[int, bytes] = {}
    at_once = 4
    async for page in store.rows.numbered_pages(run):
        lines, size = [], 0
        for number, body in page:
            position = run.plan.locate(number)[0]
            if position not in endings:
                cases = await store.content.case_json(snapshot, range(position, position + at_once))
                endings = {at: _ending(case) for at, case in cases.items()}
                fitting = _PAGE_BYTES * len(cases) // sum(map(len, cases.values()))
                at_once = max(1, min(fitting, 8 * at_once, _MOST_CASES))
            lines.append(body[:-1] + endings[position])
            if (size := size + len(lines[-1])) >= _PAGE_BYTES:
                yield lines
                lines, size = [], 0
        if lines:
            yield lines


def _ending(case: bytes) -> bytes:
    """What takes the place of a stored row's closing brace."""
    return b"," + msgspec.json.encode(_decode_asked(case))[1:]
