"""The message bus: one small interface, in memory or on RabbitMQ."""

from calibrant.shared.bus.base import Bus


async def open_bus(url: str | None, namespace: str) -> Bus:
    """RabbitMQ at the URL, or with none the in-memory bus."""
    if url is None:
        from calibrant.shared.bus.memory import MemoryBus

        return MemoryBus()
    from calibrant.shared.bus.rabbit import RabbitBus

    return await RabbitBus.connect(url, namespace)
