import asyncio
from types import SimpleNamespace

import msgspec

from calibrant.shared.pipeline import file_shares
from calibrant.shared.pipeline.file_shares import FileShares
from calibrant.shared.suite.environment import McpEnvironment
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import AnyTarget

WIDE = msgspec.convert({"kind": "http", "url": "http://127.0.0.1:9", "concurrency": 80}, AnyTarget)


async def test_a_service_hands_an_idle_targets_files_to_one_that_lacks_them(monkeypatch):
    monkeypatch.setattr(file_shares.LIMIT, "grant", lambda _, wanted: min(wanted, 100))
    monkeypatch.setattr(file_shares, "_clients", lambda job: {job.run.id: WIDE})
    shares = FileShares(None, one_run=False)

    def share_of(name):
        return shares.share(SimpleNamespace(run=SimpleNamespace(id=name)), name, WIDE)

    first = share_of("first")
    await first.enter()
    assert (first.calls, share_of("second").calls) == (80, 20)

    monkeypatch.setattr(file_shares, "_REVIEW_S", -1)
    first.used_at -= 3600
    assert share_of("second").calls == 20, "a long call is still in flight"
    first.leave()
    assert share_of("second").calls == 20, "its connections are still open"
    first.used_at -= 3600
    assert share_of("second").calls == 80


async def test_episodes_wait_for_room_for_their_mcp_servers(monkeypatch):
    monkeypatch.setattr(file_shares.LIMIT, "grant", lambda _, wanted: min(wanted, 70))
    job = SimpleNamespace(
        run=SimpleNamespace(id="r"),
        plan=SimpleNamespace(targets=["agent"]),
        targets=[WIDE],
        snapshot=SimpleNamespace(recordings={}),
        judge=None,
        suite=Suite(name="s", cases="", environment=McpEnvironment(argv=("server",))),
        key_of=lambda name, target: name,
    )
    shares, inside, crowds = FileShares(None, one_run=False), set(), []
    assert "room for 10 calls at once where `concurrency` asks for 80" in shares.expect(job)

    async def episode(number):
        async with shares.for_episode(job, "target.agent", WIDE):
            inside.add(number)
            await asyncio.sleep(0)
            crowds.append(len(inside))
            inside.remove(number)

    await asyncio.gather(*map(episode, range(80)))
    assert (len(crowds), max(crowds)) == (80, 10)
