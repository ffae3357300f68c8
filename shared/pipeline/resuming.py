"""What a resume may change of a run: its budget, and an early stop."""

from decimal import Decimal

import msgspec

from calibrant.shared.errors import BadInput
from calibrant.shared.gate.lanes import check_lane
from calibrant.shared.gate.verdict import DEFAULT_LANE
from calibrant.shared.pipeline.narrowing import changed_flags
from calibrant.shared.pipeline.run_setup import Options, check_budget
from calibrant.shared.runs import Plan, Run
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.store import Store
from calibrant.shared.suite.selection import CaseSelection
from calibrant.shared.suite.variants import target_names


async def check_same_choices(store: Store, run: Run, options: Options, snapshot: Snapshot) -> None:
    """The command that started a run may be repeated with `--resume`, but not changed."""
    plan = run.plan
    baseline = await store.content.baseline(plan.baseline) if plan.baseline else None
    # In a lane that names a baseline, the one that is given never had a say.
    given = None if check_lane(snapshot.suite, plan.lane).baseline else options.baseline
    targets = target_names(snapshot.suite, options.targets)
    may_stop = run.state != "decided" and (plan.looks or plan.stopped_early)
    differs = {
        "--target": options.targets and set(targets) != set(plan.targets),
        **changed_flags(options, plan, snapshot),
        "--baseline": given and given.outcomes.identity() != (baseline and baseline.identity()),
        "--repeats": options.repeats not in (None, plan.repeats),
        "--no-judge": plan.judge and not options.judge,
        "--lane": options.lane not in (None, plan.lane or DEFAULT_LANE),
        "--subject": options.subject not in (None, plan.subject),
        "--stop-early": options.stop_early and not (snapshot.selection or CaseSelection()).shuffled,
        "--no-stop-early": options.stop_early is False and may_stop,
        "--cache": options.cache not in (None, plan.cache),
    }
    if flags := [flag for flag, differing in differs.items() if differing]:
        raise BadInput(
            f"Run {run.id} was started with another {', '.join(flags)}. "
            "A resume can change only --budget-usd; start a new run for the rest."
        )


def with_budget(plan: Plan, snapshot: Snapshot, budget_usd: Decimal | None) -> Plan:
    """The plan of a run that is resumed. Without a new budget, it keeps the one that it has."""
    if budget_usd is None:
        return plan
    plan = msgspec.structs.replace(plan, budget_usd=budget_usd)
    check_budget(snapshot.suite, plan, snapshot.unlisted or {})
    return plan


def to_the_end(run: Run, snapshot: Snapshot) -> Plan:
    """A run that was decided early gets the rest of its cases."""
    if not (run.plan.stopped_early and run.state == "decided"):
        return run.plan
    whole = snapshot.case_count
    return msgspec.structs.replace(run.plan, cases=whole, stopped_early=msgspec.UNSET)
