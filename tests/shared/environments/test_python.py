import asyncio
import logging
import sqlite3
import sys
import threading
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import msgspec
import pytest

from calibrant.shared.callables import Callables
from calibrant.shared.cases import Case, Tool
from calibrant.shared.environments import (
    environment_problems,
    environment_secrets,
    open_environment,
)
from calibrant.shared.environments.base import EnvironmentFailed, ToolResult
from calibrant.shared.providers.agent_code import forget_edited_code
from calibrant.shared.suite.environment import PythonEnvironment

CASE = Case(id="a", input="hi", metadata={"stock": [1]})


def opened(make, **settings):
    callables = Callables()
    spec = PythonEnvironment(function=callables.add("environment", make), **settings)
    return open_environment(spec, CASE, Path(), callables)


def world(**members):
    """A class of environments. Its `closed` is set when one of them is."""
    closed = threading.Event()
    usual = {
        "__init__": lambda self, case: None,
        "tools": [{"name": "add"}],
        "call": lambda self, name, arguments: "done",
        "state": lambda self: {},
        "close": lambda self: closed.set(),
        "closed": closed,
    }
    return type("World", (), usual | members)


def raising(error):
    def method(*_):
        raise error

    return method


def as_async(function):
    async def method(*arguments):
        await asyncio.sleep(0)
        return function(*arguments)

    return method


either_way = pytest.mark.parametrize("way", [lambda f: f, as_async], ids=["sync", "async"])


async def is_set(event):
    return await asyncio.to_thread(event.wait, 20)


@either_way
async def test_each_row_gets_a_world_and_a_case_of_its_own(way):
    def make(case):
        stock = case["metadata"]["stock"]
        assert (case["id"], case["expected"]) == ("a", None)
        return world(
            tools=way(lambda self: [{"name": "add", "description": "Adds."}]),
            call=way(lambda self, name, arguments: stock.append(arguments.pop("n")) or stock),
            state=way(lambda self: stock),
            close=way(lambda self: stock.clear()),
        )(case)

    for n in (2, 3):
        async with opened(way(make)) as environment:
            assert environment.tools == (Tool("add", "Adds."),)
            assert await environment.call("add", given := {"n": n}) == ToolResult(f"[1,{n}]")
            state = await environment.state()
        assert (state, given) == ([1, n], {"n": n})


async def test_a_database_is_used_and_closed_on_the_thread_that_made_it():
    class Shop(world()):
        def __init__(self, case):
            self.db = sqlite3.connect(":memory:")

        def call(self, name, arguments):
            return self.db.execute("select 1").fetchall()

        def close(self):
            self.db.close()
            self.thread.append(threading.current_thread())

    Shop.thread = []
    async with opened(Shop) as environment:
        assert await environment.call("add", {}) == ToolResult("[[1]]")
    await asyncio.to_thread(Shop.thread[0].join, 20)
    assert not Shop.thread[0].is_alive()


@either_way
@pytest.mark.parametrize(
    "error",
    [
        ValueError("no stock"),
        SystemExit("no stock"),
        TimeoutError("no stock"),
        StopAsyncIteration("no stock"),
    ],
)
async def test_what_a_tool_raises_is_an_error_result(way, error):
    async with opened(world(call=way(raising(error)))) as environment:
        said = f"Error: {type(error).__name__}: no stock"
        assert await environment.call("add", {}) == ToolResult(said, is_error=True)


@dataclass
class Order:
    due: date


@pytest.mark.parametrize(
    ("value", "text"),
    [(None, "null"), (Order(date(2020, 1, 2)), '{"due":"2020-01-02"}'), ("é\ud83d", "é\ufffd")],
)
async def test_a_result_becomes_text(value, text):
    async with opened(world(call=lambda *_: value)) as environment:
        assert await environment.call("add", {}) == ToolResult(text)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"tools": [{"nme": "add"}]}, "`tools` must be a list.*nme"),
        ({"tools": [{"name": "add"}] * 2}, "a name of its own, and 'add'"),
        ({"tools": property(lambda self: self.typo)}, "`tools` raised AttributeError"),
        ({"call": lambda *_: object()}, "result is not JSON.*object"),
        ({"state": property(lambda self: self.typo)}, "`state` raised AttributeError"),
        ({"state": raising(KeyError("x"))}, r"`state` raised KeyError: 'x' \(test_python.py:"),
        ({"state": lambda self: {"a": object()}}, "the state is not JSON"),
    ],
)
async def test_a_broken_world_fails_with_the_cause_and_is_closed(members, cause):
    async def play():
        async with opened(broken) as environment:
            await environment.call("add", {})
            await environment.state()

    broken = world(**members)
    with pytest.raises(EnvironmentFailed, match=cause):
        await play()
    assert broken.closed.is_set()


