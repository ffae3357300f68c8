"""A release service asks Calibrant over AMQP whether a build may ship, and waits for the answer.

    CALIBRANT_AMQP_URL=amqp://guest:guest@127.0.0.1/ python release_gate.py SUITE app@4f2c1e9

It asks in the suite's `release` lane. Give that lane `baseline: main`, and the server compares
every build with the run of that name. It needs only aio-pika, and exits as `calibrant run` does:
0 pass, 1 blocked, 2 rejected, 3 inconclusive, 4 no verdict could be had.
"""

import asyncio
import json
import os
import sys
from typing import Any
from urllib.parse import unquote, urlsplit

import aio_pika

EXIT_CODES = {"pass": 0, "blocked": 1, "inconclusive": 3}
PATIENCE_S = 3600


async def ask(url: str, queue: str, request: dict[str, Any]) -> dict[str, Any]:
    """The request's last event: `run.decided` or `run.rejected`."""
    async with await aio_pika.connect(url) as connection:
        # Publishing raises if Calibrant's queue is not there, where it would wait in vain.
        channel = await connection.channel(on_return_raises=True)
        replies = await channel.declare_queue(exclusive=True)
        message = aio_pika.Message(
            json.dumps(request).encode(),
            delivery_mode=aio_pika.DeliveryMode.PERSISTENT,
            reply_to=replies.name,
            # The broker checks this, and Calibrant keeps each caller's request ids apart by it.
            user_id=unquote(urlsplit(url).username or "guest"),
        )
        await channel.default_exchange.publish(message, routing_key=queue)
        async with asyncio.timeout(PATIENCE_S), replies.iterator(no_ack=True) as deliveries:
            async for delivery in deliveries:
                event: dict[str, Any] = json.loads(delivery.body)
                if event["type"] != "run.accepted":
                    return event
                print(f"run {event['run']}: {event['rows']} rows", file=sys.stderr)
    raise ConnectionError("The broker closed the connection. It is safe to ask again.")


async def decide(suite: str, build: str) -> dict[str, Any]:
    url = os.environ["CALIBRANT_AMQP_URL"]
    queue = os.environ.get("CALIBRANT_NAMESPACE", "calibrant") + ".requests"
    # The id comes from the build, so asking again after a crash finds the same run.
    request = {"request_id": f"{suite}/{build}", "suite": suite, "subject": build}
    in_lane = {"request_id": f"{suite}/release/{build}", "lane": "release"}
    event = await ask(url, queue, request | in_lane)
    if "has no lane named" in event.get("reason", ""):
        print(f"{suite} has no release lane, so its default lane decides.", file=sys.stderr)
        return await ask(url, queue, request)
    return event


def main(suite: str, build: str) -> int:
    try:
        event = asyncio.run(decide(suite, build))
    except Exception as error:  # Left to Python, the status would be 1, which means blocked.
        print(f"no verdict: {error!r}", file=sys.stderr)
        return 4
    if event["type"] == "run.rejected":
        print(f"rejected: {event['reason']}")
        return 2
    print(f"{build}: {event['verdict']}")
    for reason in event["reasons"]:
        print(f"  {reason['code']}: {reason['detail']}")
    for kind, listed in (("advisory", event["advisories"]), ("note", event.get("notes", ()))):
        for finding in listed:
            print(f"  {kind} {finding['code']}: {finding['detail']}")
    return EXIT_CODES[event["verdict"]]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    sys.exit(main(*sys.argv[1:]))
