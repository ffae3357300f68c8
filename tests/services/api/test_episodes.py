import pytest

from tests.support.api import serving
from tests.support.episodes import COUNTER, adder, call, counter_suite


async def test_a_request_chooses_a_suites_episodes_or_brings_its_own(tmp_path, stub):
    stub.script = adder
    suite = counter_suite(tmp_path / "suite", stub.target())
    messages = [{"role": "assistant", "content": "done", "tool_calls": [call(n=5)]}]
    brought = {"mine": [{"case": "c0", "messages": messages, "state": [5], "user": "ann"}]}
    async with serving(tmp_path, suite) as api, api.client() as client:
        verdict = await api.decide(targets=["agent"], answers=brought)
        ours, theirs = [row async for row in client.rows(verdict.run)]

    assert (ours.state, len(ours.messages)) == ({"total": 5}, 6)
    assert (theirs.state, theirs.output, len(theirs.tool_calls)) == ([5], "done", 1)


@pytest.mark.parametrize("field", ["environment", "user"])
async def test_a_request_cannot_define_what_runs(tmp_path, stub, field):
    defined = COUNTER if field == "environment" else {"model": stub.target(), "instructions": "Go."}
    async with serving(tmp_path, counter_suite(tmp_path / "suite", stub.target())) as api:
        status, refused = await api.submit(**{field: defined})
        event = await api.publish({"request_id": "r", "suite": "example", field: defined})

    assert (status, event["type"], stub.requests) == (400, "run.rejected", [])
    assert f"unknown field `{field}`" in refused["reason"]
