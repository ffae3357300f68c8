"""From whole traces to runs."""

import asyncio
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace
from sqlalchemy import select

from calibrant.services.api.monitors import watcher
from calibrant.services.engine.workers import WORKERS, working
from calibrant.shared.errors import BadInput, Unavailable
from calibrant.shared.pipeline.node import Node
from calibrant.shared.store import tables
from calibrant.shared.store.coordination import ALL_SERVICES_LEASE
from calibrant.shared.store.pruning import prune_monitored
from calibrant.shared.store.windows import Windows
from calibrant.shared.traces.traced import Unread
from tests.support.api import answers
from tests.support.cli import Cli, numbered_cases
from tests.support.judging import block, blocks, reply
from tests.support.labelling import Person
from tests.support.pushing import calibrated, edit, models, offered
from tests.support.servers import eventually
from tests.support.sheets import fill
from tests.support.windows import POLITE, TONE, Site, traced

DAY = 86400


@pytest.fixture
def site(tmp_path, stub, monkeypatch):
    return Site(tmp_path, stub, monkeypatch)


@pytest.fixture
def command(site):
    cli = Cli(
        site.folder,
        CALIBRANT_DATABASE_URL=f"sqlite:///{site.folder}/served.db",
        CALIBRANT_TOKEN="secret-red",
    )
    return lambda *arguments, expect=0: asyncio.to_thread(cli, *arguments, expect=expect)


def unread(count):
    return [Unread(trace=f"u{n}", reason="no_content", detail="Turn it on.") for n in range(count)]


async def test_a_window_is_scored_on_what_needs_no_ground_truth(site, stub):
    truth = {"right": {"description": "Is it right?", "needs_ground_truth": True}}
    cases = [{"id": "c", "input": {"topic": "tax"}, "expected": "42"}]
    asking = {"system": "SYSTEM", "prompt": "TEMPLATE {{ topic }}", "repeats": 3}
    site.write(cases, judge=site.judge(TONE | truth), **asking)
    async with site.up() as api:
        verdict = await site.scored([*unread(2), *traced("good", "good", "you idiot")])
        card = await site.client.scorecard(verdict.run)
        live = card.targets["live"]
        assert {name: rate.passed for name, rate in live.checks.items()} == {"polite": 2}
        tone = live.dimensions.pop("tone")
        assert (tone.passed, tone.calibration, live.dimensions) == (2, "unmeasured", {})
        shown = sorted(blocks(request.prompt)[0] for request in stub.requests)
        assert shown == [("question", f"Question {n}") for n in range(3)]

        assert (verdict.verdict, verdict.monitor, card.monitor) == ("inconclusive", "live", "live")
        info = await site.info()
        assert (info.checks, info.dimensions) == (["polite"], ["tone"])
        assert list(info.left_out) == ["contains", "right"]
        assert (info.last_window.unread, info.unread, info.waiting) == ({"no_content": 2}, {}, 0)
        assert (info.last_run.team, info.last_run.monitor) == ("red", "live")
        files = f"/v1/runs/{verdict.run}/files"
        for path in (
            f"/runs/{verdict.run}",
            f"{files}/report.html",
            f"{files}/scorecard.md",
            f"{files}/junit.xml",
        ):
            status, text = await api.call("GET", path, token="red")
            assert status == 200, path
            for said in "no release verdict", "Left out contains", "2 more traces", "Turn it on.":
                assert said in text, (path, said)

        [line] = (await site.client.spend()).teams["red"].lines
        assert (line.role, line.calls) == ("judge", 3)
        assert (await api.call("GET", "/v1/monitors", token="blue"))[1] == {"monitors": []}
        assert (await api.call("GET", f"/v1/runs/{verdict.run}", token="blue"))[0] == 404


async def test_a_window_closes_by_time_and_holds_only_its_own_minutes(site):
    async with site.up():
        await site.add(traced("a", "b"))
        await site.tick()
        assert ((await site.info()).windows, site.gauge("waiting_traces", kind="episode")) == (0, 2)
        site.ahead_s = 601
        verdict = await site.scored(traced("late"))
        info = await site.info()
        assert [row.output async for row in site.client.rows(verdict.run)] == ["a", "b"]
        assert (info.windows, info.waiting) == (1, 1)


async def test_unread_traces_alone_make_no_run_and_are_explained(site, command):
    async with site.up() as api:
        await site.add(unread(4))
        site.ahead_s = 601
        await site.tick()
        assert site.gauge("waiting_traces", kind="unread") == 4
        assert (await site.info()).windows == 0
        out = (await command("monitors", "--server", api.url)).out
        assert "4 waiting (no_content). Turn it on." in out
        assert "contains: it needs the case's `expected`" in out


