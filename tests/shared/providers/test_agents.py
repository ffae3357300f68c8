"""What every kind of agent has in common: its report, and what is kept of a failed one."""

import json

import pytest
from msgspec import UNSET

from calibrant.shared.providers.base import CallFailed
from calibrant.shared.rows import ToolCall
from tests.support.providers import Reply, ask_once

CALLS = {"tool_calls": [{"name": "book", "arguments": {"seat": 7}}]}
BOOKED = (ToolCall("book", {"seat": 7}),)


def printing(report, status=0, **settings):
    argv = ["sh", "-c", f'printf %s "$0"; exit {status}', json.dumps({"_meta": report})]
    return {"kind": "command", "argv": argv, **settings}


@pytest.fixture(params=["python", "command", "http"])
def reporting(request, tmp_path, server):
    def ask(report):
        (tmp_path / "agent.py").write_text(f"def answer(request): return {report!r}")
        server.script = [report]
        kinds = {
            "python": {"kind": "python", "function": "agent.py:answer"},
            "command": printing(report),
            "http": {"kind": "http", "url": server.url},
        }
        return ask_once(kinds[request.param], folder=tmp_path)

    return ask


async def test_an_error_keeps_the_calls_and_the_unknown_fields_reported_with_it(reporting):
    answer = await reporting({"error": "no seats", "steps": 3, **CALLS})
    assert (answer.status, answer.tool_calls) == ("error", BOOKED)
    assert (answer.error[-8:], answer.unknown_fields) == ("no seats", ("steps",))


async def test_only_fields_that_are_unknown_and_hold_something_are_named(reporting):
    known = {"output": "42", "model": "m", "usage": {"input": 1}, "error": None, **CALLS}
    answer = await reporting(known | {"toolcalls": [], "trace": None})
    assert (answer.status, answer.unknown_fields) == ("ok", ("toolcalls",))


async def test_a_report_of_known_fields_adds_nothing_to_its_row(reporting):
    assert (await reporting({"output": "42"})).unknown_fields is UNSET


async def test_data_used_as_keys_does_not_swell_a_row():
    names = (await ask_once(printing({f"{n}{'x' * 200}": 1 for n in range(99)}))).unknown_fields
    assert (len(names), max(map(len, names)), names[-1]) == (21, 80, "…")


async def test_a_failing_exit_or_status_keeps_the_calls_too(server):
    assert (await ask_once(printing(CALLS, status=1))).tool_calls == BOOKED
    server.script = [Reply({"detail": "no seats", **CALLS}, 500), Reply(CALLS, 403)]
    agent = {"kind": "http", "url": server.url, "retries": 0}
    answer = await ask_once(agent)
    assert (answer.status, answer.tool_calls, answer.unknown_fields) == ("error", BOOKED, UNSET)
    with pytest.raises(CallFailed) as stopped:
        await ask_once(agent)
    assert stopped.value.reported.tool_calls == BOOKED


async def test_what_a_failure_keeps_holds_no_secret(monkeypatch):
    monkeypatch.setenv("DOOR", secret := "open-sesame-1234")
    report = {"error": "no", secret: 1, "tool_calls": [{"name": "f", "arguments": {"k": secret}}]}
    answer = await ask_once(printing(report, secrets_env=["DOOR"]))
    assert answer.tool_calls == (ToolCall("f", {"k": "[redacted]"}),)
    assert answer.unknown_fields == ("[redacted]",)


@pytest.mark.parametrize(("path", "unread"), [("reply.text", ("id", "$.output")), ("$", UNSET)])
async def test_a_field_that_a_path_leads_into_is_known(server, path, unread):
    server.script = [{"reply": {"text": "42"}, "id": 7, "output": "another"}]
    answer = await ask_once({"kind": "http", "url": server.url, "paths": {"output": path}})
    assert (answer.status, answer.unknown_fields) == ("ok", unread)


async def test_a_long_message_keeps_its_ends_and_says_that_it_was_cut():
    error = (await ask_once(printing({"error": f"first {'x' * 5000} last"}))).error
    assert error.startswith("the agent reported an error: first")
    assert (error.count("cut to 1,000 characters"), error[-4:]) == (1, "last")
