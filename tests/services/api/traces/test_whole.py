"""When a trace is whole, and that it is read once."""

import asyncio
import math
import random
import time
from types import SimpleNamespace

import msgspec
import pytest
from msgspec.structs import replace
from sqlalchemy import text

from calibrant.services.api.traces import drops, reading
from calibrant.services.api.traces.assembler import Assembler
from calibrant.services.api.traces.jobs import Read
from calibrant.services.api.traces.reasons import unread
from calibrant.services.api.traces.sifting import is_sampled
from calibrant.shared.operator.monitors import Monitor
from calibrant.shared.pipeline.processes import Ended
from calibrant.shared.store import Store
from calibrant.shared.store.spans import Claimed, Part, Spans
from calibrant.shared.telemetry.metrics import Metrics
from tests.support.api import Relay, serving
from tests.support.exports import ACCEPTED, export, stored, whole
from tests.support.otlp import Tracing
from tests.support.traces import conversation, taken

KEYS = {"live": "live"}
LIVE = {"suite": "example", "quiet_s": 0.1}
TOOLS = [("look", {"for": "it"}, "found")]


class Clock:
    def __init__(self):
        self.now = time.time()

    def __call__(self):
        return self.now


@pytest.fixture
async def store(url):
    opened = await Store.open(url, clock=Clock())
    yield opened
    await opened.close()


async def test_spans_in_any_order_twice_and_to_two_replicas_make_one_episode(tmp_path, suite, url):
    clock, tracing = Clock(), Tracing()
    ids = {conversation(tracing, "Why?", "So.", tools=TOOLS) for _ in range(10)}
    spans = tracing.take()
    options = {"database_url": url, "clock": clock, "monitors": {"live": LIVE}, "workers": ()}
    async with serving(tmp_path, suite, **options) as a, serving(tmp_path, suite, **options) as b:

        async def send(api, seed):
            mixed = random.Random(seed).sample(spans, len(spans))
            return [await export(api, mixed[at : at + 8]) for at in range(0, len(mixed), 8)]

        assert await asyncio.gather(send(a, 1), send(b, 2)) == [[ACCEPTED] * 5] * 2
        assert (len(await stored(a, "spans")), await stored(a, "whole_traces")) == (40, [])
        clock.now += 1
        read = await whole(a, 10)
        assert read.keys() == ids
        assert {(e.answer.usage.input, len(e.answer.tool_calls)) for e in read.values()} == {
            (20, 1)
        }

        reply = await export(b, spans)
        assert reply[:2] == (200, 40)
        assert "late" in reply.message
        assert await stored(a, "spans") == []
        counted = [api.metric("traces_total", monitor="live", result="episode") for api in (a, b)]
        assert sum(filter(None, counted)) == 10


async def test_a_trace_waits_for_its_root_and_not_for_ever(tmp_path, suite):
    clock, tracing = Clock(), Tracing()
    slow, lost, good = (conversation(tracing, "Why?", "So.") for _ in range(3))
    slow_call, slow_root, lost_call, _, *others = tracing.take()
    async with serving(tmp_path, suite, clock=clock, monitors={"live": LIVE}) as api:
        await export(api, [slow_call, lost_call, *others])
        clock.now += 599
        assert (await whole(api, 1)).keys() == {good}
        await export(api, [slow_root])
        clock.now += 2
        read = await whole(api, 3)
        assert (read[slow].answer.output, read[lost].reason) == ("So.", "no_root")


def claim_of(spans, overdue=False):
    bodies = [span and msgspec.json.encode(span) for span in spans]
    return Claimed(spans[0].trace, 1, overdue, None, bodies)


def test_what_is_missing_decides_between_reading_waiting_and_giving_up():
    def outcomes(*spans, entry=None):
        jobs = (Read([claim_of(spans, overdue)], entry) for overdue in (False, True))
        found = (reading.read(job).get(root.trace) for job in jobs)
        return [getattr(each, "reason", "episode") if each else "waits" for each in found]

    tracing = Tracing()
    conversation(tracing, "Why?", "So.")
    call, root = taken(tracing)
    remote = replace(root, parent="a" * 16, remote_parent=True, resource={"service.name": "agent"})
    service = replace(remote, id="b" * 16, attributes={})
    orphan = replace(call, id="c" * 16, parent="d" * 16)
    assert outcomes(call, root) == outcomes(call, root, service) == ["episode", "episode"]
    assert outcomes(call, remote) == outcomes(call, remote, entry="x") == ["waits", "remote_root"]
    assert outcomes(call, remote, entry="agent") == ["episode", "episode"]
    assert outcomes(call) == ["waits", "no_root"]
    assert outcomes(call, service, entry="agent") == ["waits", "lost_spans"]
    assert outcomes(call, root, orphan) == outcomes(call, root, None) == ["waits", "lost_spans"]


async def test_a_trace_that_breaks_the_reader_or_its_process_fails_alone(monkeypatch):
    tracing, claimed, real = Tracing(), [], reading.episode_of
    for _ in range(5):
        conversation(tracing, "Why?", "So.")
        claimed.append(claim_of(taken(tracing)))
    raises, ends = claimed[1].trace, claimed[3].trace
    monkeypatch.setattr(reading, "episode_of", lambda s: real(s) if s[0].trace != raises else 1 / 0)

    async def ask(job):
        if any(each.trace == ends for each in job.traces):
            raise Ended(-9)
        return msgspec.json.encode(reading.read(job))

    node, lane = SimpleNamespace(store=SimpleNamespace(database=None)), SimpleNamespace(ask=ask)
    read = await Assembler(node, "live", "live", Monitor(suite="s"), lane, None)._read(claimed)
    reasons = [getattr(read[each.trace], "reason", None) for each in claimed]
    assert reasons == [None, "reader_failed", None, "reader_failed", None]


