import math
from pathlib import Path

import msgspec
import openai
import pytest

from calibrant.shared.conversation import ChatMessage
from calibrant.shared.providers import open_provider
from calibrant.shared.providers.retries import ask
from calibrant.shared.rows import Usage, text_key
from calibrant.shared.suite.targets import EmbeddingModel
from tests.support.providers import RecordingPacer, Reply, call_of, embeddings, error


async def embed(stub, *texts, **settings):
    model = msgspec.convert(stub.target(**settings), EmbeddingModel)
    provider = open_provider(model, Path())
    call = call_of(messages=tuple(ChatMessage("user", text) for text in texts))
    try:
        return await ask(provider, model, call, RecordingPacer())
    finally:
        await provider.close()


def vectors(*given):
    return {"data": [{"embedding": vector} for vector in given], "usage": {"total_tokens": 7}}


async def test_the_request_is_the_official_clients(stub, monkeypatch):
    monkeypatch.setenv("KEY", "secret-key")
    stub.script, params = embeddings, {"encoding_format": "float"}
    answer = await embed(stub, "ab", "a", api_key_env="KEY", dimensions=26, params=params)
    async with openai.AsyncOpenAI(base_url=stub.base_url, api_key="secret-key") as client:
        await client.embeddings.create(
            model="stub-model", input=["ab", "a"], dimensions=26, **params
        )
    ours, theirs = ((r.path, r.body, r.headers["authorization"]) for r in stub.requests)
    assert ours == theirs
    cosines = {text_key("ab"): 1, text_key("a"): pytest.approx(math.sqrt(0.5))}
    assert (answer.embedded.cosines, answer.usage) == (cosines, Usage(input=20))


async def test_vectors_are_placed_by_their_index_after_a_retry(stub):
    data = [{"index": n, "embedding": v} for n, v in ((2, [0, 3]), (0, [2, 0]), (1, [-1, 0]))]
    stub.script = [error(429), {"data": data}]
    answer = await embed(stub, "a", "b", "c")
    assert [answer.embedded.cosines[text_key(text)] for text in "bc"] == [-1, 0]
    assert (answer.attempts, answer.usage) == (2, None)


@pytest.mark.parametrize(
    "reply",
    [
        vectors([1, 0]),
        vectors([1, 0], [1]),
        vectors([1, 0], [0, 0]),
        vectors([], []),
        vectors([1, 0], [math.nan, 1]),
        vectors([1, 0], "AACAPw=="),
        {"data": [{"index": 0, "embedding": [1]}] * 2},
        Reply(b"<html>"),
        error(400, "too long"),
    ],
)
async def test_a_reply_without_a_sound_vector_for_each_text_is_an_error(stub, reply):
    stub.script = [reply]
    answer = await embed(stub, "a", "b", retries=0)
    assert (answer.status, bool(answer.embedded)) == ("error", False)


async def test_tokens_spent_on_an_unsound_reply_are_counted(stub):
    stub.script = [vectors([1, 0]), vectors([1, 0], [1, 0])]
    assert (await embed(stub, "a", "b")).usage == Usage(input=14)
