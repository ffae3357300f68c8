"""Answers that are too large for one body. Each part is stored with the key of the one before."""

import asyncio

from msgspec.structs import replace

from calibrant.client.bodies import AnswersPart
from calibrant.services.api.decoding import read_json
from calibrant.shared.errors import BadInput, NotFound, Problem
from calibrant.shared.files.problems import excerpt
from calibrant.shared.messages import RunRequest
from calibrant.shared.pipeline.requests import convert
from calibrant.shared.store import Store
from calibrant.shared.store.parts import Part

_ROOM = 4
"""What a caller's parts may take in the store, in `answers_bytes`. Base64 adds a third to each."""


async def store_part(store: Store, caller: str, sent: AnswersPart, most_bytes: int) -> str:
    if not sent.data:
        raise BadInput(Problem("is empty", field="data"))
    start = 0 if sent.after is None else (await _part(store, caller, sent.after)).end
    if (end := start + len(sent.data)) > most_bytes:
        raise BadInput(f"The answers are over the operator's `answers_bytes` of {most_bytes:,}.")
    part = Part(caller=caller, after=sent.after, end=end, data=sent.data)
    return await store.parts.add(part, _ROOM * most_bytes)


async def with_parts(store: Store, caller: str, request: RunRequest) -> RunRequest:
    """The request as it would have been in one body."""
    if (key := request.answers_in) is None:
        return request
    if request.answers:
        raise BadInput("Give `answers` or `answers_in`, not both.")
    backwards = []
    while key is not None:
        part = await _part(store, caller, key)
        backwards.append(part.data)
        key = part.after

    def read() -> RunRequest:
        answers = read_json(b"".join(reversed(backwards)))
        named = {"request_id": request.request_id, "suite": request.suite}
        return convert(named | {"answers": answers}, RunRequest)

    return replace(request, answers=(await asyncio.to_thread(read)).answers, answers_in=None)


async def _part(store: Store, caller: str, key: str) -> Part:
    if part := await store.parts.get(caller, key):
        return part
    raise NotFound(
        f"You have sent no part {excerpt(key)}, or it has been pruned, or has made room for your "
        "later ones. Send the answers again."
    )