async def test_a_claim_is_void_once_a_span_comes_or_another_replica_has_read_it(store):
    spans, clock = Spans(store.database, "live"), store.database.clock
    read = {"t": unread("t", "no_root")}
    await spans.add([Part("t", {"1": b"{}"})], 100)
    first = await spans.claim(clock.now, 0, 15)
    assert await spans.claim(clock.now, 0, 15) == []
    await spans.add([Part("t", {"2": b"{}"})], 100)
    assert await spans.settle(first, read) == []

    paused = await spans.claim(clock.now, 0, 15)
    clock.now += 16
    second = await spans.claim(clock.now, 0, 15)
    assert second[0].spans == [b"{}", b"{}"]
    settled = await asyncio.gather(spans.settle(second, read), spans.settle(paused, read))
    assert sorted(map(len, settled)) == [0, 1]


async def test_time_in_which_exporters_retry_is_not_quiet(store, monkeypatch):
    clock = store.database.clock
    monkeypatch.setattr(drops, "time", SimpleNamespace(monotonic=clock))
    node = SimpleNamespace(store=store, metrics=Metrics())
    here, there = drops.Drops(node, KEYS, away_s=5), drops.Drops(node, KEYS, away_s=0)

    async def quiet_for(after_s):
        for _ in range(after_s):
            clock.now += 1
            await here.beat()
        return round(clock.now - here.quiet_at("live", 10), 3)

    assert [await quiet_for(14), await quiet_for(2)] == [math.inf, 10]
    clock.now += 19
    assert [await quiet_for(n) for n in (0, 30, 2)] == [math.inf, math.inf, 10]
    with here.holding():
        assert await quiet_for(3) == 13
    there.count(["live"], "requests", "busy")
    await there.beat()
    assert [await quiet_for(11), await quiet_for(2)] == [70, 10]


async def test_nothing_is_acknowledged_or_cut_short_while_the_database_is_away(
    tmp_path, suite, postgres
):
    """It takes some seconds, since an outage is measured in real time."""
    tracing = Tracing()
    trace = conversation(tracing, "Why?", "So.", tools=TOOLS)
    first, *others = tracing.take()
    options = {
        "monitors": {"live": LIVE | {"quiet_s": 1}},
        "limits": {"wait_s": 0.5},
        "workers": (),
    }
    async with (
        Relay(postgres) as relay,
        serving(tmp_path, suite, database_url=relay.url, **options) as api,
    ):
        assert await export(api, others) == ACCEPTED
        relay.open = False
        relay.cut()
        reply = await export(api, others)
        assert (reply.status, reply.retry_after) == (503, "5")
        await asyncio.sleep(1)
        relay.open = True
        await asyncio.sleep(1.5)
        assert await export(api, [first]) == ACCEPTED
        assert (await whole(api, 1))[trace].answer.usage.input == 20


def test_sampling_is_not_skewed_by_a_sampler_upstream():
    draw = random.Random(1)
    ids = (f"{draw.getrandbits(64):016x}{draw.getrandbits(60):016x}" for _ in range(10_000))
    assert 900 < sum(is_sampled(trace, 0.1) for trace in ids) < 1100


async def test_counts_are_saved_once_if_the_api_stops_while_it_saves_them(store, monkeypatch):
    here = drops.Drops(SimpleNamespace(store=store, metrics=Metrics()), KEYS, away_s=0)
    add, committed, answered = store.trace_drops.add, asyncio.Event(), asyncio.Event()

    async def slow_to_answer(counts):
        found = await add(counts)
        committed.set()
        await answered.wait()
        return found

    monkeypatch.setattr(store.trace_drops, "add", slow_to_answer)
    here.count(["live"], "spans", "backlog", 6)
    beat = asyncio.create_task(here.beat())
    await committed.wait()
    beat.cancel()
    await asyncio.wait([beat])
    here.count(["live"], "spans", "rate", 1)
    answered.set()
    await here.beat()
    assert await store.trace_drops.of("live") == {"spans": {"backlog": 6, "rate": 1}}


def test_the_entry_is_the_one_service_that_is_matched_unless_it_is_named():
    def entry(services, **named):
        return Monitor(suite="s", match={"service.name": services}, **named).entry

    assert (entry("a"), entry(("a",)), entry(("a", "b"))) == ("a", "a", None)
    assert (entry(("a", "b"), entry_service="b"), Monitor(suite="s").entry) == ("b", None)


async def test_batches_of_every_size_share_their_statements(postgres):
    store = await Store.open(postgres)
    spans, counts = Spans(store.database, "live"), []
    prepared = text("SELECT count(*) FROM pg_prepared_statements")
    try:
        for size in range(2, 6):
            await spans.add([Part(f"{size}.{n}", {"a": b"{}"}) for n in range(size)], 100)
            claimed = await spans.claim(math.inf, math.inf, 15)
            await spans.settle(claimed, {each.trace: None for each in claimed})
            counts.append(await store.database.read(lambda db: db.scalar(prepared)))
    finally:
        await store.close()
    assert len(set(counts)) == 1
