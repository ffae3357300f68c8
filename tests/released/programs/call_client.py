"""`call_client.py URL METHOD ARGUMENTS` calls `calibrant.client`, and prints what came back.

The arguments and the result are JSON. An error goes to stderr, after the name of its class.
"""

import asyncio
import inspect
import json
import os
import sys
import typing

import msgspec

from calibrant.client import CalibrantError, Client


async def call(url, name, arguments):
    async with Client(url, os.environ["CALIBRANT_TOKEN"]) as client:
        method = getattr(client, name)
        kinds = typing.get_type_hints(method)
        result = method(**{key: _as(kinds[key], value) for key, value in arguments.items()})
        return [item async for item in result] if inspect.isasyncgen(result) else await result


def _as(kind, value):
    return msgspec.convert(value, kind, dec_hook=lambda kind, value: kind(value))


try:
    outcome = asyncio.run(call(sys.argv[1], sys.argv[2], json.loads(sys.argv[3])))
except CalibrantError as error:
    print(f"{type(error).__name__}: {error}", file=sys.stderr)
    sys.exit(1)
print(msgspec.json.Encoder(decimal_format=lambda usd: format(usd, "f")).encode(outcome).decode())