async def test_a_history_that_no_case_could_have_is_still_scored(site):
    [odd] = traced("good")
    odd = replace(odd, case=replace(odd.case, input=[{"role": "tool", "content": "stray"}]))
    site.write(judge=site.judge())
    async with site.up(size=1):
        verdict = await site.scored([odd])
        [row] = [row async for row in site.client.rows(verdict.run)]
        assert row.judge["tone"].score == 5


async def test_the_judge_does_not_score_its_own_family(site, stub):
    site.write(judge=site.judge())
    async with site.up(size=2):
        traces = [*traced("good", model="gpt-4o"), *traced("good", model="claude-x")]
        verdict = await site.scored(traces)
        scores = [row.judge["tone"].score async for row in site.client.rows(verdict.run)]
        assert (scores, len(stub.requests)) == ([None, 5], 1)


async def test_it_is_never_a_release_verdict(site, command):
    site.write(checks=[POLITE], gate={"checks": {"polite": {"min_rate": 1}}})
    async with site.up() as api:
        release = await api.decide("red", answers={"new": answers(2)})
        await eventually(lambda: len(api.node.bus.events) == 2)
        traces = traced("a", "b", "c")
        verdict = await site.scored(traces)
        run = verdict.run
        assert (release.verdict, verdict.verdict) == ("pass", "inconclusive")
        assert (await site.store.runs.get("latest")).id == release.run
        assert [each.run async for each in site.client.runs()] == [release.run]
        assert [each.run async for each in site.client.runs(monitor="live")] == [run]
        assert [each.run async for each in site.client.runs(verdict="monitor")] == [run]
        assert [each async for each in site.client.runs(monitor="liv")] == []
        assert run not in (await api.call("GET", "/", token="red"))[1]
        assert "window 1" in (await api.call("GET", "/?monitor=live", token="red"))[1]
        for choice in "baseline", "failed":
            status, said = await api.submit("red", answers={"new": answers(2)}, **{choice: run})
            assert (status, "evaluation" in said["reason"]) == (400, True)
        with pytest.raises(BadInput, match="monitoring"):
            await site.client.set_baseline("example", "main", run)
        assert (await api.call("POST", f"/v1/runs/{run}/resume", {}, "red-admin"))[0] == 409

        assert {event.get("run") for event in api.node.bus.events} == {release.run}
        assert api.metric("rows_total", suite="example", target="recorded", status="ok") == 2
        labels = {"suite": "example", "lane": "default", "verdict": "inconclusive"}
        assert not api.metric("verdicts_total", **labels)

    assert "no release verdict" in (await command("report", run, "--out", "out")).out
    junit = ElementTree.parse(site.folder / "out" / "junit.xml")
    assert junit.find(".//testcase[@name='verdict']/error").get("type") == "inconclusive"
    printed = [(await command("report", r, "--json")).json for r in (run, "latest")]
    said = [(card.get("monitor"), card["verdict"]["verdict"]) for card in printed]
    assert said == [("live", "inconclusive"), (None, "pass")]
    assert "monitor live" in (await command("runs", "--monitor", "live")).out
    assert "Window 1 of the monitor live" in (await command("show", run, traces[0].case.id)).out
    for *refused, why in [
        ("gate", "suite", "--run", run, "monitoring"),
        ("gate", "suite", "--run", "latest", "--baseline", run, "monitoring"),
        ("gate", "suite", "--run", "latest", "--baseline", "out", "not an evaluation"),
        ("regrade", run, "production's traces"),
        ("run", "--resume", run, "scored once"),
    ]:
        assert why in (await command(*refused, expect=2)).err


async def test_its_answers_can_be_labelled_for_a_true_rate(site, command):
    cases = [{"id": "c", "input": {"topic": "tax"}, "expected": "42"}]
    site.write(cases, judge=site.judge(), prompt="About {{ topic }}")
    async with site.up(size=12) as api:
        run = (await site.scored(traced(*["good"] * 6, *["bad"] * 6))).run
        _, round = await api.call("POST", f"/v1/runs/{run}/labelling", {"size": 2}, "red")
        async with Person(f"{api.url}/label/{round['round']}", "red") as person:
            assert len(await person.label()) == 2
    fill((await command("labels", "export", run)).out, site.folder / "sheet.csv", columns=TONE)
    await command("labels", "import", "suite", "sheet.csv")
    found = (await command("estimate", run, "--json")).json
    assert list(found["targets"]["live"]["dimensions"]) == ["tone"]


@pytest.mark.parametrize(
    ("sections", "reason"),
    [
        ({"checks": [{"kind": "nonsense"}]}, "nonsense"),
        ({"checks": [{"kind": "contains"}]}, "nothing to score"),
    ],
)
async def test_traces_wait_until_the_suite_is_mended(site, sections, reason):
    async with site.up():
        site.write(**sections)
        await site.add(traced("a", "b", "c"))
        site.ahead_s = 100
        await site.tick()
        info = await site.info()
        assert reason in info.refusal
        assert (info.waiting, info.windows, site.gauge("refused")) == (3, 0, 1)
        assert site.gauge("overdue_seconds") >= 100
        site.write()
        await site.scored([])
        info = await site.info()
        assert (info.refusal, info.last_run.rows, site.gauge("refused")) == (None, 3, 0)


