"""OpenAI's `/embeddings`, and the servers that imitate it."""

import math
from operator import mul

import msgspec

from calibrant.shared.cases import Call
from calibrant.shared.providers.chat import given, merged
from calibrant.shared.providers.failures import unreadable
from calibrant.shared.providers.http_endpoint import HttpEndpoint
from calibrant.shared.providers.openai import failure_in, url_of
from calibrant.shared.rows import Answer, Count, Embedded, Usage, text_key
from calibrant.shared.suite.targets import EmbeddingModel


class _Vector(msgspec.Struct):
    embedding: list[float]
    index: int | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: Count | None = None
    total_tokens: Count | None = None


class _Reply(msgspec.Struct):
    data: list[_Vector]
    model: str | None = None
    usage: _Usage | None = None


_decode = msgspec.json.Decoder(_Reply).decode


class Embeddings:
    """Embeds a call's messages, and answers with the cosine of the first to each of them."""

    def __init__(self, model: EmbeddingModel) -> None:
        self._endpoint = HttpEndpoint(url_of(model, "/embeddings"), model)
        self._model = model

    async def attempt(self, call: Call) -> Answer:
        model, texts = self._model, [message.text for message in call.messages]
        body = given(model=model.model, input=texts, dimensions=model.dimensions)
        response = await self._endpoint.post(merged(body, model.params))
        if not response.ok:
            raise failure_in(response)
        usage = None
        try:
            reply = _decode(response.json)
            tokens = reply.usage and (reply.usage.prompt_tokens or reply.usage.total_tokens)
            usage = Usage(input=tokens) if tokens else None
            vectors = _unit_vectors(reply.data, len(texts))
        except (msgspec.DecodeError, ValueError) as error:
            raise unreadable(response, error, usage) from None
        cosines = {
            # Rounded, so that a text's cosine to itself is 1.
            text_key(text): round(math.fsum(map(mul, vectors[0], vector)), 9)
            for text, vector in zip(texts, vectors, strict=True)
        }
        return Answer(model=reply.model, usage=usage, embedded=Embedded(cosines=cosines))

    async def close(self) -> None:
        await self._endpoint.close()


def _unit_vectors(data: list[_Vector], count: int) -> list[list[float]]:
    """In the order of the texts. Raises `ValueError` unless each text has a sound one."""
    placed = {n if each.index is None else each.index: each for n, each in enumerate(data)}
    if len(data) != count or placed.keys() != set(range(count)):
        raise ValueError(f"it does not have one vector for each of {count} texts")
    vectors = [placed[n].embedding for n in range(count)]
    if len({len(vector) for vector in vectors}) > 1:
        raise ValueError("its vectors differ in length")
    lengths = [math.hypot(*vector) for vector in vectors]
    if not all(0 < length < math.inf for length in lengths):
        raise ValueError("a vector has no direction")
    return [[x / length for x in vector] for vector, length in zip(vectors, lengths, strict=True)]
