"""Teams' monthly budgets: who may start a run, and when a run under way must stop."""

import asyncio
from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from calibrant.shared.errors import OverBudget
from calibrant.shared.pipeline.batching import Batcher
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.run_setup import called, check_prices
from calibrant.shared.runs import Plan
from calibrant.shared.spend import (
    TEAM_OVER_BUDGET,
    UNKNOWN_COST,
    UNKNOWN_TEAM_COST,
    Allowance,
    Purchase,
)
from calibrant.shared.store import Store
from calibrant.shared.store.ledger import Charged
from calibrant.shared.store.work import Task
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import Target

_Standing = Literal["unlimited", "within", "spent"]


async def check_team_budget(
    store: Store, spec: Suite, plan: Plan, unlisted: Mapping[str, str]
) -> None:
    """Refuse a run that its team's budget cannot be kept with, or has nothing left for."""
    if not plan.team or all(_is_free(target) for _, target in called(spec, plan)):
        return
    if allowance := (await store.ledger.allowances([plan.team])).get(plan.team):
        remedy = "Give it a `price` (zero if it is free)."
        check_prices(spec, plan, unlisted, "the team's monthly budget", remedy)
        if allowance.is_spent:
            raise OverBudget(
                f"The team {plan.team} has spent {allowance.usd:,f} of its "
                f"{allowance.budget_usd:,f} USD for {store.ledger.month}. "
                "Ask the operator to raise `monthly_budget_usd`, or wait for the next month (UTC)."
            )


class Budgets:
    """How the teams stand, as one process last heard from its own charges and from the store.

    A run is stopped only when it is about to buy something, and only on the store's word.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._teams: dict[str, _Standing] = {}
        self._asking = asyncio.Lock()
        self._charges: Batcher[Job, Purchase] = Batcher(self._charge)

    async def look(self, teams: Collection[str]) -> None:
        """Learn what other processes have spent, and of budgets that have changed."""
        found = await self._store.ledger.allowances(teams) if teams else {}
        # A charge may have told of more since the store was asked.
        spent = {team for team, standing in self._teams.items() if standing == "spent"}
        self._teams = {t: "spent" if t in spent else _standing(found.get(t)) for t in teams}

    def hear(self, job: Job, charged: Charged) -> None:
        job.stopped = job.stopped or charged.stopped
        if charged.team_is_spent and job.plan.team:
            self._teams[job.plan.team] = "spent"

    async def if_cost_unknown(self, job: Job, target: Target) -> str | None:
        """Why the target must then stop: its team's budget or the run's own depends on the cost."""
        team = job.plan.team
        if team and not _is_free(target):
            standing = self._teams.get(team) or await self._ask(team)
            if standing != "unlimited":
                return UNKNOWN_TEAM_COST
        return None if job.plan.budget_usd is None else UNKNOWN_COST

    async def before_buying(self, job: Job, target: Target) -> None:
        """Stop the run if its team has nothing left."""
        team = job.plan.team
        if not team or self._teams.get(team, "spent") != "spent" or _is_free(target):
            return
        async with self._asking:
            if job.stopped or self._teams.get(team, "spent") != "spent":
                return
            self._teams[team] = standing = await self._ask(team)
            if standing == "spent":
                await self._store.runs.stop(job.run, TEAM_OVER_BUDGET)
                job.stopped = job.stopped or TEAM_OVER_BUDGET

    async def charge(self, job: Job, task: Task) -> None:
        """Commit the money spent on a row that is not done. Unknown costs alone can wait."""
        if any(purchase.usd for purchase in task.bought):
            await self.settle(job, [task])

    async def settle(self, job: Job, tasks: Iterable[Task]) -> None:
        """Commit all that was bought for the rows."""
        for flush in {self._charges.put(job, each) for task in tasks for each in task.to_charge()}:
            await flush

    async def _ask(self, team: str) -> _Standing:
        return _standing((await self._store.ledger.allowances([team])).get(team))

    async def _charge(self, job: Job, bought: list[Purchase]) -> None:
        self.hear(job, await self._store.ledger.charge(job.run, bought))


def _standing(allowance: Allowance | None) -> _Standing:
    if allowance is None:
        return "unlimited"
    return "spent" if allowance.is_spent else "within"


def _is_free(target: Target) -> bool:
    return target.price is not None and target.price.is_zero and not target.reports_cost