async def test_traces_wait_while_the_budget_is_spent(site):
    site.write(judge=site.judge())
    site.sections["teams"]["red"]["monthly_budget_usd"] = 0.000001
    async with site.up(size=1):
        await site.scored(traced("good"))
        await site.add(traced("good"))
        await site.tick()
        info = await site.info()
        assert ("has spent" in info.refusal, info.waiting, info.windows) == (True, 1, 1)


async def test_only_a_few_windows_are_open_runs(site):
    async with site.up(size=1, workers=()):
        await site.add(traced(*"abcde"))
        await site.tick()
        info = await site.info()
        assert (info.open_runs, info.waiting, info.refusal) == (2, 3, None)


async def test_replicas_that_race_and_die_put_each_trace_in_one_run(site, postgres, monkeypatch):
    monkeypatch.setattr(watcher, "MOST_OPEN_RUNS", 100)
    close, calls = Windows.close, []

    async def dying(self, *arguments):
        calls.append(turn := len(calls) % 3)
        run = None if turn == 0 else await close(self, *arguments)
        if turn < 2:
            raise Unavailable("killed before or after its commit")
        return run

    async with site.up(size=2, replicas=3, database_url=postgres, workers=()):
        monkeypatch.setattr(Windows, "close", dying)
        await site.add([*unread(3), *(traces := traced(*"abcdefghij"))])
        while (await site.info()).waiting:
            ticks = (each.tick() for each in site.watchers)
            ended = await asyncio.gather(*ticks, return_exceptions=True)
            assert all(each is None or isinstance(each, Unavailable) for each in ended), ended
        runs = sorted(await site.store.runs.page(limit=50), key=lambda r: r.plan.monitor.window)
        snapshots = [await site.store.content.snapshot(run.plan.snapshot) for run in runs]
        ids = [case.id for s in snapshots async for case in site.store.content.stream_cases(s)]
        assert [run.plan.monitor.window for run in runs] == [1, 2, 3, 4, 5]
        assert ids == [each.case.id for each in traces]
        assert [run.plan.monitor.unread for run in runs] == [{"no_content": 3}, {}, {}, {}, {}]


async def test_a_flood_does_not_go_before_a_release_at_the_judge(site, stub):
    site.write(numbered_cases(3), judge=site.judge(concurrency=1))
    held = [True]

    async def judging(request):
        await eventually(lambda: not held)
        return reply(tone=5)

    stub.script = judging
    async with site.up(size=10) as api:
        await site.add(traced(*["flood"] * 20))
        await site.tick()
        await eventually(lambda: stub.requests)
        _, release = await api.submit("red", answers={"new": answers(3)})
        work = tables.work.c
        claimed = select(work.number).where(
            work.run == release["run"], work.stage == 2, work.holder.is_not(None)
        )
        async with asyncio.timeout(20):
            while len(await site.store.database.read(lambda db: db.scalars(claimed).all())) < 3:
                await asyncio.sleep(0.02)
        await site.store.database.write(lambda db: None)
        held.clear()
        await eventually(lambda: len(stub.requests) == 23)
    order = [block(request.prompt, "answer") for request in stub.requests]
    assert order[:5] == ["flood", "42", "42", "42", "flood"]


SLOW = """\
import pathlib, time

def check(case, answer):
    here = pathlib.Path(__file__).parent
    with (here / "calls").open("a") as calls:
        calls.write(answer["output"] + "\\n")
    while answer["output"] == "flood" and not (here / "go").exists():
        time.sleep(0.01)
    return True
"""


async def test_a_flood_does_not_go_before_a_release_at_the_graders(site):
    site.write(checks=[{"kind": "python", "function": "slow:check", "timeout_s": 60}])
    (site.suite / "slow.py").write_text(SLOW)
    calls = site.suite / "calls"
    async with site.up(size=20, monitor={"python_checks": ["python"]}) as api:
        await site.add(traced(*["flood"] * 40))
        await site.tick()
        await eventually(lambda: calls.exists() and len(calls.read_text().split()) >= 2)
        async with asyncio.timeout(30):
            await api.decide("red", answers={"new": answers(2)})
        assert calls.read_text().split() == ["flood", "flood", "42", "42"]
        (site.suite / "go").touch()
        verdict = await site.scored([])
        assert (await site.client.scorecard(verdict.run)).targets["live"].checks[
            "python"
        ].passed == 20