@either_way
@pytest.mark.parametrize(
    ("make", "cause"), [(raising(OSError("full")), "OSError: full"), (lambda _: None, "NoneType")]
)
async def test_a_world_that_is_not_made_fails(way, make, cause):
    with pytest.raises(EnvironmentFailed, match=cause):
        await opened(way(make)).__aenter__()


async def test_a_set_comes_out_in_order():
    async with opened(world(state=lambda self: {"seen": [set("hgfedcba"), {10, 9}]})) as one:
        assert await one.state() == {"seen": [list("abcdefgh"), [9, 10]]}


async def test_a_world_may_stand_in_for_another():
    class Proxy:
        def __init__(self, case):
            self.real = real(case)

        def __getattr__(self, name):
            return getattr(self.real, name)

    real = world()
    async with opened(Proxy) as environment:
        assert await environment.state() == {}
    assert real.closed.is_set()


async def test_a_world_may_keep_its_state_to_itself():
    class Quiet:
        tools, call = [], None

    async with opened(lambda case: Quiet()) as environment:
        assert await environment.state() is msgspec.UNSET


async def test_a_world_is_closed_while_a_call_still_hangs():
    stuck = world(call=lambda self, *_: self.closed.wait(30))
    with pytest.raises(EnvironmentFailed, match=r"the tool add took over 0\.5 s"):
        async with opened(stuck, timeout_s=0.5) as environment:
            await environment.call("add", {})
    assert await is_set(stuck.closed)


async def test_a_cancelled_row_closes_its_world():
    calling = threading.Event()

    async def call(*_):
        calling.set()
        await asyncio.sleep(30)

    async def play():
        async with opened(slow) as environment:
            await environment.call("add", {})

    slow = world(call=call)
    row = asyncio.create_task(play())
    await is_set(calling)
    row.cancel()
    await asyncio.wait([row])
    assert row.cancelled()
    assert slow.closed.is_set()


@either_way
async def test_a_world_that_is_made_too_late_is_closed(way):
    late, making, go_on = world(), threading.Event(), threading.Event()

    def make(case):
        making.set()
        go_on.wait(30)
        return late(case)

    row = asyncio.create_task(opened(way(make)).__aenter__())
    await is_set(making)
    row.cancel()
    await asyncio.wait([row])
    go_on.set()
    assert await is_set(late.closed)


@either_way
async def test_a_close_that_fails_is_logged_without_secrets(way, caplog, monkeypatch):
    monkeypatch.setenv("SHOP", "a-long-password")
    leaky = world(close=way(raising(OSError("refused a-long-password"))))
    with caplog.at_level(logging.WARNING, "calibrant"):
        async with opened(leaky, secrets_env=("SHOP",)):
            pass
    assert "OSError: refused [redacted]" in caplog.text


async def test_a_file_is_read_again_once_it_is_edited(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    spec = PythonEnvironment(function="world.py:World")
    code = "class World:\n  tools, call, state = [], None, {}\n  def __init__(self, case): pass"
    for version in (1, 22):
        (tmp_path / "world.py").write_text(code.format(version))
        assert forget_edited_code() is None
        async with open_environment(spec, CASE, tmp_path) as environment:
            assert await environment.state() == version


async def test_problems_are_named(tmp_path, monkeypatch):
    spec = PythonEnvironment(function="world.py:make", secrets_env=("SHOP",))
    unset, missing = environment_problems(spec, tmp_path)
    assert "SHOP is not set" in unset
    assert "cannot find `world.py`" in missing
    with pytest.raises(EnvironmentFailed, match=r"^cannot load `world\.py:make`"):
        await open_environment(spec, CASE, tmp_path).__aenter__()
    monkeypatch.setenv("SHOP", "hunter2")
    assert "hunter2" in environment_secrets(spec)
