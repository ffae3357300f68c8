from pathlib import Path

import msgspec
import pytest

from calibrant.shared.cases import Tool
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.providers import target_problems
from calibrant.shared.rows import ToolCall, Usage
from calibrant.shared.suite.targets import AnyTarget
from tests.support.providers import Reply, ask_once, call_of, completion, error

AWKWARD = '", "admin": true, "x": "\\1 {{ id }}\n'


def agent(server, **settings):
    return {"kind": "http", "url": f"{server.url}/ask", **settings}


async def test_without_a_template_the_agent_gets_all_there_is(server):
    server.script = [{"output": "42"}]
    turns = (ChatMessage("system", "Be brief."), ChatMessage("user", "Hi"))
    await ask_once(agent(server), call_of("Hi"))
    await ask_once(agent(server), call_of("Hi", messages=turns, tools=(Tool("f"),)))
    plain, full = (request.body for request in server.requests)
    assert plain == {"id": "c1", "input": "Hi", "prompt": "Hi"}
    assert full == plain | {
        "system": "Be brief.",
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}],
        "tools": [{"name": "f"}],
    }


@pytest.mark.parametrize(
    ("template", "sent"),
    [
        ("{{ prompt }}", AWKWARD),
        ("Q: {{prompt}} ({{ id }})", f"Q: {AWKWARD} (c1)"),
        (["{{ input.sizes }}", "{{ input.sizes[1] }}", 7], [[1, 2], 2, 7]),
        ("{{ system }}sizes {{ input.sizes }}", "sizes [1,2]"),
        ("{{ messages }}", [{"role": "user", "content": AWKWARD}]),
    ],
)
async def test_values_enter_the_body_as_data(server, template, sent):
    server.script = [{"output": "42"}]
    await ask_once(agent(server, body={"q": template}), call_of(AWKWARD, input={"sizes": [1, 2]}))
    assert server.requests[0].body == {"q": sent}


async def test_a_field_that_the_case_lacks_is_an_error_and_no_call(server):
    answer = await ask_once(agent(server, body={"q": "{{ input.city }}"}))
    assert (answer.status, server.requests) == ("error", [])
    assert "input.city" in answer.error


def test_a_misspelt_placeholder_is_known_before_any_call(server):
    target = msgspec.convert(agent(server, body={"q": ["{{ promt }}"]}), AnyTarget)
    [problem] = target_problems(target, Path())
    assert "{{ promt }}" in problem


async def test_paths_find_each_part(server):
    server.script = [completion(tool_calls=[{"function": {"name": "f", "arguments": '{"a": 1}'}}])]
    paths = {
        "output": "$.choices[-1].message.content",
        "tool_calls": "choices.0.message.tool_calls",
    }
    answer = await ask_once(agent(server, paths=paths))
    assert (answer.output, answer.model) == ("42", "stub-model")
    assert (answer.usage, answer.tool_calls) == (Usage(10, 0, 0, 5), (ToolCall("f", {"a": 1}),))


@pytest.mark.parametrize(
    ("reply", "path", "status", "output"),
    [
        ({"output": {"a": 1}, "error": None}, "output", "ok", '{"a":1}'),
        ({"output": 0}, "output", "ok", "0"),
        ({"output": None}, "output", "empty", ""),
        (Reply(b"plain text"), "$", "ok", "plain text"),
        (Reply(b"1.50"), "$", "ok", "1.50"),
        (Reply(b"plain text"), "output", "error", ""),
        ({"answer": "42"}, "output", "error", ""),
        ({"output": "Sorry, tool limit.", "error": "tool limit"}, "output", "error", ""),
        (Reply({"output": "42"}, 500), "output", "error", ""),
        (error(404), "output", "error", ""),
    ],
)
async def test_replies(server, reply, path, status, output):
    server.script = [reply]
    answer = await ask_once(agent(server, paths={"output": path}))
    assert (answer.status, answer.output) == (status, output)


@pytest.mark.parametrize(
    ("counts", "usage"),
    [
        ({"input": 20, "cached_input": 80, "output": "5", "total": 105}, Usage(20, 80, 0, 5)),
        (
            {"input_tokens": 20, "cache_read_input_tokens": 80, "output_tokens": 5},
            Usage(20, 80, 0, 5),
        ),
        (
            {
                "input_tokens": 100,
                "input_tokens_details": {"cached_tokens": 80},
                "output_tokens": 5,
            },
            Usage(20, 80, 0, 5),
        ),
        ({"promptTokenCount": 20, "candidatesTokenCount": 5}, Usage(20, 0, 0, 5)),
        *((unknown, None) for unknown in ({}, {"tokens": 5}, {"input": -1}, 7)),
    ],
)
async def test_an_agent_may_count_tokens_in_any_providers_names(server, counts, usage):
    server.script = [{"output": "42", "usage": counts}]
    answer = await ask_once(agent(server))
    assert (answer.status, answer.usage) == ("ok", usage)
