"""What calls cost: one purchase, and a month of the ledger as people read it."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple, Self

import msgspec

OVER_BUDGET = "The run's budget is spent."
TEAM_OVER_BUDGET = "The team's monthly budget is spent."
UNKNOWN_COST = "an answer's cost is unknown, so the budget cannot be kept"
UNKNOWN_TEAM_COST = "an answer's cost is unknown, so the team's monthly budget cannot be kept"
BUDGET_STOPS = (OVER_BUDGET, TEAM_OVER_BUDGET, UNKNOWN_COST, UNKNOWN_TEAM_COST)


class Purchase(msgspec.Struct, frozen=True):
    """One attempt that was billed, or may have been. `usd` is None if its cost is unknown."""

    role: str
    model: str
    usd: Decimal | None


class Allowance(NamedTuple):
    """A team's budget, and what it has spent this month."""

    budget_usd: Decimal
    usd: Decimal

    @property
    def is_spent(self) -> bool:
        return self.usd >= self.budget_usd


class Amount(msgspec.Struct, frozen=True, kw_only=True):
    """`usd` leaves out the `unpriced_calls`, which are those of the `calls` of unknown cost."""

    usd: Decimal
    calls: int
    unpriced_calls: int


class SpendLine(Amount, frozen=True, kw_only=True):
    """`role` is `target`, `judge`, `user`, `embeddings` or `unknown`, and an open set."""

    suite: str
    model: str
    role: str


class TeamSpend(Amount, frozen=True, kw_only=True):
    """`suites`, `models` and `lines` each add up to the whole, and have the dearest first."""

    budget_usd: Decimal | None
    """Only of the month under way."""
    suites: dict[str, Amount]
    models: dict[str, Amount]
    lines: list[SpendLine]

    @classmethod
    def of(cls, lines: Iterable[SpendLine], budget_usd: Decimal | None = None) -> Self:
        lines = sorted(lines, key=lambda line: (-line.usd, line.suite, line.model, line.role))
        return cls(
            **msgspec.structs.asdict(_total(lines)),
            budget_usd=budget_usd,
            suites=_by(lines, lambda line: line.suite),
            models=_by(lines, lambda line: line.model),
            lines=lines,
        )


class Spend(msgspec.Struct, frozen=True, kw_only=True):
    """One UTC month. `no_team` is what runs of no team spent, if they did."""

    month: str
    teams: dict[str, TeamSpend]
    no_team: TeamSpend | None = None

    @property
    def payers(self) -> Mapping[str, TeamSpend]:
        return self.teams | ({"(no team)": self.no_team} if self.no_team else {})


def month_of(timestamp: float) -> str:
    return time.strftime("%Y-%m", time.gmtime(timestamp))


def plain(usd: Decimal) -> Decimal:
    """Normalising drops trailing zeros, and adding zero turns 1E+1 back into 10."""
    return usd.normalize() + 0


def _total(lines: Sequence[SpendLine]) -> Amount:
    return Amount(
        usd=plain(sum((line.usd for line in lines), Decimal(0))),
        calls=sum(line.calls for line in lines),
        unpriced_calls=sum(line.unpriced_calls for line in lines),
    )


def _by(lines: Sequence[SpendLine], key: Callable[[SpendLine], str]) -> dict[str, Amount]:
    groups = defaultdict(list)
    for line in lines:
        groups[key(line)].append(line)
    totals = ((name, _total(group)) for name, group in groups.items())
    return dict(sorted(totals, key=lambda item: -item[1].usd))
