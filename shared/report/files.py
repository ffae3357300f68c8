"""The files of a decided run: each as a stream, or all of `--out` in one pass over the rows."""

from collections.abc import AsyncIterator, Iterable
from itertools import islice
from pathlib import Path

import msgspec

from calibrant.shared.errors import Conflict, NotFound
from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.report.indexing import index_of
from calibrant.shared.report.junit import LISTED, JUnit
from calibrant.shared.report.markdown import markdown
from calibrant.shared.report.pages.standalone import report_html
from calibrant.shared.report.reasons import behind_finding
from calibrant.shared.report.selection import Facets
from calibrant.shared.report.sheet import Sheet
from calibrant.shared.report.whole_rows import whole_pages
from calibrant.shared.report.wording import CHANGES
from calibrant.shared.rows import decode_row, to_json
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.store import Store

FILES = {
    "scorecard.json": "application/json",
    "scorecard.md": "text/markdown",
    "rows.jsonl": "application/x-ndjson",
    "report.html": "text/html",
    "junit.xml": "application/xml",
    "rows.csv": "text/csv",
    "verdict.json": "application/json",
}
"""Each file's content type. All of them are UTF-8."""
OUT_FILES = tuple(name for name in FILES if name != "rows.csv")
"""What `--out` holds. rows.csv would double its size, so it is made only on request."""


async def results_of(store: Store, run: Run) -> tuple[Scorecard, Verdict]:
    card, verdict = await store.results.scorecard(run), await store.results.verdict(run)
    if card is None or verdict is None:
        raise Conflict(f"Run {run.id} has no verdict yet.")
    return card, verdict


async def render(store: Store, run: Run, name: str) -> AsyncIterator[bytes]:
    """Any error comes before the first chunk. Only rows.jsonl can be had of an undecided run."""
    if name not in FILES:
        raise NotFound(f"A run has no file {name!r}. It has {', '.join(FILES)}.")
    if name == "rows.jsonl":
        async for page in whole_pages(store, run):
            yield _lines(page)
        return
    card, verdict = await results_of(store, run)
    if name == "rows.csv":
        sheet = Sheet(card)
        yield sheet.header()
        async for page in whole_pages(store, run):
            yield sheet.lines(map(decode_row, page))
    elif name == "junit.xml":
        junit = await _junit(store, run, card, verdict)
        async for row in store.rows.stream(run):
            junit.add(row)
        yield junit.xml()
    elif name == "report.html":
        yield await report_html(store, run, card, verdict)
    else:
        yield _summaries(card, verdict)[name]


async def write_files(store: Store, run: Run, folder: Path, card: Scorecard | None = None) -> None:
    """Write `OUT_FILES`, with the bytes that `render` gives unless another `card` is given."""
    stored, verdict = await results_of(store, run)
    card = card or stored
    junit = await _junit(store, run, card, verdict)
    with (folder / "rows.jsonl").open("wb") as file:
        async for page in whole_pages(store, run):
            file.write(_lines(page))
            if junit.wanted:
                for row in map(decode_row, page):
                    junit.add(row)
    rest = {"junit.xml": junit.xml(), "report.html": await report_html(store, run, card, verdict)}
    for name, content in (_summaries(card, verdict) | rest).items():
        (folder / name).write_bytes(content)


async def _junit(store: Store, run: Run, card: Scorecard, verdict: Verdict) -> JUnit:
    """It is told of as many of each reason's flips as it could list."""
    snapshot, index = await store.content.snapshot(run.plan.snapshot), await index_of(store, run)
    facets = Facets.of_run(run, snapshot)
    for reason in verdict.reasons:
        if (rows := behind_finding(reason, card)) and rows.result in CHANGES:
            cases = await store.content.cases(snapshot, islice(index.cases(rows).onward(), LISTED))
            for case in cases.values():
                facets.notable[case.id, rows.target].add(f"{rows.measure}={rows.result}")
    return JUnit(card, verdict, facets)


def _summaries(card: Scorecard, verdict: Verdict) -> dict[str, bytes]:
    return {
        "scorecard.json": _json(card),
        "verdict.json": _json(verdict),
        "scorecard.md": markdown(card, verdict).encode(),
    }


def _json(value: object) -> bytes:
    return msgspec.json.format(to_json(value)) + b"\n"


def _lines(bodies: Iterable[bytes]) -> bytes:
    return b"\n".join((*bodies, b""))
