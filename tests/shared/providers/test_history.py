"""Whole conversations on each model API: a case's own, and a model's replies on their way back."""

import json
from itertools import pairwise

import pytest

from calibrant.shared.cases import ModelTurn, Tool
from calibrant.shared.chat_reader import read_messages
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.providers.base import Reply
from calibrant.shared.rows import NO_FAULTS, Answer, ToolCall
from tests.support.providers import ask_once, asker, call_of, completion, error
from tests.support.streams import DONE, as_asked, chunk, response, streamed
from tests.support.strict_models import (
    PLACEHOLDER,
    STRICT_MODELS,
    anthropic_message,
    gemini_reply,
)

TOOLS = (Tool("f"), Tool("g"))
PNG, ADDRESS = "data:image/png;base64,AAAA", "https://example.com/a.png?size=2"
PDF = {"type": "file", "file": {"filename": "a.pdf", "file_data": "JVBERg=="}}
SOUND = {"type": "input_audio", "input_audio": {"data": "UklG", "format": "wav"}}
every_api = pytest.mark.parametrize("api", STRICT_MODELS)
plain_and_streamed = pytest.mark.parametrize("stream", [False, True])


def text(words):
    return {"type": "text", "text": words}


def image(url):
    return {"type": "image_url", "image_url": {"url": url}}


def user(*parts):
    return {"role": "user", "content": list(parts) or "Go."}


def calls(*made, content=None):
    made = [{"id": i, "function": {"name": name, "arguments": given}} for i, name, given in made]
    return {"role": "assistant", "content": content, "tool_calls": made}


def result(call_id, content, **fields):
    return {"role": "tool", "tool_call_id": call_id, "content": content, **fields}


def case(*messages, **fields):
    return call_of(messages=read_messages(list(messages), []), **fields)


def results_for(reply, *texts):
    pairs = zip(reply.turn.call_ids, reply.tool_calls, texts, strict=True)
    return [ChatMessage("tool", said, tool_call_id=i, name=call.name) for i, call, said in pairs]


def serve(server, api, *steps, **settings):
    server.script = model = STRICT_MODELS[api](steps)
    return server.target(**model.settings, **settings)


async def sent(server, api, call, **settings):
    """The body of a request that the API took."""
    answer = await ask_once(serve(server, api, "42", **settings), call)
    assert (answer.error, answer.output) == (None, "42")
    return server.requests[-1].body


@every_api
@plain_and_streamed
async def test_only_an_episode_keeps_the_turn(server, api, stream):
    single = await ask_once(serve(server, api, "42", stream=stream))
    first = await ask_once(serve(server, api, "42", stream=stream), call_of(later=()))
    assert (type(single), type(first)) == (Answer, Reply)
    assert single.output == first.output == "42"


@every_api
async def test_each_step_begins_with_what_the_last_one_sent(server, api):
    opening, later = ({"role": "system", "content": "Be brief."}, user()), []
    async with asker(serve(server, api, [("a", "f", {})], "Done.", "42")) as put:
        for texts, said in (("1", []), ("", [ChatMessage("user", "Well?")]), ("", [])):
            reply = await put(case(*opening, tools=TOOLS, later=tuple(later)))
            later += [reply.turn, *results_for(reply, *texts), *said]
    key = {"responses": "input", "gemini": "contents"}.get(api, "messages")
    for before, after in pairwise(request.body for request in server.requests):
        assert after | {key: after[key][: len(before[key])]} == before


@every_api
async def test_a_stream_gives_the_turn_that_the_plain_call_does(server, api):
    for step in ("Olá 🙂, it is 42.", [("a", "f", {"city": "São Paulo"}), ("b", "g", {})]):
        plain, folded = [
            await ask_once(serve(server, api, step, stream=stream), call_of(later=()))
            for stream in (False, True)
        ]
        assert plain.turn == folded.turn


