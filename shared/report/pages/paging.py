"""A page of the cases that a selection finds, and where it lies among them all."""

from itertools import islice

import msgspec

from calibrant.shared.report.pages.cases import ShownCase
from calibrant.shared.report.pages.listing import Listing
from calibrant.shared.report.pages.search import search
from calibrant.shared.report.row_index import Matches
from calibrant.shared.report.selection import Facets, Selection, query_of

PAGE = 50


class Paging(msgspec.Struct, frozen=True, kw_only=True):
    selection: Selection
    whole: bool
    """A search goes on to the last row, however long that takes."""
    total: int
    earlier: int
    """How many of the cases found come before this page."""
    searched: int
    candidates: int
    """More than `searched` if a search stopped short. `total` is then of that part."""
    starts: dict[str, int]
    """For the first, previous, next and last page, unless it is this one: a case's position."""

    def query(self, start: int, *, whole: bool = False) -> str:
        search = "all" if whole or self.whole else ""
        return query_of(**msgspec.structs.asdict(self.selection), search=search, start=start)


async def find_cases(
    listing: Listing, selection: Selection, start: int, *, whole: bool = False
) -> tuple[list[ShownCase], Paging]:
    """A case is found when any of its rows is selected, and is shown with the others."""
    store, run, snapshot, index = listing.store, listing.run, listing.snapshot, listing.index
    plan = run.plan
    rows = index.rows(selection) if index else Matches.at(await store.rows.numbers(run), plan.rows)
    found = candidates = rows.grouped(plan.rows_per_case)
    end, unchecked = plan.cases, set() if index else selection.facets
    if selection.text.strip() or unchecked:
        facets = Facets.of_run(run, snapshot)
        positions, end = await search(
            *(store, run, snapshot, rows.onward(), selection.text),
            takes=lambda row: not unchecked or unchecked <= facets.of(row),
            whole=whole,
        )
        found = Matches.at(positions, plan.cases)
    start = min(start, plan.cases)
    paging = Paging(
        selection=selection,
        whole=whole,
        total=len(found),
        earlier=found.before(start),
        searched=candidates.before(end),
        candidates=len(candidates),
        starts=_starts(found, start, plan.cases),
    )
    return await listing.cases(list(islice(found.onward(start), PAGE)), selection), paging


def _starts(found: Matches, start: int, cases: int) -> dict[str, int]:
    starts: dict[str, int] = {}
    if earlier := list(islice(found.backward(start), PAGE)):
        starts |= {"first": 0, "prev": earlier[-1]}
    if (later := len(found) - found.before(start)) > PAGE:
        starts["next"] = next(islice(found.onward(start), PAGE, None))
        starts["last"] = next(islice(found.backward(cases), (later - 1) % PAGE, None))
    return starts
