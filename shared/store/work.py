"""Rows under way: their stage, who holds them, and what was bought for them."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from operator import itemgetter
from typing import Any

import msgspec
from sqlalchemy import (
    Connection,
    Double,
    Integer,
    Text,
    bindparam,
    case,
    column,
    func,
    insert,
    literal,
    select,
    update,
)

from calibrant.shared.cases import Case
from calibrant.shared.rows import Row, decode_row
from calibrant.shared.runs import Plan, Run, Stage
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.spend import Purchase
from calibrant.shared.store.content import cases_at
from calibrant.shared.store.database import Database
from calibrant.shared.store.ledger import Charged, Ledger
from calibrant.shared.store.run_queries import decode_plan
from calibrant.shared.store.sql import among, each, execute_many, fetch
from calibrant.shared.store.tables import leases, rows, runs, tracks, work

_OVERDUE_PAGE = 10_000

_OF_RUN = (work.c.run == bindparam("run_id")) & (work.c.revision == bindparam("run_revision"))
LISTED = _OF_RUN & among(work.c.number, "numbers")
# A claim is made again when only its reply was lost, or after its holder's lease had lapsed.
_REPEATED = work.c.ticket == bindparam("new_ticket")
_CLAIM = (
    update(work)
    .where(
        LISTED,
        work.c.stage == bindparam("at_stage"),
        _REPEATED | (work.c.holder.is_(None) & (work.c.tries < bindparam("tries_below"))),
    )
    .values(
        holder=bindparam("new_holder"),
        ticket=bindparam("new_ticket"),
        tries=case((_REPEATED, work.c.tries), else_=work.c.tries + 1),
    )
    .returning(work.c.number, work.c.body)
)
_ADVANCE = update(work).where(
    _OF_RUN, work.c.number == bindparam("row_number"), work.c.stage == bindparam("at_stage")
)
_OPEN = insert(work).from_select(
    ["run", "revision", "number", "stage", "tries", "sent_at"],
    select(
        bindparam("run_id", type_=Text),
        bindparam("run_revision", type_=Integer),
        column("value"),
        literal(int(Stage.ANSWER)),
        literal(0),
        bindparam("now", type_=Double),
    ).select_from(each("numbers")),
)
_TRACK = (tracks.c.run == bindparam("run_id")) & (tracks.c.target == bindparam("target_index"))
_LOCK_TRACK = select(tracks).where(_TRACK).with_for_update()
UPDATE_TRACK = update(tracks).where(_TRACK)
_RUN = runs.c.id == bindparam("run_id")
_REVISION = select(runs.c.revision).where(_RUN)
_STOPPED = select(runs.c.stopped).where(_RUN)
_PLAN = select(runs.c.plan).where(_RUN)
_FREE = select(work.c.number, work.c.stage, work.c.tries, work.c.sent_at).where(
    work.c.holder.is_(None)
)


class Task(msgspec.Struct, frozen=True):
    """A claimed row. `row` is what the earlier stages made of it."""

    number: int
    case: Case
    row: Row | None
    ticket: int = 0
    claimed_at: float = 0
    bought: list[Purchase] = []
    """What has been bought for it, and is not yet charged."""

    def to_charge(self) -> list[Purchase]:
        """`bought`, which whoever asks has to charge."""
        bought = self.bought.copy()
        self.bought.clear()
        return bought

    @property
    def answered(self) -> Row:
        assert self.row is not None, "only the runner is given a task without a row"
        return self.row


class Entry(msgspec.Struct, frozen=True):
    """A row that nobody holds. `tries` counts the workers that died holding it at this stage."""

    number: int
    stage: Stage
    tries: int
    sent_at: float


class Claim(msgspec.Struct, frozen=True):
    ticket: int
    tasks: list[Task]
    others: list[Entry]
    """The free rows that were asked for and not claimed."""
    stopped: str | None


class Track(msgspec.Struct, frozen=True):
    """One target's progress through a run."""

    target: int
    open: int
    done: int
    pace: float
    """Rows finished per second."""

    def wanted(self, plan: Plan, room: Callable[[float, int], int]) -> int:
        """How many rows to open, if `room(pace, rows under way)` more may be."""
        return min(room(self.pace, self.open), plan.open_rows_per_target - self.done - self.open)


class Overview(msgspec.Struct):
    """How a run's rows stand."""

    tracks: list[Track] = []
    holders: set[str] = set()
    free_since: dict[Stage, float] = {}
    """For each stage, when the row that has waited longest for a holder was last sent."""


