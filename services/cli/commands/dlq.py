"""The `dlq` commands, for messages that were parked in the dead-letter queue."""

from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import run_async, settings
from calibrant.services.cli.options import AsJson
from calibrant.services.cli.printing import note, print_json
from calibrant.shared.errors import BadInput

if TYPE_CHECKING:
    from calibrant.shared.bus.base import DeadLetter, Disposal

Limit = Annotated[int, typer.Option(min=1, help="At most this many, oldest first.")]
_SHOWN_BYTES = 200


def list_dead_letters(limit: Limit = 100, as_json: AsJson = False) -> None:
    """Show parked messages, and leave them parked."""
    letters = run_async(_dead_letters(limit, "keep"))
    if as_json:
        print_json(
            [
                {
                    "queue": one.queue,
                    "reason": one.reason,
                    "body": one.body.decode(errors="replace"),
                }
                for one in letters
            ]
        )
        return
    for letter in letters:
        print(f"{letter.queue}\t{letter.reason}\t{letter.body[:_SHOWN_BYTES]!r}")
    note(f"{len(letters):,} shown.")


def replay_dead_letters(limit: Limit = 100) -> None:
    """Send parked messages back to their queues. Nothing is paid for or stored twice."""
    note(f"{len(run_async(_dead_letters(limit, 'replay'))):,} replayed.")


def discard_dead_letters(limit: Limit = 100) -> None:
    """Delete parked messages. Rows of a run are sent again regardless; a request is lost."""
    note(f"{len(run_async(_dead_letters(limit, 'discard'))):,} discarded.")


async def _dead_letters(limit: int, then: "Disposal") -> "list[DeadLetter]":
    from calibrant.shared.bus import open_bus

    where = settings()
    if where.amqp_url is None:
        raise BadInput("The dead-letter queue is on RabbitMQ. Set CALIBRANT_AMQP_URL.")
    bus = await open_bus(where.amqp_url, where.namespace)
    try:
        return await bus.dead_letters(limit, then)
    finally:
        await bus.close()
