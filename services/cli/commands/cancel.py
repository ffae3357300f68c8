"""`calibrant cancel`."""

from typing import TYPE_CHECKING

from calibrant.services.cli.environment import with_engine
from calibrant.services.cli.options import RunId
from calibrant.services.cli.printing import note

if TYPE_CHECKING:
    from calibrant.services.engine.core import Engine


def cancel(run_id: RunId) -> None:
    """Stop a run's new calls. Its remaining rows end as `cancelled`, and it can be resumed."""

    async def job(engine: "Engine") -> None:
        run = await engine.store.runs.get(run_id)
        await engine.store.runs.cancel(run)
        note(f"Run {run.id} {'is cancelled' if run.state == 'running' else 'has ended'}.")

    with_engine(job)
