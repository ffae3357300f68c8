"""Starts services in a process, and stops them in an order that loses nothing."""

import importlib
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from calibrant.shared.pipeline.node import Node

WORKERS = ("runner", "grader", "judge", "aggregator", "gate")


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
