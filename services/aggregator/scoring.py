"""Scores a local run while its calls are under way, so that little is left after the last."""

from collections import deque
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
_KEPT_BATCHES = 4


class Scorer:
    """It reads ahead up to the first row that is missing, or that a resume could take back.

    A service does not, since it sees only its share of the rows, and may not get the last.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._ahead: Scoring | None = None
        self._settled = bytearray()
        self._recent: deque[Mapping[int, Row]] = deque(maxlen=_KEPT_BATCHES)

    async def begin(self, run_id: str) -> None:
        """Before any call, since reading a large baseline would hold up its reply."""
        run = await self._store.runs.get(run_id)
        if run.plan.rows > _MOST and not run.plan.looks:
            snapshot = await self._store.content.snapshot(run.plan.snapshot)
            self._ahead = await Scoring.begin(self._store, run, snapshot)
            self._settled = bytearray(run.plan.rows)

    def stored(self, rows: Mapping[int, Row]) -> None:
        if self._ahead:
            self._recent.append(rows)
            for number, row in rows.items():
                self._settled[number] = retry_stage(row) is None

    async def read_ahead(self) -> None:
        """Rows come nearly in order, so most need not be fetched."""
        if not (ahead := self._ahead):
            return
        stop = min(self._settled.find(0, ahead.next), ahead.next + _MOST)
        at_hand: dict[int, Row] = {}
        for batch in self._recent:
            at_hand |= batch
        while ahead.next < stop and ahead.next in at_hand:
            ahead.add(ahead.next, at_hand[ahead.next])
        if stop - ahead.next >= _FEWEST:
            await ahead.read(stop)

    async def scorecard(self, run: Run, snapshot: Snapshot) -> Scorecard:
        """Of a run whose rows are all stored. It also stores their index."""
        scoring, self._ahead = self._ahead, None
        if not (scoring and scoring.run.plan == run.plan):
            scoring = await Scoring.begin(self._store, run, snapshot)
        return await scoring.finish(run)
