"""A response that is written as it is made."""

from collections.abc import AsyncIterator, Mapping

from aiohttp import web


async def stream(
    request: web.Request, chunks: AsyncIterator[bytes], media: str, headers: Mapping[str, str]
) -> web.StreamResponse:
    """The first chunk is made before the status is sent, so that a refusal can still be one."""
    first = await anext(chunks, b"")
    response = web.StreamResponse(headers={"Content-Type": f"{media}; charset=utf-8", **headers})
    await response.prepare(request)
    await response.write(first)
    async for chunk in chunks:
        await response.write(chunk)
    return response
