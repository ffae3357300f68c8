"""A run's index: made with its scorecard, or on first use for a run that has none."""

import asyncio
from array import array

from calibrant.shared.report.row_index import VERSION, IndexBuilder, RowIndex
from calibrant.shared.report.selection import (
    Facets,
    measure_of,
    result_facets,
)
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.scorecard.tally import Tally
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.store import Store


async def score_and_index(store: Store, run: Run, snapshot: Snapshot) -> Scorecard:
    """The scorecard of a run whose rows are all stored. The same pass stores their index."""
    tally, body = await _read(store, run, snapshot)
    await store.row_indexes.put(run, VERSION, body)
    return await asyncio.to_thread(tally.scorecard)


async def index_of(store: Store, run: Run) -> RowIndex:
    """The run must have its scorecard: until then its rows change."""

    async def make() -> bytes:
        _, body = await _read(store, run, await store.content.snapshot(run.plan.snapshot))
        return body

    return RowIndex(run.plan, await store.row_indexes.get(run, VERSION, make))


async def _read(store: Store, run: Run, snapshot: Snapshot) -> tuple[Tally, bytes]:
    plan = run.plan
    baseline = await store.content.baseline(plan.baseline) if plan.baseline else None
    tally, index = Tally(run, snapshot, baseline), IndexBuilder(plan)
    facets, each = Facets.of_run(run, snapshot), plan.rows_per_case
    # The tally numbers the cases that it has seen, which skips any that has no row.
    positions = array("I")
    async for number, row in store.rows.numbered(run):
        tally.add(row)
        index.add(number, facets.of(row))
        if not positions or positions[-1] != number // each:
            positions.append(number // each)

    def finish() -> bytes:
        for change in tally.changes():
            measure, target = measure_of(change), plan.targets.index(change.target)
            name, found_by = f"{measure}={change.way}", result_facets(measure, change.way)
            for case in change.cases:
                first = plan.number(target, positions[case] * plan.repeats)
                for number in range(first, first + plan.repeats):
                    index.add_change(number, name, found_by)
        return index.encode()

    return tally, await asyncio.to_thread(finish)
