"""Starts services in a process, and stops them in an order that loses nothing."""

import asyncio
import importlib
import os
import signal
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from calibrant.shared.pipeline.node import Node

WORKERS = ("runner", "grader", "judge", "aggregator", "gate")
INTERRUPTED = 130


@asynccontextmanager
async def working(node: Node, services: Sequence[str]) -> AsyncIterator[None]:
    """Services stop from the front of the pipeline, so each can still hand on what it holds."""
    async with AsyncExitStack() as stack:
        for name in reversed(services):
            service = importlib.import_module(f"calibrant.services.{name}.service")
            await stack.enter_async_context(service.serve(node))
        try:
            yield
        finally:
            node.stopping = True


@contextmanager
def stop_signal() -> Iterator[asyncio.Event]:
    """Set by the first SIGINT or SIGTERM. A second one ends the process at once."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def on_signal() -> None:
        if stop.is_set():
            os._exit(INTERRUPTED)
        stop.set()

    signals = (signal.SIGINT, signal.SIGTERM)
    for number in signals:
        loop.add_signal_handler(number, on_signal)
    try:
        yield stop
    finally:
        for number in signals:
            loop.remove_signal_handler(number)
