"""One target's rows, added up."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import get_args

from msgspec import UNSET

from calibrant.shared.caching import cached_from
from calibrant.shared.calibration.status import DimensionStanding
from calibrant.shared.episodes import own_messages, took_a_step
from calibrant.shared.rows import (
    ANSWERED,
    NO_FAULTS,
    UNCOVERED,
    Answerer,
    Outcome,
    Row,
    Status,
    faults_of,
    few_fields,
    is_copy,
)
from calibrant.shared.scorecard.base_model import LISTED
from calibrant.shared.scorecard.columns import CaseIndex, Column, Count, SliceKey, overall_outcome
from calibrant.shared.scorecard.comparison import Change
from calibrant.shared.scorecard.costs import Bill, Timings
from calibrant.shared.scorecard.episodes import EpisodeTally, UserTally, steps_at_fault
from calibrant.shared.scorecard.error_messages import ErrorMessages
from calibrant.shared.scorecard.finishes import Finishes
from calibrant.shared.scorecard.identical import CommonAnswers
from calibrant.shared.scorecard.judged import DimensionTally
from calibrant.shared.scorecard.model import Cost, Failure, Rate, Slice, TargetCard
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.spend import BUDGET_STOPS

_MODELS_LISTED = 10

Counted = tuple[Count, dict[SliceKey, Count]]


class TargetTally:
    def __init__(self, name: str, snapshot: Snapshot, *, judged: bool) -> None:
        suite = snapshot.suite
        self.overall = Column()
        self.answers = CommonAnswers()
        self.failures: list[Failure] = []
        self.failures_omitted = 0
        self.unknown_fields: tuple[str, ...] = ()
        self.finishes = Finishes()
        self.earlier_stops: set[str] = set()
        """Budgets that cut short the run which made the recorded answers."""
        self._errors = ErrorMessages()
        self._target = suite.targets.get(name)
        self._unused = (snapshot.unused_answers or {}).get(name, 0)
        self._cached: Counter[Answerer] = Counter()
        self._guards = {check.label for check in suite.checks if check.guard}
        self.checks: defaultdict[str, Column] = defaultdict(Column)
        self.dimensions = _dimensions(snapshot) if judged else {}
        self._statuses: dict[Status, int] = dict.fromkeys(get_args(Status), 0)
        self._timings = Timings()
        self._models: set[str] = set()
        self._attempts = self._answered_after_crash = self._copies = 0
        self._faults = NO_FAULTS
        self._bill, self._judge_bill = Bill(), Bill()
        self._embedding_bill = Bill() if suite.embeddings else None
        self._episodes, self._user = EpisodeTally(), UserTally()

    def add(self, number: int, row: Row) -> None:
        copy = is_copy(row)
        self._add_call(row, copy=copy)
        self._episodes.add(row)
        self._user.add(row)
        for name, result in row.checks.items():
            self.checks[name].add_result(number, row.case, result, copy=copy)
        for dimension in self.dimensions.values():
            dimension.add(number, row)
        outcome = overall_outcome(row.checks)
        if row.checks:
            self.overall.add(number, row.case, outcome, copy=copy)
        if outcome != "pass":
            self._add_failure(row)
        if row.status in ANSWERED and not row.tool_calls:
            # Nonsense passes a guard too, so only another kind of check shows an answer is right.
            right = outcome == "pass" and not row.checks.keys() <= self._guards
            self._add_answer(number, row, right=right)

    def card(self, index: CaseIndex) -> TargetCard:
        overall = self.overall.count(index)
        checks = {name: column.count(index) for name, column in self.checks.items()}
        judged = {name: tally.column.count(index) for name, tally in self.dimensions.items()}
        slices = _slices(overall, checks, judged)
        rate, cost = overall[0].rate(self.overall.trials()), self._bill.cost()
        messages, other_errors = self._errors.commonest()
        return TargetCard(
            rows=sum(self._statuses.values()),
            models=tuple(sorted(self._models)),
            statuses=dict(self._statuses),
            overall=rate,
            checks={name: checks[name][0].rate(c.trials()) for name, c in self.checks.items()},
            dimensions={name: d.rate(judged[name][0]) for name, d in self.dimensions.items()},
            tags={name: part for (kind, name), part in slices.items() if kind == "tags"},
            locales={name: part for (kind, name), part in slices.items() if kind == "locales"},
            latency=self._timings.latency(),
            first_token_ms=self._timings.first_token(),
            attempts=self._attempts,
            faults=self._faults,
            answered_after_crash=self._answered_after_crash,
            cached=dict(self._cached),
            copies=self._copies,
            unused_answers=self._unused,
            error_messages=messages,
            error_rows_omitted=other_errors,
            cost=cost,
            cost_per_pass_usd=_cost_per_pass(cost, rate),
            price=self._target.price.basic() if self._target and self._target.price else None,
            judge_cost=self._judge_bill.cost() if self.dimensions else None,
            embedding_cost=self._embedding_bill.cost() if self._embedding_bill else None,
            episodes=self._episodes.card(),
            user=self._user.card(),
        )

    def flaky(self, target: str) -> Iterator[Change]:
        yield Change(target, "overall", "", "flaky", self.overall.flaky())
        for name, column in self.checks.items():
            yield Change(target, "check", name, "flaky", column.flaky())
        for name, tally in self.dimensions.items():
            yield Change(target, "dimension", name, "flaky", tally.column.flaky())

    def unknown_costs(self) -> dict[str, str]:
        """Why some calls have no cost, by what they were for."""
        bills = {"answers": self._bill} if self._target and self._target.price else {}
        bills |= {"judge": self._judge_bill, "simulated user": self._user.bill}
        bills |= {"embeddings": self._embedding_bill} if self._embedding_bill else {}
        return {what: bill.why_unpriced for what, bill in bills.items() if bill.why_unpriced}

    def _add_call(self, row: Row, *, copy: bool) -> None:
        answered = row.status not in UNCOVERED
        self._statuses[row.status] += 1
        self._attempts += row.attempts
        if (faults := faults_of(row)) is not NO_FAULTS:
            self._faults += NO_FAULTS if copy else faults
            # A row's own count starts again at a resume, and its faults do not.
            self._attempts += max(faults.total + answered - row.attempts, 0)
            self._answered_after_crash += answered and faults.crashes > 0
        # The steps of an episode that broke off were paid for all the same.
        self._bill.add(row, answered=answered or took_a_step(row), replayed=row.replayed)
        self._copies += copy
        if source := cached_from(row, self._target):
            self._cached[source] += 1
        timed_out = faults.timeouts > 0 or row.status == "timeout"
        self._timings.add(row.latency_ms, answered=answered, timed_out=timed_out)
        if answered and row.first_token_ms is not UNSET:
            self._timings.add_first_token(row.first_token_ms)
        if not answered and row.status != "cancelled":  # A warning says why those were stopped.
            self._errors.add(row)
        if row.status == "cancelled" and row.replayed and row.error:
            self.earlier_stops.update(why for why in BUDGET_STOPS if why in row.error)
        if row.error:
            self.finishes.add(row)
        if row.unknown_fields and row.unknown_fields != self.unknown_fields:
            self.unknown_fields = few_fields((*self.unknown_fields, *row.unknown_fields)) or ()
        if row.model and len(self._models) < _MODELS_LISTED:
            self._models.add(row.model)
        if by := row.judged_by:
            self._judge_bill.add(by, answered=by.member is not None)
        if self._embedding_bill and (paid := row.embedded):
            self._embedding_bill.add(paid, answered=not paid.error, replayed=paid.replayed)

    def _add_answer(self, number: int, row: Row, *, right: bool) -> None:
        """Many conversations end in the same words, and "Done" is no canned answer if it is so."""
        if row.messages is UNSET:
            earlier: tuple[str, ...] = ()
        else:
            earlier = tuple(m.text for m in own_messages(row) if m.role == "assistant")[:-1]
        if not (right and row.state is not UNSET):
            self.answers.add(number, row.output, earlier, right=right)

    def _add_failure(self, row: Row) -> None:
        if len(self.failures) >= LISTED:
            self.failures_omitted += 1
            return
        self.failures.append(
            Failure(
                case=row.case,
                target=row.target,
                repeat=row.repeat,
                status=row.status,
                failed=_reasons(row, "fail"),
                errors=_reasons(row, "error"),
                ended_by=row.ended_by or None,
                at_fault=steps_at_fault(row),
            )
        )


def _dimensions(snapshot: Snapshot) -> dict[str, DimensionTally]:
    if (judge := snapshot.suite.judge) is None:
        return {}
    known = snapshot.standing.dimensions if snapshot.standing else {}
    return {
        name: DimensionTally(name, judge.agreement.pass_mark, known.get(name, DimensionStanding()))
        for name in judge.dimensions
    }


def _reasons(row: Row, outcome: Outcome) -> dict[str, str]:
    return {name: result.reason for name, result in row.checks.items() if result.outcome == outcome}


def _slices(
    overall: Counted, checks: dict[str, Counted], dimensions: dict[str, Counted]
) -> dict[SliceKey, Slice]:
    def within(key: SliceKey, measures: dict[str, Counted]) -> dict[str, Rate]:
        return {name: parts[key].rate() for name, (_, parts) in measures.items() if key in parts}

    keys = {key for _, parts in (overall, *dimensions.values()) for key in parts}
    return {
        key: Slice(
            overall=overall[1].get(key, Count()).rate(),
            checks=within(key, checks),
            dimensions=within(key, dimensions),
        )
        for key in sorted(keys)
    }


def _cost_per_pass(cost: Cost, overall: Rate) -> Decimal | None:
    if cost.usd is None or cost.unpriced or not overall.passed:
        return None
    return cost.usd / overall.passed
