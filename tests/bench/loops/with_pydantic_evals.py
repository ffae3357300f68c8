"""The same work in pydantic-evals, which stores nothing. Arguments: URL ROWS."""

import asyncio
import sys

import aiohttp
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains


async def main(url, rows):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def task(question):
            body = {"model": "stub", "messages": [{"role": "user", "content": question}]}
            async with session.post(f"{url}/chat/completions", json=body) as reply:
                return (await reply.json())["choices"][0]["message"]["content"]

        cases = [
            Case(name=f"c{n}", inputs=f"q{n}", evaluators=(Contains(f"Route q{n}"),))
            for n in range(rows)
        ]
        dataset = Dataset(name="bench", cases=cases)
        report = await dataset.evaluate(task, max_concurrency=64, progress=False)
    assert sum(a.value for case in report.cases for a in case.assertions.values()) == rows


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
