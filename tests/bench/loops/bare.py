"""The limit: calls and one comparison, with nothing stored. `bare.py URL ROWS CALLS LOOP`."""

import asyncio
import sys

import aiohttp


async def main(url, rows, concurrency):
    numbers, passed = iter(range(rows)), 0

    async def work(session):
        nonlocal passed
        for n in numbers:
            body = {"model": "stub", "messages": [{"role": "user", "content": f"q{n}"}]}
            async with session.post(f"{url}/chat/completions", json=body) as reply:
                answer = (await reply.json())["choices"][0]["message"]["content"]
            passed += f"Route q{n}" in answer

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(work(session) for _ in range(concurrency)))
    assert passed == rows


if sys.argv[4:] == ["uvloop"]:
    import uvloop

    uvloop.run(main(sys.argv[1], *map(int, sys.argv[2:4])))
else:
    asyncio.run(main(sys.argv[1], *map(int, sys.argv[2:4])))
