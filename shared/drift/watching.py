"""What a window, or a team's acceptance, does to a monitor's rates."""

from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from calibrant.shared.drift.measuring import Basis, Measured, Measurements
from calibrant.shared.drift.model import MonitoredRate, RatePoint
from calibrant.shared.errors import BadInput
from calibrant.shared.messages import MonitorDrifted, MonitorRecovered
from calibrant.shared.runs import Monitored
from calibrant.shared.stats.drift import Detector, alarm_line, observe, start
from calibrant.shared.stats.rates import wilson

Alarm = MonitorDrifted | MonitorRecovered


class Watched(msgspec.Struct, frozen=True, kw_only=True):
    basis: Basis
    detector: Detector
    min_drop: float | None
    latest: RatePoint
    settled: int = 0
    """The window of its last alarm, recovery or acceptance. Earlier ones have no say any more."""
    drifted_in: int | None = None
    afresh: str | None = None
    unmarked: bool = False
    """No window bears `afresh` yet."""
    removed: bool = False

    def shown(self, measure: str) -> MonitoredRate:
        detector = self.detector
        state = "drifted" if detector.alarmed else "learning" if detector.learning else "steady"
        return MonitoredRate(
            measure=measure,
            state="removed" if self.removed else state,
            advisory=self.latest.advisory,
            reference=detector.reference,
            stated=detector.stated,
            alarm_line=alarm_line(detector, self.min_drop),
            drifted_in=self.drifted_in,
            afresh=self.afresh,
            latest=self.latest,
        )


class Watch(msgspec.Struct, kw_only=True):
    """All that is known of one monitor's rates. Its methods change it, and give the events."""

    format_version: Literal[1] = 1
    monitor: str
    suite: str
    team: str | UnsetType = UNSET
    latest: int = 0
    rates: dict[str, Watched] = {}
    unknown: tuple[str, ...] = ()

    def count(self, run: str, window: Monitored, found: Measurements) -> "Counted":
        counted, newest = Counted({}, []), window.window > self.latest
        if newest:
            self.latest = window.window
            self.unknown = tuple(m for m in window.drift.rates if not found.still_has(m))
            for measure, rate in self.rates.items():
                if not rate.removed and not found.still_has(measure):
                    counted.events.extend(self._ended(measure, rate, "removed"))
                    self.rates[measure] = replace(_reset(rate), removed=True)
        sharing = len({*found.rates, *(m for m, rate in self.rates.items() if not rate.removed)})
        for measure, measured in found.rates.items():
            settings = window.drift.of(measure)
            basis = measured.basis | {"its stated reference": str(settings.reference)}
            point = _point(run, window, measured)
            fresh = Watched(
                basis=basis,
                detector=start(settings.reference),
                min_drop=settings.min_drop,
                latest=point,
            )
            rate = self.rates.get(measure, fresh)
            if rate.removed or rate.basis != basis:
                if not newest and (rate.removed or window.window <= rate.latest.window):
                    counted.points[measure] = point
                    continue
                counted.events.extend(self._ended(measure, rate, "changed"))
                rate = replace(fresh, afresh=_why(rate, basis), unmarked=True)
            rate = replace(rate, min_drop=settings.min_drop) if newest else rate
            self._observe(measure, rate, point, sharing, counted)
        return counted

    def accept(self, measure: str) -> list[Alarm]:
        """Its reference is learnt anew, from the windows that follow."""
        rate = self.rates[measure]
        if rate.detector.stated:
            raise BadInput(
                f"The operator has stated the reference of {measure}. "
                "To accept another level, they change it or take it out."
            )
        self.rates[measure] = replace(
            _reset(rate), settled=self.latest, afresh="its level was accepted", unmarked=True
        )
        return self._ended(measure, rate, "accepted")

    def _observe(
        self, measure: str, rate: Watched, point: RatePoint, sharing: int, counted: "Counted"
    ) -> None:
        was = now = rate.detector
        if point.window > rate.settled:
            failed = point.failed - point.set_aside
            now = observe(was, point.passed, failed, min_drop=rate.min_drop, rates=sharing)
            afresh = rate.afresh if rate.unmarked else None
            point = replace(point, reference=now.reference, alarm=now.alarmed, afresh=afresh)
            rate = replace(rate, detector=now, unmarked=False)
        if now.alarmed and not was.alarmed:
            rate = replace(rate, settled=point.window, drifted_in=point.window)
            counted.events.append(MonitorDrifted(**self._said(measure, rate, point)))
        elif was.alarmed and not now.alarmed:
            said = self._said(measure, rate, point)
            counted.events.append(MonitorRecovered(**said, cause="recovered"))
            rate = replace(rate, settled=point.window, drifted_in=None)
        counted.points[measure] = point
        is_latest = point.window >= rate.latest.window
        self.rates[measure] = replace(rate, latest=point) if is_latest else rate

    def _ended(self, measure: str, rate: Watched, cause: str) -> list[Alarm]:
        if not rate.detector.alarmed:
            return []
        return [MonitorRecovered(**self._said(measure, rate, rate.latest), cause=cause)]

    def _said(self, measure: str, rate: Watched, point: RatePoint) -> dict[str, Any]:
        return {
            "run": point.run,
            "monitor": self.monitor,
            "suite": self.suite,
            "measure": measure,
            "window": point.window,
            "drifted_in": rate.drifted_in,
            "rate": point.rate,
            "interval": point.interval,
            "scored": point.passed + point.failed,
            "unscored": point.unscored,
            "reference": rate.detector.reference,
            "calibration": point.calibration,
            "advisory": point.advisory,
            "team": self.team,
        }


class Counted(NamedTuple):
    points: dict[str, RatePoint]
    events: list[Alarm]


def _point(run: str, window: Monitored, measured: Measured) -> RatePoint:
    scored = measured.passed + measured.failed
    return RatePoint(
        window=window.window,
        run=run,
        closed_at=window.closed_at,
        passed=measured.passed,
        failed=measured.failed,
        unscored=measured.unscored,
        set_aside=measured.set_aside,
        rate=measured.passed / scored if scored else None,
        interval=wilson(measured.passed / scored, scored) if scored else None,
        calibration=measured.calibration,
    )


def _reset(rate: Watched) -> Watched:
    return replace(rate, detector=start(), drifted_in=None)


def _why(rate: Watched, basis: Basis) -> str:
    if rate.removed:
        return "it is back in the suite"
    changed = [what for what in basis if basis[what] != rate.basis.get(what)]
    return f"{' and '.join(changed or ['its check'])} changed"