@every_api
@plain_and_streamed
async def test_missing_and_reused_ids_are_replaced(server, api, stream):
    step = [("a", "f", {"n": 1}), ("", "f", {"n": 2}), ("a", "g", {"n": 3})]
    opening, later, ids = (user(), calls(("a", "f", {})), result("a", "0")), [], ["a"]
    async with asker(serve(server, api, step, step, "42", stream=stream)) as put:
        for texts in ("123", "456"):
            reply = await put(case(*opening, tools=TOOLS, later=tuple(later)))
            later += [reply.turn, *reversed(results_for(reply, *texts))]
            ids += reply.turn.call_ids
        assert (await put(case(*opening, tools=TOOLS, later=tuple(later)))).output == "42"
    assert len(set(filter(None, ids))) == 7
    assert server.script.results == list("0123456")


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
@plain_and_streamed
async def test_a_broken_call_is_graded_as_made_and_sent_back_mended(server, api, stream):
    step = [("a", "f", '{"n": '), ("b", "multi_tool_use.parallel", [1])]
    async with asker(serve(server, api, step, "42", stream=stream)) as put:
        reply = await put(call_of(tools=TOOLS, later=()))
        later = (reply.turn, *results_for(reply, "Error", "Error"))
        assert (await put(call_of(tools=TOOLS, later=later))).output == "42"
    assert [call.name for call in reply.tool_calls] == ["f", "multi_tool_use.parallel"]
    assert reply.tool_calls[1].arguments == [1]
    assert json.dumps(server.requests[1].body).count("invalid_arguments") == 2


@every_api
async def test_a_case_s_results_are_paired_by_id_and_by_position(server, api):
    call = case(
        {"role": "system", "content": [text("Be brief.")]},
        user(text(" "), text("Go.")),
        {"role": "assistant", "content": "I will look."},
        calls(("a", "f", '{"n'), ("functions.g:1", "g", ""), ("c" * 41, "g", {}), content=""),
        result("c" * 41, "3"),
        result("functions.g:1", {"n": 2}),
        result("a", [text("1")]),
        calls(("a", "f", {}), (None, "g", {}), (None, "f", {}), content="Again."),
        result(None, "6", name="f"),
        result("a", "4"),
        result("unheard-of", ""),
        {"role": "assistant", "content": None},
        user(),
        tools=TOOLS,
    )
    body = json.dumps(await sent(server, api, call))
    assert server.script.results == ["1", '{"n":2}', "3", "4", "", "6"]
    assert all(said in body for said in ("Be brief.", "I will look.", "Again."))


@pytest.mark.parametrize(
    ("api", "results", "mark"),
    [
        ("chat", ["Error: no seats", "Error", "Error 7"], ""),
        ("responses", ["Error: no seats", "Error", "Error 7"], ""),
        ("anthropic", ["no seats", "Error", "Error 7"], '"is_error": true'),
        ("gemini", ["no seats", "", "Error 7"], '"error": '),
    ],
)
async def test_the_model_is_told_that_a_result_is_an_error(server, api, results, mark):
    failed = [result("a", said, is_error=True, name="f") for said in ("no seats", "", "Error 7")]
    body = await sent(server, api, case(user(), calls(*[("a", "f", {})] * 3), *failed))
    assert server.script.results == results
    assert json.dumps(body).count(mark or "is_error") == (3 if mark else 0)


MEDIA = {
    "chat": [image(PNG), image(ADDRESS), PDF],
    "responses": [
        {"type": "input_image", "image_url": PNG, "detail": "auto"},
        {"type": "input_image", "image_url": ADDRESS, "detail": "auto"},
        {**PDF["file"], "type": "input_file"},
    ],
    "anthropic": [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
        {"type": "image", "source": {"type": "url", "url": ADDRESS}},
        {
            "type": "document",
            "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBERg=="},
        },
    ],
    "gemini": [
        {"inlineData": {"mimeType": "image/png", "data": "AAAA"}},
        {"fileData": {"mimeType": "image/png", "fileUri": ADDRESS}},
        {"inlineData": {"mimeType": "application/pdf", "data": "JVBERg=="}},
    ],
}


