"""Scores a local run while its calls are under way, so that little is left after the last."""

from collections.abc import Mapping

from calibrant.shared.report.indexing import Scoring
from calibrant.shared.rows import Row
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.store import Store
from calibrant.shared.store.rows import retry_stage

# Enough to be worth a query, and few enough that the next window does not wait long.
_FEWEST, _MOST = 128, 512


class Scorer:
    """It reads ahead up to the first row that is missing, or that a resume could take back.

    A service does not, since it sees only its share of the rows, and may not get the last.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._ahead: Scoring | None = None
        self._settled = bytearray()

    async def begin(self, run_id: str) -> None:
        """Before any call, since reading a large baseline would hold up its reply."""
        run = await self._store.runs.get(run_id)
        if run.plan.rows > _MOST and not run.plan.looks:
            snapshot = await self._store.content.snapshot(run.plan.snapshot)
            self._ahead = await Scoring.begin(self._store, run, snapshot)
            self._settled = bytearray(run.plan.rows)

    def stored(self, rows: Mapping[int, Row]) -> None:
        for number, row in rows.items() if self._ahead else ():
            self._settled[number] = retry_stage(row) is None

    async def read_ahead(self) -> None:
        if ahead := self._ahead:
            stop = self._settled.find(0, ahead.next)
            if stop - ahead.next >= _FEWEST:
                await ahead.read(min(stop, ahead.next + _MOST))

    async def scorecard(self, run: Run, snapshot: Snapshot) -> Scorecard:
        """Of a run whose rows are all stored. It also stores their index."""
        scoring, self._ahead = self._ahead, None
        if not (scoring and scoring.run.plan == run.plan):
            scoring = await Scoring.begin(self._store, run, snapshot)
        return await scoring.finish(run)
