"""A run: what it was asked to do, and how far it has come."""

import datetime
from decimal import Decimal
from typing import Literal

import msgspec

State = Literal["running", "scored", "decided"]
Purpose = Literal["eval", "regrade", "calibration", "audit"]


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """What a run does, fixed when it is accepted. `snapshot` and `baseline` are content hashes.

    Rows are numbered by case, then target, then repeat, so reading them in order keeps all the
    answers to one case together.
    """

    suite: str
    snapshot: str
    targets: tuple[str, ...]
    cases: int
    """How many of the suite's cases are run, from the first."""
    repeats: int = 1
    judge: bool = False
    lane: str | None = None
    subject: str | None = None
    baseline: str | None = None
    budget_usd: Decimal | None = None
    cache: bool = False
    purpose: Purpose = "eval"

    @property
    def rows_per_target(self) -> int:
        return self.cases * self.repeats

    @property
    def rows(self) -> int:
        return self.rows_per_target * len(self.targets)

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
    done: int = 0
    """Rows stored so far, of `plan.rows`."""
    stopped: str | None = None
    """Why no new calls are made: it was cancelled, or its budget is spent."""
    stopped_targets: dict[str, str] = {}
    """Why a target is called no more: a bad key, an exhausted quota."""
    caller: str | None = None
    request_id: str | None = None
    outcome: Literal["pass", "blocked", "inconclusive"] | None = None
