"""The model that every contender calls: `python stub.py PORT DELAY_S SPREAD`.

Each delay is drawn evenly from DELAY_S times 1 ± SPREAD. It ends with its stdin.
"""

import asyncio
import json
import random
import sys

import uvloop
from aiohttp import web

ANSWER = ("The answer is 42. " + "Some reasoning follows. " * 30)[:600]
REPLY = json.dumps(
    {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "stub",
        "choices": [
            {
                "index": 0,
                "finish_reason": "stop",
                "message": {"role": "assistant", "content": ANSWER},
            }
        ],
        "usage": {"prompt_tokens": 20, "completion_tokens": 150, "total_tokens": 170},
    }
).encode()


async def main(port, delay_s, spread):
    async def complete(request):
        await request.json()
        if delay_s:
            await asyncio.sleep(delay_s * random.uniform(1 - spread, 1 + spread))
        return web.Response(body=REPLY, content_type="application/json")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, backlog=2048).start()
    print("ready", flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1]), *map(float, sys.argv[2:])))