async def test_old_runs_go_with_their_text_unless_they_are_being_labelled(site):
    site.write(judge=site.judge())

    async def holds(text):
        def bodies(db):
            kept = (t for t in tables.metadata.tables.values() if "body" in t.c)
            return [body or b"" for t in kept for body in db.scalars(select(t.c.body))]

        return any(text.encode() in body for body in await database.read(bodies))

    async with site.up(size=1, monitor={"keep_days": 2}) as api:
        database = site.store.database
        release = await api.decide("red", answers={"new": answers(2)})
        await site.add(traced("PRIVATE", "good"))
        site.ahead_s = DAY
        await site.scored([])
        labelled, old = [each.run async for each in site.client.runs(monitor="live")]
        await site.client.wait(old)
        await api.call("POST", f"/v1/runs/{labelled}/labelling", {}, "red")
        assert await prune_monitored(database, {"live": 2}) == []
        assert await holds("PRIVATE")
        site.ahead_s = 2.1 * DAY
        assert await prune_monitored(database, {"live": 2}) == [old]
        assert not await holds("PRIVATE")
        site.ahead_s = 3.1 * DAY
        assert await prune_monitored(database, {}) == [labelled]
        assert len([row async for row in site.client.rows(release.run)]) == 2
        await site.scored(traced("good"))
        assert (await site.info()).last_window.window == 3


async def test_a_pushed_suite_is_taken_as_it_now_is_with_its_calibration(site, stub, command):
    stub.script = models
    folder = site.folder / "judged"
    await asyncio.to_thread(calibrated, folder, stub)
    site.sections["teams"]["red"]["targets"] = list(targets := offered(stub))
    async with site.up(monitor={"suite": "judged", "team": "red"}, targets=targets) as api:
        assert "judged" in (await site.info()).refusal

        async def tone():
            await command("push", folder, "--server", api.url)
            verdict = await site.scored(traced("good", "good", "bad", model="agent"))
            rate = (await site.client.scorecard(verdict.run)).targets["live"].dimensions["tone"]
            return verdict.suite_version, rate.passed, rate.calibration

        assert await tone() == (1, 2, "calibrated")
        edit(
            folder / "suite.yaml",
            lambda s: s["judge"]["dimensions"]["tone"].update(description="?"),
        )
        assert await tone() == (2, 2, "stale")


async def test_a_trace_whose_agent_failed_is_a_row_that_does_not_pass(site):
    async with site.up(size=2):
        verdict = await site.scored([*traced("fine"), *traced("fine", error="out of memory")])
        rows = [(r.status, r.checks["polite"].outcome) async for r in site.client.rows(verdict.run)]
        assert rows == [("ok", "pass"), ("error", "error")]
        assert "unscored" in {note.code for note in verdict.notes}


async def test_a_tiny_cost_is_printed_in_full(site, command):
    site.write(judge=site.judge(price={"input": 0.001, "output": 0.001}))
    async with site.up(size=1):
        run = (await site.scored(traced("good"))).run
    card = (await command("report", run, "--json", expect=None)).json
    assert card["targets"]["live"]["judge_cost"]["usd"].startswith("0.0000000")


async def test_a_misspelt_suite_is_refused_before_any_trace_comes(site):
    async with site.up(monitor={"suite": "exmaple"}) as api:
        await site.tick()
        assert api.metric("monitor_refused", team="", suite="exmaple", monitor="live") == 1


async def test_text_that_waited_nearly_all_its_days_is_deleted_with_its_run(site):
    async with site.up(monitor={"keep_days": 2}):
        database = site.store.database
        await site.add(traced("good", "good", "good"))
        site.ahead_s = 2 * DAY - 60
        run = (await site.scored([])).run
        deleted = []
        for _ in range(3):
            site.ahead_s += 1900
            deleted += await prune_monitored(database, {"live": 2})
        assert deleted == [run]
        for table in tables.cases, tables.answers:
            assert await database.read(lambda db, t=table: db.execute(select(t)).all()) == []


async def test_a_run_that_no_worker_took_goes_with_its_text_and_troubles_no_later_worker(site):
    async with site.up(monitor={"keep_days": 2}, workers=()) as api:
        database = site.store.database
        await site.add(traced("good", "good", "good"))
        await site.tick()
        run = (await site.info()).last_run.run
        site.ahead_s = DAY
        assert await prune_monitored(database, {"live": 2}) == []
        site.ahead_s = 2.1 * DAY
        assert await prune_monitored(database, {"live": 2}) == [run]
        for table in tables.cases, tables.answers, tables.work:
            assert await database.read(lambda db, t=table: db.execute(select(t)).all()) == []
        late = Node(api.node.settings, site.store, api.node.bus)
        async with late.alive(ALL_SERVICES_LEASE + late.id), working(late, WORKERS):
            await site.scored(traced("good", "good", "good"))
        assert ((await site.info()).open_runs, list(late.faults)) == (0, [])
