"""A run on six services that a test interferes with, and what must hold once it has ended."""

import asyncio
import json
from collections import Counter
from contextlib import ExitStack, contextmanager

import asyncpg

from tests.faults.wire import Wire
from tests.support.cli import numbered_cases, write_suite
from tests.support.deployment import Deployment
from tests.support.providers import StubServer
from tests.support.servers import Namespace, fresh_database, sql, until

CONCURRENCY = 32
SCORES = json.dumps({"scores": {"tone": {"reason": "Polite.", "score": 4}}})


class Trial(ExitStack):
    def __init__(self, database, broker, folder):
        super().__init__()
        self.database, self.broker = database, broker
        self.url = self.enter_context(fresh_database(database.url))
        self.namespace = self.enter_context(Namespace(broker.url))
        self.model = self.enter_context(StubServer(self._answer))
        self.judge = self.enter_context(StubServer([SCORES]))
        self.wires = [self.enter_context(Wire(url)) for url in (self.url, broker.url)]
        self.deployment = self.enter_context(
            Deployment(folder, self.url, self.namespace, CALIBRANT_LEASE_S="4")
        )
        self.reply = lambda request: "42"
        self.allowed = float("inf")
        self.may_repeat = Counter()

    def prepare(self, rows, *, judged=False, **target):
        self.rows, self.judged = rows, judged
        targets = {"t": self.model.target(concurrency=CONCURRENCY, **target)}
        judge = {
            "chain": [self.judge.target(model="judge", concurrency=CONCURRENCY)] * judged,
            "dimensions": {"tone": {"description": "Is it polite?"}},
        }
        folder = self.deployment.folder / "suite"
        write_suite(folder, numbered_cases(rows), targets=targets, judge=judge)
        self.deployment.configure(folder)
        return folder

    def start(self, *names, **variables):
        wired = dict(
            zip(
                ("CALIBRANT_DATABASE_URL", "CALIBRANT_AMQP_URL"),
                (wire.url for wire in self.wires),
                strict=True,
            )
        )
        return self.deployment.start(*names, **(wired | variables))

    def service(self, name):
        return self.deployment.running(name)[0]

    def submit(self):
        self.request = self.deployment.request()

    def run(self, faults):
        """Each fault strikes while rows flow, and the run cannot end before the last has."""
        share = self.rows // (2 * len(faults))
        self.allowed = 0
        self.submit()
        for fault in faults:
            self.allowed = max(self.allowed, len(self.model.requests)) + share
            assert self.allowed < self.rows
            until(lambda: len(self.model.requests) >= self.allowed - share // 2, 90, fault)
            fault(self)
        self.allowed = float("inf")

    async def _answer(self, request):
        while request.number >= self.allowed:
            await asyncio.sleep(0.05)
        return self.reply(request)

    def ask(self, statement):
        return [tuple(record) for record in sql(self.url, statement)]

    @contextmanager
    def locked(self, table):
        """While it lasts, whoever writes to the table waits."""
        loop = asyncio.new_event_loop()
        connection = loop.run_until_complete(asyncpg.connect(self.url))
        try:
            loop.run_until_complete(connection.execute(f"BEGIN; LOCK {table} IN EXCLUSIVE MODE"))
            yield
        finally:
            loop.run_until_complete(connection.close())
            loop.close()

    def until_one_waits(self, table):
        blocked = f"SELECT 1 FROM pg_locks WHERE NOT granted AND relation = '{table}'::regclass"
        until(lambda: self.ask(blocked), 300, f"a write to {table}")

    def outcome(self):
        """Wait for the end, and check that each row was stored once and there is one verdict."""
        decided = self.deployment.event("run.decided", self.request, 600)
        until(lambda: not self.ask("SELECT 1 FROM outbox"))
        assert self.ask("SELECT count(*), count(verdict) FROM results") == [(1, 1)]
        assert self.ask("SELECT count(*) FROM runs") == [(1,)]
        assert self.ask("SELECT count(*) FROM work") == [(0,)]
        assert all(e == decided for e in self.deployment.events if e["type"] == "run.decided")
        rows = self.deployment.rows(decided["run"])
        assert [row["case"] for row in rows] == [f"c{n}" for n in range(self.rows)]
        return decided, rows

    def check_nothing_was_lost(self):
        decided, rows = self.outcome()
        assert decided["verdict"] == "pass"
        assert {row["checks"]["contains"]["outcome"] for row in rows} == {"pass"}
        repeated = {"runner": len(self.model.requests) - self.rows}
        if self.judged:
            assert {row["judge"]["tone"]["score"] for row in rows} == {4}
            repeated["judge"] = len(self.judge.requests) - self.rows
        print(f"repeated calls: {repeated}")
        for service, calls in repeated.items():
            assert 0 <= calls <= self.may_repeat[service], repeated
