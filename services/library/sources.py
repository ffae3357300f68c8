"""Where a `Result` comes from, and goes back to for its files: the store, or a server."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from calibrant.services.engine.core import Observer, open_engine
from calibrant.services.engine.output import write_out
from calibrant.services.library.result import Result
from calibrant.shared.errors import Conflict
from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.report.files import results_of
from calibrant.shared.report.whole_rows import whole_rows
from calibrant.shared.rows import Row
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.settings import Settings
from calibrant.shared.spool import Spool
from calibrant.shared.store import Store

if TYPE_CHECKING:
    from calibrant.client import Client


@dataclass(frozen=True, repr=False)
class Stored:
    settings: Settings

    async def result(self, store: Store, run: Run) -> Result:
        rows = Spool(Row, ())
        async for row in whole_rows(store, run):
            rows.extend([row])
        gate = (await store.content.snapshot(run.plan.snapshot)).suite.gate
        ruled = gate is not None and gate.judges_answers
        return Result(*await results_of(store, run), rows, self._write, ruled=ruled)

    async def _write(self, card: Scorecard, out: Path, observer: Observer) -> None:
        async with open_engine(self.settings, observer, reading=True) as engine:
            run = await engine.store.runs.get(card.run)
            _check_revision(card, run.revision)
            await write_out(engine.store, run, out)


@dataclass(frozen=True)
class OnServer:
    url: str
    environment: dict[str, str] = field(repr=False)

    @classmethod
    def at(cls, url: str) -> "OnServer":
        """With the credentials as they are now, since a `Result` may be written much later."""
        from calibrant.client.credentials import VARIABLES

        return cls(url, {name: os.environ.get(name, "") for name in VARIABLES})

    def client(self) -> "Client":
        from calibrant.client import Client

        return Client.from_environment(self.url, self.environment)

    async def result(self, client: "Client", card: Scorecard, verdict: Verdict) -> Result:
        rows = Spool(Row, ())
        async for row in client.rows(card.run):
            rows.extend([row])
        ruled = verdict.gated and verdict.has_rules is not False
        return Result(card, verdict, rows, self._write, ruled=ruled)

    async def _write(self, card: Scorecard, out: Path, _: Observer) -> None:
        from calibrant.services.engine.remote import download_out

        async with self.client() as client:
            _check_revision(card, (await client.status(card.run)).revision)
            await download_out(client, card.run, out)


def _check_revision(card: Scorecard, revision: int) -> None:
    if revision != card.revision:
        raise Conflict(f"Run {card.run} has been resumed since. Write the later result.")
