"""Looks at a run that may stop early, whenever enough of its first cases are whole."""

from msgspec.structs import replace

from calibrant.shared.gate.decide import decide
from calibrant.shared.logs import log
from calibrant.shared.pipeline.estimates import may_be_overruled
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.scoring import tally
from calibrant.shared.store import Store


async def look(store: Store, job: Job) -> None:
    """Only a prefix of the order is read, since wrong answers often take longer.

    The looks are at fixed sizes and follow from the stored rows alone, so any aggregator can take
    any of them, and the same answers always stop at the same case.
    """
    while True:
        run = await store.runs.get(job.run.id)
        stopped = run.plan.at_next_look()
        if not stopped or run.revision != job.run.revision or run.done < stopped.rows:
            return
        if not await store.rows.has_first(run, stopped.rows):
            return
        so_far = replace(run, plan=stopped)
        card = await tally(store, so_far, job.snapshot)
        verdict = decide(job.snapshot, stopped.lane, card).verdict
        if verdict == "pass" and await may_be_overruled(store, so_far, job.snapshot):
            verdict = "inconclusive"
        plan = run.plan.after_look(decided=verdict != "inconclusive")
        await store.runs.replan(run, plan)
        if plan.stopped_early:
            log.info("run stopped early", run=run.id, cases=plan.cases, of=run.plan.cases)