class Opened(msgspec.Struct, frozen=True):
    numbers: list[int]
    pace: float
    """The target's rows finished per second."""
    unfinished: bool
    """Whether the target has rows, opened or not, that are not yet stored."""


class OpenRows:
    def __init__(self, database: Database, ledger: Ledger) -> None:
        self._database, self._ledger = database, ledger

    async def plan(self, run: Run, target: int, room: Callable[[float, int], int]) -> Opened:
        """Open a target's next rows, as many as `room(pace, rows under way)` allows."""
        this = {"run_id": run.id, "target_index": target}

        def query(db: Connection) -> Opened:
            if (record := db.execute(_LOCK_TRACK, this).one_or_none()) is None:
                return Opened([], 0, unfinished=False)  # The run has been pruned.
            now = self._database.clock()
            track = _track(record, now)
            # The looks move on, and the caller's copy of the plan does not.
            plan = decode_plan(db.scalars(_PLAN, this).one()) if run.plan.looks else run.plan
            wanted = track.wanted(plan, room)
            if wanted <= 0 or db.scalar(_REVISION, this) != run.revision:
                return Opened([], track.pace, unfinished=track.done < plan.rows_per_target)
            numbers, cursor = _unplanned(db, run, target, record, wanted)
            db.execute(_OPEN, {**listed(run, numbers), "now": now})
            db.execute(UPDATE_TRACK, {**this, "cursor": cursor, "open": track.open + wanted})
            return Opened(numbers, track.pace, unfinished=True)

        return await self._database.write(query)

    async def claim(
        self,
        run: Run,
        snapshot: Snapshot,
        stage: Stage,
        numbers: Sequence[int],
        holder: str,
        tries_below: int,
    ) -> Claim:
        """Take those of the rows that are at the stage and free. Nobody else will pay for them."""
        ticket, now = secrets.randbits(63), self._database.clock()
        terms = {"at_stage": stage, "tries_below": tries_below, "new_holder": holder}

        def query(db: Connection) -> Claim:
            given = listed(run, numbers)
            taken = fetch(db, _CLAIM, {**given, **terms, "new_ticket": ticket})
            positions = {number: run.plan.locate(number)[0] for number, _ in taken}
            cases = cases_at(db, snapshot, list(positions.values()))
            tasks = [
                Task(n, cases[positions[n]], decode_row(body) if body else None, ticket, now)
                for n, body in sorted(taken, key=itemgetter(0))
            ]
            others = []
            if len(taken) < len(numbers):
                others = _entries(db.execute(_FREE.where(LISTED), given))
            stopped = next((why for (why,) in fetch(db, _STOPPED, given)), None)
            return Claim(ticket, tasks, others, stopped)

        return await self._database.write(query)

    async def reclaim(self, run: Run, stage: Stage, task: Task, holder: str) -> bool:
        """Hold a row again after a lapse. False if it has since been claimed anew, or done."""
        terms = {"at_stage": stage, "tries_below": 0, "new_holder": holder}
        given = {**listed(run, [task.number]), **terms, "new_ticket": task.ticket}
        return await self._database.write(lambda db: bool(db.execute(_CLAIM, given).all()))

    async def release(self, run: Run, claim: Claim, *, charge: bool) -> None:
        """Give back what is left of a claim, for the reconciler to send again."""
        statement = (
            update(work)
            .where(LISTED, work.c.ticket == claim.ticket, work.c.holder.is_not(None))
            .values(holder=None, tries=work.c.tries - (0 if charge else 1), sent_at=0)
        )
        given = listed(run, [task.number for task in claim.tasks])
        await self._database.write(lambda db: db.execute(statement, given))

    async def advance(
        self,
        run: Run,
        stage: Stage,
        moves: Sequence[tuple[int, Stage, bytes]],
        bought: Sequence[Purchase] = (),
    ) -> Charged:
        """Store each (number, next stage, row), and charge what was bought, in one transaction.

        A row that has left the stage is not stored again. What was bought for it still counts.
        """
        same = {"run_id": run.id, "run_revision": run.revision, "at_stage": int(stage)}
        same |= {"holder": None, "tries": 0, "sent_at": self._database.clock()}
        records = [
            {**same, "row_number": number, "stage": int(to), "body": body}
            for number, to, body in sorted(moves)
        ]
        return await self._ledger.charge(
            run, bought, lambda db: execute_many(db, _ADVANCE, records)
        )

    async def keep(self, run: Run, stage: Stage, task: Task, row: Row) -> Charged:
        """Store and charge part of a stage's work, while the row stays with its holder."""
        ours = (work.c.stage == stage) & (work.c.ticket == task.ticket)
        statement = update(work).where(LISTED, ours).values(body=msgspec.json.encode(row))
        given = listed(run, [task.number])
        return await self._ledger.charge(
            run, task.to_charge(), lambda db: db.execute(statement, given)
        )

    async def completed(self, run: Run, numbers: Sequence[int]) -> dict[int, Row]:
        """Those of the rows that only wait to be stored for good."""
        query = select(work.c.number, work.c.body).where(LISTED, work.c.stage == Stage.STORE)
        found = await self._database.read(lambda db: db.execute(query, listed(run, numbers)).all())
        return {number: decode_row(body) for number, body in found}

    async def holders(self, run: Run) -> set[str]:
        return (await self.overviews(run.id))[run.id].holders

    async def overviews(self, only: str | None) -> defaultdict[str, Overview]:
        """Of the run `only`, or with None of all that the services are running. By id."""
        wanted = runs.c.id == only if only else runs.c.served & (runs.c.state == "running")
        ids = select(runs.c.id).where(wanted)
        by = work.c.run, work.c.stage, work.c.holder
        groups = select(*by, func.min(work.c.sent_at)).where(work.c.run.in_(ids)).group_by(*by)

        def query(db: Connection) -> defaultdict[str, Overview]:
            found: defaultdict[str, Overview] = defaultdict(Overview)
            now = self._database.clock()
            for record in db.execute(select(tracks).where(tracks.c.run.in_(ids))):
                found[record.run].tracks.append(_track(record, now))
            for run, stage, holder, sent_at in db.execute(groups):
                if holder is None:
                    found[run].free_since[Stage(stage)] = sent_at
                else:
                    found[run].holders.add(holder)
            return found

        return await self._database.read(query)

    async def evict(self, run: Run, dead: Collection[str]) -> None:
        """Free the rows of those workers that still have no lease. A row keeps its try."""
        theirs = (work.c.run == run.id) & work.c.holder.in_(dead)
        living = select(leases.c.holder).where(leases.c.expires_at >= self._database.clock())
        statement = update(work).where(theirs, work.c.holder.not_in(living))

        def query(db: Connection) -> None:
            # Locked first, so that a worker that is back either keeps a row or learns of its loss.
            db.execute(select(work.c.number).where(theirs).with_for_update()).all()
            db.execute(statement.values(holder=None, sent_at=0))

        await self._database.write(query)

    async def unheld(self, run: Run, sent_before: float) -> list[Entry]:
        """The free rows that were last sent before that time, longest waiting first."""
        query = (
            _FREE.where(work.c.run == run.id, work.c.sent_at < sent_before)
            .order_by(work.c.sent_at, work.c.number)
            .limit(_OVERDUE_PAGE)
        )
        return await self._database.read(lambda db: _entries(db.execute(query)))

    async def mark_sent(self, run: Run, numbers: Sequence[int]) -> None:
        statement = update(work).where(LISTED).values(sent_at=self._database.clock())
        await self._database.write(lambda db: db.execute(statement, listed(run, numbers)))


