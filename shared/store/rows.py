"""Finished rows. Each is stored once, however often it arrives."""

from collections import Counter
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from itertools import islice

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from calibrant.shared.rows import UNCOVERED, Row, decode_row, to_json
from calibrant.shared.runs import Run, Stage
from calibrant.shared.store.database import Database
from calibrant.shared.store.sql import among, execute_many, fetch
from calibrant.shared.store.tables import rows, tracks, work
from calibrant.shared.store.work import LISTED, UPDATE_TRACK, listed

_PAGE_BYTES = 1 << 20
# Whoever reads a page holds the event loop until it is done, and calls may be being timed on it.
_PAGE_ROWS = 256

_CLOSE = delete(work).where(LISTED).returning(work.c.number)
_INSERT = insert(rows)
_COUNT = UPDATE_TRACK.values(
    done=tracks.c.done + bindparam("closed"), open=tracks.c.open - bindparam("closed")
)
_PAGE = (
    select(rows.c.number, rows.c.body)
    .where(rows.c.run == bindparam("run_id"), rows.c.number >= bindparam("start"))
    .order_by(rows.c.number)
    .limit(bindparam("size"))
)
_CHOSEN = (
    select(rows.c.number, rows.c.body)
    .where(rows.c.run == bindparam("run_id"), among(rows.c.number, "numbers"))
    .order_by(rows.c.number)
)


class Rows:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def finish(self, run: Run, finished: Mapping[int, Row]) -> list[int]:
        """Store the rows that are still open in this revision, and give their numbers."""
        records = {
            number: {
                "run": run.id,
                "number": number,
                "retry_stage": retry_stage(row),
                "body": to_json(row),
            }
            for number, row in finished.items()
        }

        def query(db: Connection) -> list[int]:
            numbers = [number for (number,) in fetch(db, _CLOSE, listed(run, list(records)))]
            if numbers:
                execute_many(db, _INSERT, [records[number] for number in numbers])
            for target, count in sorted(Counter(run.plan.locate(n)[1] for n in numbers).items()):
                db.execute(_COUNT, {"run_id": run.id, "target_index": target, "closed": count})
            return numbers

        return await self._database.write(query)

    async def pages(
        self, run: Run, start: int = 0, stop: int | None = None
    ) -> AsyncIterator[list[bytes]]:
        """The rows numbered from `start` up to `stop` as JSON, at most about 1 MB at a time."""
        async for page in self.numbered_pages(run, start, stop):
            yield [body for _, body in page]

    async def numbered_pages(
        self, run: Run, start: int = 0, stop: int | None = None
    ) -> AsyncIterator[list[tuple[int, bytes]]]:
        stop = run.plan.rows if stop is None else stop
        size = 16
        while start < stop and (page := await self._page(run, start, size)):
            yield [(number, body) for number, body in page if number < stop]
            start = page[-1][0] + 1
            size = max(1, min(_next_size(page), stop - start))

    async def chosen_pages(
        self, run: Run, numbers: Iterable[int]
    ) -> AsyncIterator[Sequence[tuple[int, bytes]]]:
        """Those of the rows that are stored, in order if the numbers are."""
        left, size = iter(numbers), 16
        while wanted := list(islice(left, size)):
            if page := await self._chosen(run, wanted):
                yield page
                size = _next_size(page)

    async def _chosen(self, run: Run, numbers: list[int]) -> Sequence[tuple[int, bytes]]:
        given = {"run_id": run.id, "numbers": numbers}
        return await self._database.read(lambda db: db.execute(_CHOSEN, given).all())

    async def numbers(self, run: Run) -> Sequence[int]:
        """Of the rows stored so far."""
        query = select(rows.c.number).where(rows.c.run == run.id)
        return await self._database.read(lambda db: db.scalars(query).all())

    async def stages(self, run: Run) -> dict[int, Stage]:
        """By number, where a resume would take up each row that has been begun."""
        stage = func.coalesce(rows.c.retry_stage, int(Stage.STORE))
        stored = select(rows.c.number, stage).where(rows.c.run == run.id)
        query = stored.union_all(select(work.c.number, work.c.stage).where(work.c.run == run.id))
        found = await self._database.read(lambda db: db.execute(query).all())
        return {number: Stage(stage) for number, stage in found}

    async def has_first(self, run: Run, count: int) -> bool:
        query = select(func.count()).where(rows.c.run == run.id, rows.c.number < count)
        return await self._database.read(lambda db: db.scalar(query)) == count

    async def _page(self, run: Run, start: int, size: int) -> Sequence[tuple[int, bytes]]:
        given = {"run_id": run.id, "start": start, "size": size}
        return await self._database.read(lambda db: fetch(db, _PAGE, given))

    async def stream(self, run: Run, start: int = 0, stop: int | None = None) -> AsyncIterator[Row]:
        """The rows stored so far, ordered by case, then target, then repeat."""
        async for page in self.pages(run, start, stop):
            for body in page:
                yield decode_row(body)

    async def numbered(
        self, run: Run, start: int = 0, stop: int | None = None
    ) -> AsyncIterator[tuple[int, Row]]:
        async for page in self.numbered_pages(run, start, stop):
            for number, body in page:
                yield number, decode_row(body)


def _next_size(page: Sequence[tuple[int, bytes]]) -> int:
    fitting = _PAGE_BYTES * len(page) // sum(len(body) for _, body in page)
    return max(1, min(fitting, 8 * len(page), _PAGE_ROWS))


def retry_stage(row: Row) -> Stage | None:
    """Where a resume would send the row back to. A row with none never changes."""
    if row.status in UNCOVERED:
        return Stage.ANSWER
    if row.embedded and row.embedded.error:
        return Stage.GRADE
    return Stage.JUDGE if row.judged_by and row.judged_by.error else None
