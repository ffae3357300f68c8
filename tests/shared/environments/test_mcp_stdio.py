import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import pytest
import uvloop

import calibrant.shared.environments as environments
from calibrant.shared.cases import Case
from calibrant.shared.environments import environment_problems, open_environment
from calibrant.shared.environments.base import EnvironmentFailed
from calibrant.shared.suite.environment import McpEnvironment
from tests.support import mcp_shop

CASE = Case(id="a", input="hi", metadata={"items": ["tea"]})
SHOP = (sys.executable, mcp_shop.__file__)
DEAF = ("sh", "-c", "trap '' TERM; sleep 60 & echo $$ $! >new; mv new pids; echo waiting >&2; wait")
"""It never answers, and heeds neither the end of its input nor SIGTERM."""


def opened(folder, argv=SHOP, **settings):
    return open_environment(McpEnvironment(argv=argv, **settings), CASE, folder)


def running(pids):
    listed = subprocess.run(
        ["ps", "-o", "stat=", "-p", ",".join(map(str, pids))], capture_output=True
    )
    return [state for state in listed.stdout.split() if not state.startswith(b"Z")]


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


async def spawned(environment):
    pids = json.loads((await environment.call("spawn", {})).content)
    assert len(running(pids)) == 4
    return pids


async def test_a_row_has_a_server_to_itself_under_uvloop_on_any_thread(tmp_path, monkeypatch):
    monkeypatch.setenv("CALIBRANT_DATABASE_URL", "sqlite:///x")
    monkeypatch.setenv("CALIBRANT_AMQP_URL", "amqp://127.0.0.1")
    monkeypatch.setenv("SHOP_REGION", "north")

    async def row(item):
        async with opened(tmp_path, setup_tool="begin", state_tool="contents") as shop:
            assert [tool.name for tool in shop.tools] == list(mcp_shop.TOOLS[:-2])
            assert (await shop.call("contents", {})).is_error
            where = json.loads((await shop.call("where", {})).content)
            assert where["folder"] == str(tmp_path)
            assert "SHOP_REGION" in where["variables"]
            assert not {"CALIBRANT_DATABASE_URL", "CALIBRANT_AMQP_URL"} & {*where["variables"]}
            await shop.call("add", {"item": item})
            assert await shop.state() == {"items": ["tea", item]}
            pids = await spawned(shop)
        assert not running(pids)

    await asyncio.gather(*(asyncio.to_thread(uvloop.run, row(item)) for item in ("jam", None)))


async def test_a_server_that_dies_leaves_its_last_words_and_no_child(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP", secret := "s3cr3t-" * 200)
    async with opened(tmp_path, secrets_env=("SHOP",)) as shop:
        assert await shop.state() is msgspec.UNSET
        pids = await spawned(shop)
        with pytest.raises(EnvironmentFailed, match=r"^the tool die failed") as failure:
            await shop.call("die", {"words": f"{'noise ' * 30_000}bad key {secret}"})
        assert str(failure.value).endswith("bad key [redacted]\n(the server exited with status 3)")
        assert not running(pids)
        with pytest.raises(EnvironmentFailed):
            await shop.call("add", {"item": 1})


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (("sh", "-c", "echo no config >/dev/stderr; exit 2"), "(?s)no config.*status 2"),
        (("./absent",), "cannot run ./absent: No such file"),
    ],
)
async def test_a_server_that_does_not_start_says_why(tmp_path, argv, cause):
    with pytest.raises(EnvironmentFailed, match=cause):
        await opened(tmp_path, argv).__aenter__()


async def test_a_server_that_never_answers_is_killed(tmp_path):
    with pytest.raises(EnvironmentFailed, match=r"starting took over 0\.2 s.*waiting"):
        await opened(tmp_path, DEAF, timeout_s=0.2).__aenter__()
    assert not running((tmp_path / "pids").read_text().split())


@pytest.mark.soak
async def test_a_row_cancelled_again_and_again_still_ends_its_server(tmp_path):
    pids = []

    async def play():
        async with opened(tmp_path) as shop:
            pids.extend(await spawned(shop))
            await shop.call("hang", {"mark": "hanging"})

    row = asyncio.create_task(play())
    await asyncio.to_thread(wait_for, (tmp_path / "hanging").exists)
    while row.cancel():
        await asyncio.sleep(0)
    assert row.cancelled()
    wait_for(lambda: not running(pids))


@pytest.mark.soak
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_server_outlives_the_command(tmp_path, how):
    suite = {
        "name": "shop",
        "cases": "cases.jsonl",
        "environment": {"kind": "mcp", "argv": DEAF, "timeout_s": 5},
        "targets": {"echo": {"kind": "command", "argv": ["cat"]}},
        "checks": [{"kind": "contains"}],
    }
    (tmp_path / "suite.yaml").write_text(json.dumps(suite))
    (tmp_path / "cases.jsonl").write_text('{"id": "a", "input": "hi", "expected": "hi"}')
    argv = [Path(sys.executable).with_name("calibrant"), "run", "suite.yaml"]
    variables = {k: v for k, v in os.environ.items() if not k.startswith("CALIBRANT_")}
    with subprocess.Popen(argv, cwd=tmp_path, env=variables) as command:
        try:
            wait_for((tmp_path / "pids").exists)
        finally:
            command.send_signal(how)
    wait_for(lambda: not running((tmp_path / "pids").read_text().split()))


async def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(environments, "find_spec", lambda name: None)
    monkeypatch.setitem(sys.modules, "calibrant.shared.environments.mcp.world", None)
    program, extra = environment_problems(McpEnvironment(argv=("./absent",)), tmp_path)
    assert "'./absent' was not found" in program
    assert "calibrant[mcp]" in extra
    with pytest.raises(EnvironmentFailed, match=r"calibrant\[mcp\]"):
        await opened(tmp_path).__aenter__()
