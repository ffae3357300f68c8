"""A run: what it was asked to do, and how far it has come."""

import datetime
import enum
from decimal import Decimal
from typing import Literal, Self

import msgspec
from msgspec import UNSET, UnsetType

from calibrant.shared.drift_settings import DriftSettings
from calibrant.shared.grants import Grant

State = Literal["running", "scored", "decided"]
Decision = Literal["pass", "blocked", "inconclusive"]
Purpose = Literal["eval", "regrade", "calibration", "audit"]
RowService = Literal["runner", "grader", "judge"]
"""The services that call models and run users' code."""

EVALUATIONS: tuple[Purpose, ...] = ("eval", "regrade")
"""Runs that are about their targets, and not about the judge or the checks."""


class Stage(enum.IntEnum):
    """What a row is waiting for."""

    ANSWER = 0
    GRADE = 1
    JUDGE = 2
    STORE = 3


LATE_SPANS = "spans came after their trace was taken for whole"
AFTER_LATE_SPANS = "Set `traces.quiet_s` above their delay, and start a new run."
USER_NAME = "user[model]"
"""The simulated user, among the things that a run may have stopped calling."""


def judge_name(position: int) -> str:
    """A member of the chain, as suite.yaml places it. No target's name has brackets."""
    return f"judge.chain[{position}]"


def embeddings_name(model: str) -> str:
    return f"embeddings[{model}]"


SIDES = ("A", "B")
"""The targets of a comparison by preference."""


class Sides(msgspec.Struct, frozen=True, kw_only=True):
    """What a comparison by preference is of."""

    dimension: str
    a: str
    b: str
    typed: tuple[str, ...] = ()
    """A and B as they were asked for, which `latest` no longer finds on a resume."""
    controls: int = 0
    """How many of its cases, from the first, test the judge and not the sides."""
    left_out: dict[str, int] = {}
    labelled: bool = False
    """Its pairs are people's preferences, on which the judge is measured."""


class Destination(msgspec.Struct, frozen=True, kw_only=True):
    """Where a run's answers are to be graded, and under which rules."""

    url: str
    lane: str | None = None
    baseline: str | None = None


class Monitored(msgspec.Struct, frozen=True, kw_only=True):
    """The window of production's traces that a run scores."""

    name: str
    """The monitor's, and that of the run's one target."""
    window: int
    """A monitor's windows are numbered from 1, without gaps."""
    opened_at: datetime.datetime
    closed_at: datetime.datetime
    left_out: dict[str, str] = {}
    """The checks and dimensions that a trace cannot be held to, and why."""
    unread: dict[str, int] = {}
    """How many more traces held no episode, by the reason."""
    why_unread: dict[str, str] = {}
    """What each of those reasons means."""
    drift: DriftSettings = DriftSettings()
    code: dict[str, str] = {}
    """A hash of each Python check's own code, by its function."""
    scored_in_part: int = 0
    """Earlier windows' traces that had further spans afterwards. 0 after a day without one."""
    masked: int = 0
    """Episodes in which one of the operator's masks has replaced text."""
    ignore_masks_in: tuple[str, ...] = ()
    """The parts of an episode that were graded as they stand, and do not count in `masked`."""


class Looks(msgspec.Struct, frozen=True):
    """How far a run that may stop early has come, in cases."""

    taken: int
    """So many were looked at last."""
    opened: int
    """Only so many may be asked for now."""

    @classmethod
    def after(cls, taken: int) -> Self:
        """One look ahead is opened too, so that calls go on while the slowest is waited for."""
        return cls(taken, _next_look(_next_look(taken)))


