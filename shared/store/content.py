"""What runs pin by content hash, and the response cache."""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, Table, bindparam, select, update

from calibrant.shared.cases import Case
from calibrant.shared.errors import CalibrantError, NotFound
from calibrant.shared.hashing import digest, digest_bytes
from calibrant.shared.rows import Answer, Recorded
from calibrant.shared.scorecard.baseline import Baseline
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.spool import Spool
from calibrant.shared.store.database import Database
from calibrant.shared.store.sql import among, execute_many, fetch, upsert
from calibrant.shared.store.tables import answers, cases, documents

T = TypeVar("T")

CACHE = "cache"
_PAGE = 200
_PINNED_AT_ONCE = 500
_UNFINISHED = b"unfinished"
_decode_case = msgspec.json.Decoder(Case).decode
_CASES_AT = select(cases.c.position, cases.c.body).where(
    cases.c.hash == bindparam("hash"), among(cases.c.position, "positions")
)


class Content:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def pin(self, document: Snapshot | Baseline) -> str:
        """Store a document, and give the hash to ask for it by."""
        body = msgspec.json.encode(document)
        key = digest_bytes(body)
        await self._database.write(lambda db: _mark_used(db, key, body, self._database.clock()))
        return key

    async def pin_cases(self, spool: Spool[Case]) -> None:
        key = spool.hash
        records = ({"hash": key, "position": n, "body": b} for n, b in enumerate(spool.lines()))
        await self._pin_records(key, cases, records)

    async def pin_recording(self, spool: Spool[Recorded]) -> None:
        key = spool.hash
        now = self._database.clock()
        records = (_answer(key, _key(r.case, r.repeat), r.answer, now) for r in spool)
        await self._pin_records(key, answers, records)

    async def _pin_records(self, key: str, table: Table, records: Iterator[dict[str, Any]]) -> None:
        """A page at a time, since one long write would hold up the calls that are being timed.

        Whoever finds the set unfinished writes it all, be the last writer dead or still at it.
        """
        marker = documents.c.hash == key

        def is_whole(db: Connection) -> bool:
            _mark_used(db, key, _UNFINISHED, self._database.clock())
            return bool(db.scalar(select(documents.c.body).where(marker)) != _UNFINISHED)

        if await self._database.write(is_whole):
            return
        while page := list(islice(records, _PINNED_AT_ONCE)):
            await self._database.write(partial(_insert_missing, table, page))
        await self._database.write(
            lambda db: db.execute(update(documents).where(marker).values(body=b""))
        )

    async def snapshot(self, key: str) -> Snapshot:
        return await self._document(key, Snapshot)

    async def baseline(self, key: str) -> Baseline:
        return await self._document(key, Baseline)

    async def _body(self, key: str, what: str) -> bytes:
        query = select(documents.c.body).where(documents.c.hash == key)
        body: bytes | None = await self._database.read(lambda db: db.scalar(query))
        if body is None:
            raise NotFound(f"The store has no {what} {key}.")
        return body

    async def _document(self, key: str, kind: type[T]) -> T:
        body = await self._body(key, kind.__name__.lower())
        try:
            return msgspec.json.decode(body, type=kind)
        except msgspec.ValidationError as error:
            raise CalibrantError(
                f"A run's {kind.__name__.lower()} was stored by a newer Calibrant: {error}"
            ) from None

    async def cases(self, snapshot: Snapshot, positions: Iterable[int]) -> dict[int, Case]:
        wanted = list(positions)
        return await self._database.read(lambda db: cases_at(db, snapshot, wanted))

    async def case_json(self, snapshot: Snapshot, positions: Iterable[int]) -> dict[int, bytes]:
        given = {"hash": snapshot.cases, "positions": list(positions)}
        return dict(await self._database.read(lambda db: fetch(db, _CASES_AT, given)))

    async def stream_cases(self, snapshot: Snapshot) -> AsyncIterator[Case]:
        for start in range(0, snapshot.case_count, _PAGE):
            if not (page := await self.cases(snapshot, range(start, start + _PAGE))):
                return  # The rest were not selected.
            for position in sorted(page):
                yield page[position]

    async def recorded(
        self, recording: str, wanted: Sequence[tuple[str, int]]
    ) -> list[Answer | None]:
        """The answer to each (case, repeat): that repeat's own, or else the case's."""
        choices = [(_key(case, repeat), _key(case, None)) for case, repeat in wanted]
        found = await self._answers(recording, {key for keys in choices for key in keys})
        given = [found.get(own) or found.get(general) for own, general in choices]
        shared = [
            (place, *wanted[place])
            for place, (own, general) in enumerate(choices)
            if own not in found and general in found
        ]
        # A case's answer is a trial in the first repeat that it serves, and a copy in the rest.
        first = 0
        while shared := [(place, case, n) for place, case, n in shared if n > first]:
            taken = await self._answers(recording, {_key(case, first) for _, case, _ in shared})
            for place, case, _ in shared:
                if _key(case, first) not in taken:
                    given[place] = replace(found[_key(case, None)], same_as_repeat=first)
            shared = [entry for entry in shared if _key(entry[1], first) in taken]
            first += 1
        return given

    async def cached(self, keys: Iterable[str]) -> dict[str, Answer]:
        return await self._answers(CACHE, set(keys))

    async def cache(self, entries: Sequence[tuple[str, Answer]]) -> None:
        now = self._database.clock()
        records = [_answer(CACHE, key, answer, now) for key, answer in entries]
        await self._database.write(
            lambda db: db.execute(upsert(db, answers).on_conflict_do_nothing(), records)
        )

    async def _answers(self, source: str, keys: set[str]) -> dict[str, Answer]:
        query = select(answers.c.key, answers.c.body).where(
            answers.c.hash == source, answers.c.key.in_(keys)
        )
        found = await self._database.read(lambda db: db.execute(query).all())
        return {key: msgspec.json.decode(body, type=Answer) for key, body in found}


def cases_at(db: Connection, snapshot: Snapshot, positions: list[int]) -> dict[int, Case]:
    found = fetch(db, _CASES_AT, {"hash": snapshot.cases, "positions": positions})
    return {position: _decode_case(body) for position, body in found}


def _mark_used(db: Connection, key: str, body: bytes, now: float) -> None:
    """`body` is stored only if the content is new."""
    if db.execute(update(documents).where(documents.c.hash == key).values(used_at=now)).rowcount:
        return
    marker = upsert(db, documents).values(hash=key, used_at=now, body=body)
    db.execute(marker.on_conflict_do_nothing())


def _insert_missing(table: Table, records: list[dict[str, Any]], db: Connection) -> None:
    execute_many(db, upsert(db, table).on_conflict_do_nothing(), records)


def _key(case: str, repeat: int | None) -> str:
    return digest((case, repeat))[:32]


def _answer(source: str, key: str, answer: Answer, now: float) -> dict[str, Any]:
    body = msgspec.json.encode(answer)
    return {"hash": source, "key": key, "stored_at": now, "body": body}
