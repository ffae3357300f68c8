"""A run's index: made with its scorecard, or on first use for a run that has none."""

import asyncio
from array import array
from typing import Self

from calibrant.shared.report.row_index import VERSION, IndexBuilder, RowIndex
from calibrant.shared.report.selection import (
    Facets,
    measure_of,
    result_facets,
)
from calibrant.shared.rows import Row
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.baseline import Baseline
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.scorecard.tally import Tally
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.store import Store


class Scoring:
    """One pass over a run's rows, in their order, for its scorecard and their index."""

    def __init__(self, store: Store, run: Run, snapshot: Snapshot, baseline: Baseline | None):
        self.run = run
        self.next = 0
        """The number from which on the rows are still to be read."""
        self._store, self._rows_per_case = store, run.plan.rows_per_case
        self._tally, self._index = Tally(run, snapshot, baseline), IndexBuilder(run.plan)
        self._facets = Facets.of_run(run, snapshot)
        # The tally numbers the cases that it has seen, which skips any that has no row.
        self._positions = array("I")

    @classmethod
    async def begin(cls, store: Store, run: Run, snapshot: Snapshot) -> Self:
        key = run.plan.baseline
        return cls(store, run, snapshot, await store.content.baseline(key) if key else None)

    async def read(self, stop: int | None = None) -> None:
        async for number, row in self._store.rows.numbered(self.run, self.next, stop):
            self.add(number, row)

    def add(self, number: int, row: Row) -> None:
        """The next row that the store has."""
        self._tally.add(row)
        self._index.add(number, self._facets.of(row))
        position = number // self._rows_per_case
        if not self._positions or self._positions[-1] != position:
            self._positions.append(position)
        self.next = number + 1

    async def index(self) -> bytes:
        """This ends the pass."""
        await self.read()
        return await asyncio.to_thread(self._encode_index)

    async def finish(self, run: Run) -> Scorecard:
        """Store the index and give the scorecard. `run` is as it stands with all its rows."""
        await self._store.row_indexes.put(run, VERSION, await self.index())
        self._tally.run = run
        return await asyncio.to_thread(self._tally.scorecard)

    def _encode_index(self) -> bytes:
        plan = self.run.plan
        for change in self._tally.changes():
            measure, target = measure_of(change), plan.targets.index(change.target)
            name, found_by = f"{measure}={change.way}", result_facets(measure, change.way)
            for case in change.cases:
                first = plan.number(target, self._positions[case] * plan.repeats)
                for number in range(first, first + plan.repeats):
                    self._index.add_change(number, name, found_by)
        return self._index.encode()


async def index_of(store: Store, run: Run) -> RowIndex:
    """The run must have its scorecard: until then its rows change."""

    async def make() -> bytes:
        scoring = await Scoring.begin(store, run, await store.content.snapshot(run.plan.snapshot))
        return await scoring.index()

    return RowIndex(run.plan, await store.row_indexes.get(run, VERSION, make))