def _next_look(cases: int) -> int:
    return cases + max(16, cases // 4)


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """What a run does. `snapshot` and `baseline` are content hashes.

    It is fixed when the run is accepted, but for a resume's budget and for stopping early.

    Rows are numbered by case, then target, then repeat, so reading them in order keeps all the
    answers to one case together.
    """

    suite: str
    snapshot: str
    targets: tuple[str, ...]
    cases: int
    """How many of the snapshot's cases are run, from the first."""
    repeats: int = 1
    judge: bool = False
    lane: str | None = None
    subject: str | None = None
    baseline: str | None = None
    baseline_place: str | None = None
    """The run or the folder that has the baseline's answers."""
    budget_usd: Decimal | None = None
    cache: bool = False
    fresh: tuple[str, ...] = ()
    """The targets that the cache does not answer for, even so."""
    answers_of: str | None = None
    """For a regrade, the run that first got its answers."""
    purpose: Purpose = "eval"
    prefer: Sides | UnsetType = UNSET
    """Released clients know no further purpose, so such a run's is `calibration`."""
    monitor: Monitored | UnsetType = UNSET
    """Its purpose is `calibration` too."""
    looks: Looks | UnsetType = UNSET
    """Set while the run may stop early."""
    stopped_early: bool | UnsetType = UNSET
    """`cases` has been cut to those that were asked."""
    sealed: bool | UnsetType = UNSET
    """Its answers are held-out labels, so the judge's scores stay out of its rows."""
    team: str | UnsetType = UNSET
    """Who pays for it, and whose cache and variables it has."""
    filed_as: str | UnsetType = UNSET
    """The suite's full name, if it is in the team's own namespace."""
    variables: tuple[str, ...] | UnsetType = UNSET
    """Those granted to its team. Unset if all that the suite runs or calls is the operator's."""
    own_workers: tuple[RowService, ...] | UnsetType = UNSET
    """The services of which only processes started for its team may take its rows."""
    shared_targets: tuple[str, ...] | UnsetType = UNSET
    """Its targets that are the operator's, whose limits hold over all teams and suites."""
    for_server: Destination | UnsetType = UNSET
    """It only makes answers, so its own verdict has no gate."""

    @property
    def full_name(self) -> str:
        return self.filed_as or self.suite

    @property
    def grant(self) -> Grant:
        return None if self.variables is UNSET else self.variables

    @property
    def compares(self) -> bool:
        return bool(self.prefer and not self.prefer.labelled)

    @property
    def made_for(self) -> str:
        if self.monitor:
            return "monitoring"
        return "preference" if self.compares else self.purpose

    @property
    def evaluates(self) -> bool:
        return self.purpose in EVALUATIONS and not self.monitor

    @property
    def has_own_answers(self) -> bool:
        """They are what a target or production said, so they have rates and can be labelled."""
        return self.evaluates or bool(self.monitor)

    @property
    def rows_per_target(self) -> int:
        return self.cases * self.repeats

    @property
    def rows_per_case(self) -> int:
        return len(self.targets) * self.repeats

    @property
    def rows(self) -> int:
        return self.rows_per_target * len(self.targets)

    @property
    def open_rows_per_target(self) -> int:
        """How many may be asked for now."""
        return min(self.looks.opened if self.looks else self.cases, self.cases) * self.repeats

    def at_next_look(self) -> Self | None:
        """As it would be if it stopped there. None once all its cases are to be asked."""
        if not self.looks or self.looks.opened >= self.cases:
            return None
        return self._stopped_at(_next_look(self.looks.taken))

    def _stopped_at(self, cases: int) -> Self:
        return msgspec.structs.replace(self, cases=cases, looks=UNSET, stopped_early=True)

    def after_look(self, *, decided: bool) -> Self:
        """It stops only once the rows that were under way have had their say too."""
        assert self.looks
        taken, opened = _next_look(self.looks.taken), self.looks.opened
        if decided and taken == opened:
            return self._stopped_at(taken)
        looks = Looks(taken, opened) if decided else Looks.after(taken)
        return msgspec.structs.replace(self, looks=looks)

    def reserved_for(self, service: str) -> str | None:
        """The team whose own processes of that service do the run. None if shared ones do."""
        return self.team if self.team and service in (self.own_workers or ()) else None

    def number(self, target: int, nth: int) -> int:
        """The number in the run of a target's nth row."""
        case, repeat = divmod(nth, self.repeats)
        return (case * len(self.targets) + target) * self.repeats + repeat

    def locate(self, number: int) -> tuple[int, int, int]:
        """The positions of a row's case and target, and its repeat."""
        rest, repeat = divmod(number, self.repeats)
        case, target = divmod(rest, len(self.targets))
        return case, target, repeat


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """Each resume of a decided run starts a new revision, with a verdict of its own."""

    id: str
    plan: Plan
    created_at: datetime.datetime
    revision: int = 1
    state: State = "running"
    served: bool = False
    """The services are doing it, and not one `calibrant run` process."""
    done: int = 0
    """Rows stored so far, of `plan.rows`."""
    stopped: str | None = None
    """Why no new calls are made: it was cancelled, or its budget is spent."""
    stopped_targets: dict[str, str] = {}
    """Why a target or a judge model is called no more: a bad key, an exhausted quota."""
    caller: str | None = None
    request_id: str | None = None
    outcome: Decision | None = None


class NamedBaseline(msgspec.Struct, frozen=True, kw_only=True):
    """A run that one of a suite's baseline names stands for, or once did."""

    suite: str
    name: str
    run: str
    set_at: datetime.datetime
    set_by: str | None = None
    """The caller, if it was set through the API."""
    current: bool = True


class RunStatus(msgspec.Struct, frozen=True, kw_only=True):
    """A run as `calibrant runs --json` and the API show it."""

    run: str
    revision: int
    state: State
    verdict: Decision | None
    rows: int
    done: int
    suite: str
    targets: tuple[str, ...]
    lane: str | None
    subject: str | None
    purpose: Purpose
    created_at: datetime.datetime
    caller: str | None
    request_id: str | None
    stopped: str | None
    stopped_targets: dict[str, str]
    prefer: str | UnsetType = UNSET
    """The dimension, if the run is a `compare --prefer`. Its `purpose` is then `calibration`."""
    team: str | UnsetType = UNSET
    """The team that it was accepted for."""
    monitor: str | UnsetType = UNSET
    """The monitor whose window it scores. Its `purpose` is then `calibration`."""
    stopped_early: bool | UnsetType = UNSET
    """It ended once its verdict was known. `rows` counts only those that were asked."""

    @classmethod
    def of(cls, run: Run) -> Self:
        plan = run.plan
        return cls(
            run=run.id,
            revision=run.revision,
            state=run.state,
            verdict=run.outcome,
            rows=plan.rows,
            done=run.done,
            suite=plan.suite,
            targets=plan.targets,
            lane=plan.lane,
            subject=plan.subject,
            purpose=plan.purpose,
            created_at=run.created_at,
            caller=run.caller,
            request_id=run.request_id,
            stopped=run.stopped,
            stopped_targets=run.stopped_targets,
            prefer=plan.prefer.dimension if plan.prefer and plan.compares else UNSET,
            team=plan.team,
            monitor=plan.monitor.name if plan.monitor else UNSET,
            stopped_early=plan.stopped_early,
        )
