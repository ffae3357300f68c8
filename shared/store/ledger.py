"""What was spent, by month, team, suite and model. It outlives the runs that spent it.

Each writer adds to rows of its own, so no replica waits for another here. A row has the serial
number of the last charge added to it, by which a write that is repeated adds nothing.
"""

import itertools
import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, select, text

from calibrant.shared.errors import BadInput
from calibrant.shared.files.problems import excerpt
from calibrant.shared.ownership import TeamView, UnclaimedView, View
from calibrant.shared.runs import Run
from calibrant.shared.spend import (
    Allowance,
    Purchase,
    Spend,
    SpendLine,
    TeamSpend,
    month_of,
    plain,
)
from calibrant.shared.store.database import Database
from calibrant.shared.store.run_budgets import MOST_UNITS, spend, units_of
from calibrant.shared.store.sql import execute_many, upsert, without_nul
from calibrant.shared.store.tables import budgets, ledger
from calibrant.shared.store.visibility import seen

NO_TEAM = ""
_MONTH = re.compile(r"[0-9]{4}-(0[1-9]|1[0-2])")
_MILLION = 10**6

_ADD = text(f"""
    INSERT INTO ledger (month, team, suite, model, role, writer, serial, calls, unpriced, units)
    VALUES (:month, :team, :suite, :model, :role, :writer, :serial, :calls, :unpriced, :units)
    ON CONFLICT (month, team, suite, model, role, writer) DO UPDATE SET
        serial = excluded.serial,
        calls = ledger.calls + excluded.calls,
        unpriced = ledger.unpriced + excluded.unpriced,
        units = CASE WHEN ledger.units + excluded.units > {MOST_UNITS} THEN {MOST_UNITS}
            ELSE ledger.units + excluded.units END
    WHERE ledger.serial < excluded.serial
""")
# In two parts, since SQLite's sum must fit in 64 bits.
_SUMS = (
    func.coalesce(func.sum(ledger.c.units // _MILLION), 0).label("millions"),
    func.coalesce(func.sum(ledger.c.units % _MILLION), 0).label("rest"),
)
_THIS_MONTH = (ledger.c.month == bindparam("month")) & (ledger.c.team == budgets.c.team)
_ALLOWANCES = (
    select(budgets, *_SUMS)
    .outerjoin(ledger, _THIS_MONTH)
    .where(budgets.c.usd.is_not(None), budgets.c.team.in_(bindparam("teams", expanding=True)))
    .group_by(*budgets.c)
)
_LINE = ledger.c.team, ledger.c.suite, ledger.c.model, ledger.c.role
_LINES = (
    select(*_LINE, *_SUMS)
    .add_columns(func.sum(ledger.c.calls).label("calls"))
    .add_columns(func.sum(ledger.c.unpriced).label("unpriced"))
    .where(ledger.c.month == bindparam("month"))
    .group_by(*_LINE)
)


class Charged(NamedTuple):
    stopped: str | None = None
    """Why the run is stopped, if it is."""
    team_is_spent: bool = False


class _Writer(NamedTuple):
    """It makes one charge at a time."""

    name: str
    serials: Iterator[int]


class Ledger:
    def __init__(self, database: Database, view: View) -> None:
        self._database, self._view = database, view
        self._idle: defaultdict[str, list[_Writer]] = defaultdict(list)

    async def charge(
        self,
        run: Run,
        bought: Sequence[Purchase],
        along: Callable[[Connection], object] = lambda _: None,
    ) -> Charged:
        """Add to the ledger and the run's total once, in one transaction with `along`."""
        if not bought:
            await self._database.write(along)
            return Charged()
        idle, month = self._idle[run.plan.full_name], self.month
        writer = idle.pop() if idle else _Writer(secrets.token_hex(8), itertools.count(1))
        team, suite = run.plan.team or NO_TEAM, without_nul(run.plan.full_name)
        same: dict[str, Any] = {"month": month, "team": team, "suite": suite, "writer": writer.name}
        same_charge = {**same, "serial": next(writer.serials)}
        records = [{**same_charge, **amounts} for amounts in _amounts(bought)]
        units = min(sum(record["units"] for record in records), MOST_UNITS)

        def query(db: Connection) -> str | None:
            along(db)
            if not units:
                execute_many(db, _ADD, records)
                return None
            is_new = execute_many(db, _ADD, records[:1]) > 0
            if is_new and records[1:]:
                execute_many(db, _ADD, records[1:])
            return spend(db, run, units if is_new else 0)

        stopped = await self._database.write(query)
        idle.append(writer)  # Not after a failure, when its charge may yet be committed.
        # After the commit, so that of two charges made at once at least one sees the other.
        allowance = (await self.allowances([team])).get(team) if team and units else None
        return Charged(stopped, bool(allowance and allowance.is_spent))

    @property
    def month(self) -> str:
        return month_of(self._database.clock())

    async def set_budgets(self, teams: Mapping[str, Decimal | None]) -> None:
        """These are now all the teams there are."""
        records = [{"team": t, "usd": None if v is None else str(v)} for t, v in teams.items()]

        def query(db: Connection) -> None:
            db.execute(delete(budgets).where(budgets.c.team.not_in(teams)))
            for record in sorted(records, key=str):
                statement = upsert(db, budgets).values(record)
                db.execute(statement.on_conflict_do_update(index_elements=["team"], set_=record))

        await self._database.write(query)

    async def allowances(self, teams: Collection[str]) -> dict[str, Allowance]:
        """Of those of the teams that have a budget."""
        given = {"month": self.month, "teams": list(teams)}
        found = await self._database.read(lambda db: db.execute(_ALLOWANCES, given).all())
        return {sums.team: Allowance(Decimal(sums.usd), _usd(sums)) for sums in found}

    async def report(self, month: str | None = None) -> Spend:
        """Spend is its payer's, whoever has the suite today."""
        month = month or self.month
        if not _MONTH.fullmatch(month):
            raise BadInput(f"A month is written as {self.month}, not {excerpt(month)}.")
        if self._database.predates("0004"):
            raise BadInput("This store is older than the ledger, and is read without an upgrade.")
        lines = await self.lines(month)
        known = {team: usd for team, usd in (await self.budgets()).items() if self._sees(team)}
        current = known if month == self.month else {}
        teams = {
            team: TeamSpend.of(lines.get(team, ()), current.get(team))
            for team in sorted({*known, *lines} - {NO_TEAM})
        }
        no_team = TeamSpend.of(lines[NO_TEAM]) if NO_TEAM in lines else None
        return Spend(month=month, teams=teams, no_team=no_team)

    async def budgets(self) -> dict[str, Decimal | None]:
        found = await self._database.read(lambda db: db.execute(select(budgets)).all())
        return {team: None if usd is None else Decimal(usd) for team, usd in found}

    async def lines(self, month: str, *, full_names: bool = False) -> dict[str, list[SpendLine]]:
        """By team."""
        query, by_team = _LINES, defaultdict(list)
        if isinstance(self._view, TeamView):
            query = query.where(ledger.c.team == self._view.team)
        elif isinstance(self._view, UnclaimedView):
            query = query.where(ledger.c.team == NO_TEAM, seen(self._view, ledger.c.suite))
        for sums in await self._database.read(lambda db: db.execute(query, {"month": month}).all()):
            line = SpendLine(
                suite=sums.suite if full_names else sums.suite.removeprefix(f"{sums.team}/"),
                model=sums.model,
                role=sums.role,
                usd=_usd(sums),
                calls=int(sums.calls),
                unpriced_calls=int(sums.unpriced),
            )
            by_team[sums.team].append(line)
        return dict(by_team)

    async def totals(self) -> dict[str, Decimal]:
        """What each team has ever spent."""
        query = select(ledger.c.team, *_SUMS).group_by(ledger.c.team)
        found = await self._database.read(lambda db: db.execute(query).all())
        return {sums.team: _usd(sums) for sums in found}

    def _sees(self, team: str) -> bool:
        if isinstance(self._view, TeamView):
            return team == self._view.team
        return not isinstance(self._view, UnclaimedView)


def _amounts(bought: Sequence[Purchase]) -> Iterator[dict[str, Any]]:
    """One for each model and role."""
    costs: defaultdict[tuple[str, str], list[Decimal | None]] = defaultdict(list)
    for purchase in bought:
        costs[purchase.role, purchase.model].append(purchase.usd)
    for (role, model), each in costs.items():
        known = [usd for usd in each if usd is not None]
        yield {
            "role": role,
            "model": without_nul(model),
            "calls": len(each),
            "unpriced": len(each) - len(known),
            "units": units_of(sum(known, Decimal(0))),
        }


def _usd(sums: Any) -> Decimal:
    return plain(Decimal(int(sums.millions) * _MILLION + int(sums.rest)).scaleb(-12))
