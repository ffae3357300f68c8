"""A monitor's rates, as the API and the pages give them. Rates run from 0 to 1."""

import datetime

import msgspec

from calibrant.shared.scorecard.model import Trust
from calibrant.shared.stats.rates import Interval

ANSWERED = "answered"


class RatePoint(msgspec.Struct, frozen=True, kw_only=True):
    """One rate in one window. Its run may have been pruned since."""

    window: int
    run: str
    closed_at: datetime.datetime
    passed: int
    failed: int
    unscored: int
    """Rows outside the rate."""
    set_aside: float = 0
    """Of `failed`, for the alarm: as large a share of the empty answers as went unscored of the
    others. They fail without being graded, so a judge that is down would look like a drop.
    Likewise as large a share of all failures as masks withheld of the passes."""
    rate: float | None
    interval: Interval | None
    """At 95%."""
    calibration: Trust | None = None
    """Of the judge, for a judged rate."""
    reference: float | None = None
    alarm: bool = False
    afresh: str | None = None
    """Why the rate started afresh with this window."""

    @property
    def advisory(self) -> bool:
        return self.calibration not in (None, "calibrated")


class MonitoredRate(msgspec.Struct, frozen=True, kw_only=True):
    measure: str
    """`answered`, `check:NAME` or `judge:NAME`."""
    state: str
    """`learning`, `steady`, `drifted`, or `removed` from the suite. An open set."""
    advisory: bool
    """It is judged, and the judge is not calibrated."""
    reference: float | None
    stated: bool
    """The operator gave the reference."""
    alarm_line: float | None
    """Only a window below it counts towards an alarm. Unknown while no drop could be told."""
    drifted_in: int | None
    """The window that raised the alarm which is now on."""
    afresh: str | None
    """Why it last started afresh."""
    latest: RatePoint
    windows: tuple[RatePoint, ...] = ()
    """Oldest first."""


class MonitorRates(msgspec.Struct, frozen=True, kw_only=True):
    monitor: str
    suite: str
    latest_window: int
    rates: tuple[MonitoredRate, ...]
    unknown: tuple[str, ...] = ()
    """Rates that the operator's `drift:` names, and the monitor does not have."""
    next: int | None = None
    """If there are older windows, pass it as `before`."""
