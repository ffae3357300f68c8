"""Publishing events to the outside."""

import msgspec

from calibrant.shared.messages import type_of
from calibrant.shared.pipeline.node import Node
from calibrant.shared.store.outbox import Letter


async def publish(node: Node, letter: Letter) -> None:
    """A crash before the last line leaves the letter in the outbox, for the reconciler."""
    body = msgspec.json.encode(letter.event)
    if letter.public:
        await node.bus.announce(type_of(letter.event), body)
    for listener in letter.listeners:
        await node.bus.reply(listener, body)
    await node.store.outbox.sent(letter)
