"""Spans that come after their trace was read."""

import asyncio
from functools import partial

import pytest
from opentelemetry.trace import NonRecordingSpan, set_span_in_context

from calibrant.shared.store.late_spans import withdraw
from calibrant.shared.store.windows import Windows
from tests.support.exports import export, whole
from tests.support.otlp import Tracing
from tests.support.traces import conversation
from tests.support.windows import Site, traced

REFUND = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund"}


@pytest.fixture
def site(tmp_path, stub, monkeypatch):
    return Site(tmp_path, stub, monkeypatch)


def below(tracing, root, attributes):
    parent = set_span_in_context(NonRecordingSpan(root.context))
    with tracing.span("later", parent, attributes=attributes):
        pass
    return tracing.take()


async def test_an_episode_that_lacks_a_step_is_not_scored_and_a_repeat_does_no_harm(site, url):
    tracing = Tracing()
    cut, repeated, plain = (conversation(tracing, "Why?", "So.") for _ in range(3))
    spans = tracing.take()
    async with site.up(monitor={"quiet_s": 0.1}, database_url=url) as api:
        await export(api, spans, token="red")
        await whole(api, 3)
        late = below(tracing, spans[1], REFUND) + below(tracing, spans[5], {"cache": "hit"})
        for _ in range(2):
            await export(api, late + spans[2:4], token="red")
        reasons = {t: getattr(each, "reason", None) for t, each in (await whole(api, 3)).items()}
        assert reasons == {cut: "late_spans", repeated: None, plain: None}
        verdict = await site.scored(traced("So."))
        [unread] = (note.detail for note in verdict.notes if note.code == "unread")
        assert "1 more trace held no episode (late_spans)" in unread
        assert (
            api.metric("trace_drops_total", monitor="live", unit="traces", reason="late_spans") == 1
        )


async def test_a_trace_that_was_scored_in_part_is_told_of_for_a_day(site):
    async def notes():
        verdict = await site.scored(traced("So."))
        return [note.detail for note in verdict.notes if note.code == "scored_in_part"]

    async def dropped():
        return (await site.info()).dropped.get("traces")

    tracing = Tracing()
    conversation(tracing, "Why?", "So.")
    spans = tracing.take()
    async with site.up(size=1, monitor={"quiet_s": 0.1}) as api:
        await export(api, spans, token="red")
        await whole(api, 1)
        await site.scored([])
        for _ in range(2):
            await export(api, below(tracing, spans[1], REFUND), token="red")
        async with asyncio.timeout(30):
            while not await dropped():
                await asyncio.sleep(0.05)
        assert await dropped() == {"scored_in_part": 1}
        [note] = await notes()
        assert "has scored 1 trace without spans that came later" in note
        site.ahead_s += 90_000
        assert await notes() == []


async def test_an_episode_that_is_withdrawn_while_its_window_is_pinned_is_not_scored(
    site, url, monkeypatch
):
    late, *others = episodes = traced("a", "b", "c")
    close, withdrawn = Windows.close, []

    async def overtaken(self, *arguments):
        if not withdrawn:  # The watcher's first tick may run beside the test's.
            query = partial(withdraw, monitor="live", ids=[late.case.id])
            withdrawn.append(asyncio.ensure_future(site.store.database.write(query)))
        await withdrawn[0]
        return await close(self, *arguments)

    async with site.up(size=2, database_url=url):
        monkeypatch.setattr(Windows, "close", overtaken)
        verdict = await site.scored(episodes)
        scored = {row.case async for row in site.client.rows(verdict.run)}
    assert scored == {each.case.id for each in others}
