"""Streams that end oddly, and what is then known of their answer and their cost."""

import pytest

from calibrant.shared.rows import Usage
from tests.shared.providers.test_streams import contents, messages
from tests.support.providers import ask_once
from tests.support.streams import DONE, chunk, events_of, streamed

USAGE = {"prompt_tokens": 10, "completion_tokens": 5}
SAID = chunk({"content": "42"})
CLOSE = [chunk(finish="stop"), chunk(choices=[], usage=USAGE), DONE]


async def answer_to(server, events, kind="openai", then="end", **settings):
    server.script = [streamed(events, then)]
    return await ask_once(server.target(kind=kind, stream=True, retries=0, **settings))


@pytest.mark.parametrize(
    ("reason", "status"),
    [("error", "error"), ("content_filter", "blocked"), ("length", "truncated")],
)
async def test_a_later_stop_does_not_mend_a_reply(server, reason, status):
    assert (await answer_to(server, [SAID, chunk(finish=reason), *CLOSE])).status == status


async def test_nor_does_one_from_gemini(server):
    *body, last = events_of(contents("42"))
    cut = {"candidates": [{"finishReason": "MAX_TOKENS"}]}
    assert (await answer_to(server, [*body, cut, last], "gemini")).status == "truncated"


@pytest.mark.parametrize(
    "failure", [{"object": "error", "message": "no memory"}, b'error: {"message": "no memory"}\n\n']
)
async def test_an_error_in_a_servers_own_shape_fails_the_attempt(server, failure):
    answer = await answer_to(server, [SAID, failure, *CLOSE])
    assert (answer.status, "no memory" in answer.error) == ("error", True)


async def test_a_stream_that_stalls_is_paid_for(server):
    begun = events_of(messages("42"))[:-2]
    answer = await answer_to(server, begun, "anthropic", "hang", timeout_s=1)
    assert (answer.status, answer.usage) == ("timeout", Usage(20, 80, 0, 1))


async def test_a_count_from_before_the_end_is_not_the_total(server):
    early = chunk({"content": "42"}, usage=USAGE | {"completion_tokens": 0})
    answer = await answer_to(server, [early, chunk(finish="stop"), DONE])
    assert (answer.status, answer.usage) == ("ok", None)
    *body, last, stop = events_of(messages("42"))
    answer = await answer_to(server, [*body, last | {"usage": None}, stop], "anthropic")
    assert (answer.status, answer.usage) == ("ok", None)


async def test_a_closing_zero_wipes_no_count(server):
    *body, last, stop = events_of(messages("42"))
    zeros = {"input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 5}
    answer = await answer_to(server, [*body, last | {"usage": zeros}, stop], "anthropic")
    assert answer.usage == Usage(20, 80, 0, 5)


async def test_groqs_count_is_read(server):
    answer = await answer_to(server, [SAID, chunk(finish="stop", x_groq={"usage": USAGE}), DONE])
    assert answer.usage == Usage(input=10, output=5)
