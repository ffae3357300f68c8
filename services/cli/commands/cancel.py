"""`calibrant cancel`."""

from typing import TYPE_CHECKING

from calibrant.services.cli.environment import with_client, with_engine
from calibrant.services.cli.options import RunId, Server
from calibrant.services.cli.printing import note

if TYPE_CHECKING:
    from calibrant.client import Client
    from calibrant.services.engine.core import Engine
    from calibrant.shared.runs import State


def cancel(run_id: RunId, server: Server = None) -> None:
    """Stop a run's new calls. Its remaining rows end as `cancelled`, and it can be resumed."""

    async def there(client: "Client") -> "tuple[str, State]":
        status = await client.status(run_id)
        await client.cancel(run_id)
        return status.run, status.state

    async def here(engine: "Engine") -> "tuple[str, State]":
        run = await engine.store.runs.get(run_id)
        await engine.store.runs.cancel(run)
        return run.id, run.state

    found, state = with_client(server, there) if server else with_engine(here)
    note(f"Run {found} {'is cancelled' if state == 'running' else 'has ended'}.")
