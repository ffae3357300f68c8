"""`calibrant accept-level`."""

from typing import Annotated

import typer

from calibrant.services.cli.environment import with_client
from calibrant.services.cli.options import Server
from calibrant.services.cli.printing import note
from calibrant.shared.errors import BadInput, Problem


def accept_level(
    monitor: Annotated[str, typer.Argument(metavar="MONITOR", help="The monitor's name.")],
    measure: Annotated[
        str, typer.Argument(metavar="RATE", help="answered, check:NAME or judge:NAME.")
    ],
    server: Server = None,
) -> None:
    """End a monitored rate's alarm, and learn its reference anew."""
    if not server:
        raise BadInput(Problem("monitors run on a server", remedy="Name it with --server URL."))
    with_client(server, lambda client: client.accept_level(monitor, measure))
    note(f"{monitor} learns the reference of {measure} anew, from its next windows.")
