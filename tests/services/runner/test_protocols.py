"""Episodes on each model API, against stubs that refuse what the real services refuse."""

import pytest

from tests.support.episodes import played, roles
from tests.support.streams import as_asked
from tests.support.strict_models import STRICT_MODELS, anthropic_message

SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "sums"}}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", STRICT_MODELS)
def test_an_episode_with_parallel_calls_an_error_and_a_second_turn(tmp_path, stub, api, stream):
    stub.script = model = STRICT_MODELS[api](
        [
            [("a", "add", {"n": 2}), ("a", "add", {"n": 3}), ("", "drop", {})],
            "Anything else?",
            [("a", "add", {"n": 4})],
            "done",
        ]
    )
    target = stub.target(stream=stream, **model.settings)
    [row] = played(tmp_path, target, [{"input": "Add 2 and 3.", "turns": ["And 4."]}]).rows()

    assert (row.error, row.output, row.state) == (None, "done", {"total": 9})
    assert roles(row) == "user assistant tool tool tool assistant user assistant tool assistant"
    assert model.results == [message.text for message in row.messages if message.role == "tool"]
    assert len(stub.requests) == 4
    assert "seal" not in repr(row)
    assert "thought" not in repr(row)


@pytest.mark.parametrize("stream", [False, True])
def test_a_turn_that_anthropic_pauses_is_gone_on_with(tmp_path, stub, stream):
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
    aside = {"type": "text", "text": "Nearly."}
    replies = [
        anthropic_message(SEARCH, stop="pause_turn"),
        anthropic_message(found, aside, stop="pause_turn"),
        anthropic_message({"type": "text", "text": "done"}),
    ]
    stub.script = lambda request: as_asked(request, replies[request.number])
    [row] = played(tmp_path, stub.target(kind="anthropic", stream=stream)).rows()

    assert (row.status, row.error, row.output, row.usage.input) == ("ok", None, "done", 30)
    last = stub.requests[2].body["messages"][-1]
    assert last == {"role": "assistant", "content": [SEARCH, found, aside]}


def test_a_turn_that_only_ever_pauses_runs_out_of_steps(tmp_path, stub):
    stub.script = [anthropic_message({"type": "text", "text": "done"}, stop="pause_turn")]
    with pytest.warns(UserWarning, match="1 episodes ran out of steps"):
        [row] = played(tmp_path, stub.target(kind="anthropic"), max_steps=2).rows()
    assert (row.ended_by, row.checks["contains"].outcome) == ("max_steps", "fail")


def test_a_case_that_an_api_cannot_take_is_neither_passed_nor_failed(tmp_path, stub):
    sound = {"type": "input_audio", "input_audio": {"data": "UklG", "format": "wav"}}
    stub.script = STRICT_MODELS["anthropic"](["done"])
    cases = [{"input": [{"role": "user", "content": [sound]}]}, "Go."]
    refused, other = played(tmp_path, stub.target(kind="anthropic"), cases).rows()

    assert "not audio/wav" in refused.error
    assert [row.checks["contains"].outcome for row in (refused, other)] == ["error", "pass"]
    assert (refused.faults.crashes, refused.faults.provider_errors) == (0, 0)