def listed(run: Run, numbers: Sequence[int]) -> dict[str, Any]:
    """The parameters of LISTED."""
    return {"run_id": run.id, "run_revision": run.revision, "numbers": list(numbers)}


def _track(record: Any, now: float) -> Track:
    pace = (record.done - record.done_before) / max(now - record.started_at, 0.1)
    return Track(record.target, record.open, record.done, pace)


def _entries(records: Any) -> list[Entry]:
    return [Entry(number, Stage(stage), *rest) for number, stage, *rest in records]


def _unplanned(
    db: Connection, run: Run, target: int, track: Any, wanted: int
) -> tuple[list[int], int]:
    """The next `wanted` rows that are neither under way nor done, and the cursor after them."""
    cursor: int = track.cursor
    if cursor == track.done + track.open:
        return [run.plan.number(target, cursor + n) for n in range(wanted)], cursor + wanted
    # More rows exist than the cursor has passed: a resume has rewound it.
    numbers: list[int] = []
    while len(numbers) < wanted:
        ahead = range(cursor, min(cursor + 2000, run.plan.rows_per_target))
        page = [run.plan.number(target, nth) for nth in ahead]
        known: set[int] = set()
        for table in (work, rows):
            query = select(table.c.number).where(table.c.run == run.id, among(table.c.number, "n"))
            known.update(db.scalars(query, {"n": page}))
        for number in page:
            if len(numbers) < wanted:
                cursor += 1
                if number not in known:
                    numbers.append(number)
    return numbers, cursor