@every_api
async def test_images_and_files_arrive_from_the_user_and_from_tools(server, api):
    media = [image(PNG), image(ADDRESS), PDF]
    made = calls(("a", "f", {}), ("b", "g", {}))
    call = case(user(*media), made, result("a", [text("Seen."), *media]), result("b", "2"))
    body = json.dumps(await sent(server, api, call))
    assert body.count(json.dumps(MEDIA[api])[1:-1]) == 2
    assert "Seen." in body


async def test_sound_and_files_of_text_arrive_where_they_are_taken(server):
    body = await sent(server, "chat", case(user(SOUND)))
    assert body["messages"] == [user(SOUND)]
    body = await sent(server, "gemini", case(user(SOUND)))
    assert body["contents"][0]["parts"] == [
        {"inlineData": {"mimeType": "audio/wav", "data": "UklG"}}
    ]
    note = {"type": "file", "file": {"file_data": "data:text/plain,Ol%C3%A1"}}
    [block] = (await sent(server, "anthropic", case(user(note))))["messages"][0]["content"]
    assert block["source"] == {"type": "text", "media_type": "text/plain", "data": "Olá"}


UNSENDABLE = [
    (STRICT_MODELS, [user(), calls(("a", "f", {})), user()], "the call of `f` has no result"),
    (STRICT_MODELS, [user(), result("a", "1")], "answers no call"),
    (STRICT_MODELS, [{"role": "system", "content": [image(PNG)]}, user()], "`image_url`"),
    (STRICT_MODELS, [user(), {"role": "assistant", "content": [PDF]}, user()], "`file`"),
    (STRICT_MODELS, [user(image("cat.png"))], "no file is read"),
    (["responses"], [user(SOUND)], "`input_audio`"),
    (["anthropic"], [user(SOUND)], "not audio/wav"),
    (["anthropic"], [user(image("data:image/bmp;base64,AAAA"))], "not image/bmp"),
    (["anthropic"], [user(image("gs://bucket/a.png"))], "only over HTTP"),
    (["anthropic", "gemini"], [user(image("data:image/png"))], "needs a type and data"),
    (["anthropic", "gemini"], [user({"type": "file", "file": {"file_id": "f"}})], "`file_id`"),
    (["anthropic", "gemini"], [user({"type": "file", "file": {"file_data": "AA"}})], "`filename`"),
    (["anthropic", "gemini"], [user(text(""))], "no empty message"),
    (["gemini"], [user({"type": "input_audio", "input_audio": {}})], "`data` and `format`"),
]


@every_api
async def test_what_cannot_be_sent_is_an_error_held_against_nobody(server, api):
    async with asker(serve(server, api)) as put:
        for messages, why in (each[1:] for each in UNSENDABLE if api in each[0]):
            answer = await put(case(*messages))
            assert (answer.status, answer.faults, answer.attempts) == ("error", NO_FAULTS, 1)
            assert why in answer.error
    assert server.requests == []


async def test_anthropic_is_told_of_the_tools_in_a_conversation_but_may_not_call_them(server):
    messages = user(), calls(("a", "f", {})), result("a", "1")
    body = await sent(server, "anthropic", case(*messages))
    assert ([tool["name"] for tool in body["tools"]], body["tool_choice"]) == (
        ["f"],
        {"type": "none"},
    )
    assert "tool_choice" not in await sent(server, "anthropic", case(*messages, tools=TOOLS))
    own = {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}
    assert "tool_choice" not in await sent(server, "anthropic", case(*messages), params=own)


@plain_and_streamed
async def test_what_anthropic_s_own_tools_did_goes_back_whole(server, stream):
    cited = {"type": "web_search_result_location", "cited_text": "42", "encrypted_index": "x"}
    content = (
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "6 x 7"}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": []},
        text("It is 42.") | {"citations": [cited]},
    )
    server.script = lambda request: as_asked(request, anthropic_message(*content))
    reply = await ask_once(server.target(kind="anthropic", stream=stream), call_of(later=()))
    assert reply.turn == ModelTurn(content)


