"""Drawing a sheet to label from a stored run."""

from calibrant.services.cli.engine import open_store
from calibrant.services.cli.options import note
from calibrant.shared.calibration.sheet import Sampler, blank_label, write_sheet
from calibrant.shared.errors import BadInput, Problem


async def draw_sheet(run_id: str, size: int) -> str:
    async with open_store() as store:
        run = await store.runs.get(run_id)
        snapshot = await store.content.snapshot(run.plan.snapshot)
        if (judge := snapshot.suite.judge) is None:
            remedy = "Add a `judge:` section with `dimensions`, and run the suite again."
            raise BadInput(Problem(f"run {run.id} has no rubric to label by", remedy=remedy))
        sampler = Sampler(judge, size)
        async for row in store.rows.stream(run):
            sampler.add(row)
        rows = sampler.rows()
        wanted = {row.case for row in rows}
        cases = {c.id: c async for c in store.content.stream_cases(snapshot) if c.id in wanted}
    if sampler.too_long:
        note(f"Left out {sampler.too_long} answers too long for a cell.")
    if not rows:
        raise BadInput(Problem(f"run {run.id} has no answer to label", remedy="Name another run."))
    low, high = judge.agreement.scale
    note(f"{len(rows)} answers, to score from {low} (worst) to {high} (best).")
    names = [name for name, dimension in judge.dimensions.items() if not dimension.floor]
    labels = (blank_label(cases[row.case], row) for row in rows)
    return write_sheet(labels, names or list(judge.dimensions))