async def test_gemini_s_signed_text_is_not_joined_to_its_neighbours(server):
    parts = [
        {"text": "It "},
        {"text": "is "},
        {"text": "4", "thoughtSignature": "s"},
        {"text": "2"},
    ]
    server.script = lambda request: as_asked(request, gemini_reply(*parts))
    reply = await ask_once(server.target(kind="gemini", stream=True), call_of(later=()))
    assert (reply.output, reply.turn.items) == ("It is 42", ({"text": "It is "}, *parts[2:]))


@pytest.mark.parametrize("store", [False, True])
async def test_reasoning_that_is_only_an_id_goes_back_only_if_it_was_stored(server, store):
    server.script = [response({"type": "reasoning", "id": "rs_1", "summary": []}, "42")]
    target = server.target(api="responses", params={"store": store})
    items = (await ask_once(target, call_of(later=()))).turn.items
    assert [item.get("id") for item in items] == (["rs_1", "msg_1"] if store else [None])


async def test_late_ids_and_signatures_and_mistral_s_thinking_are_folded(server):
    thoughts, extra = [text("4"), text("1?")], {"google": {"thought_signature": "s"}}
    pieces = [{"function": {"name": "f"}}, {"id": "a", "function": {"arguments": "{}"}}]
    deltas = [{"content": [{"type": "thinking", "thinking": [each]}]} for each in thoughts]
    deltas += [{"tool_calls": [piece]} for piece in (*pieces, {"extra_content": extra})]
    server.script = [streamed([*map(chunk, deltas), chunk({"content": "Hm."}, "stop"), DONE])]
    reply = await ask_once(server.target(stream=True), call_of(later=()))
    [message] = reply.turn.items
    assert (reply.output, reply.tool_calls) == ("Hm.", (ToolCall("f", {}),))
    assert message["content"] == [{"type": "thinking", "thinking": thoughts}, text("Hm.")]
    assert [(call["id"], call["extra_content"]) for call in message["tool_calls"]] == [("a", extra)]


@pytest.mark.parametrize(
    ("refusal", "accepts"),
    [
        ("property 'reasoning' is unsupported", lambda m: "reasoning" not in m[3]),
        (
            "The reasoning_content in the thinking mode must be passed back to the API.",
            lambda m: ["reasoning_content" in each for each in m] == [0, 1, 0, 1, 0],
        ),
        (
            "Function call is missing a thought_signature in functionCall parts.",
            lambda m: PLACEHOLDER in str(m[1]) and PLACEHOLDER not in str(m[3]),
        ),
        (
            "Tool call id was a but must be a-z, A-Z, 0-9, with a length of 9.",
            lambda m: m[1]["tool_calls"][0]["id"] == m[2]["tool_call_id"] == "call00001",
        ),
    ],
)
async def test_a_chat_server_s_own_demand_is_learnt_from_one_refusal(server, refusal, accepts):
    opening = user(), calls(("a", "f", {})), result("a", "1")
    [made] = calls(("b", "f", "{}"))["tool_calls"]
    signed = made | {"extra_content": {"google": {"thought_signature": "s"}}}
    server.script = [completion(None, reasoning="41?", tool_calls=[signed])]
    async with asker(server.target(retries=0)) as put:
        reply = await put(case(*opening, later=()))
        server.script = lambda r: "42" if accepts(r.body["messages"]) else error(400, refusal)
        call = case(*opening, later=(reply.turn, *results_for(reply, "2")))
        assert [(await put(call)).output for _ in range(2)] == ["42", "42"]
        assert len(server.requests) == 4
        server.script = [error(400, refusal)]
        assert refusal in (await put(call)).error
        assert len(server.requests) == 5
