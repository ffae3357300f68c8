"""A CUSUM that watches a pass rate, window by window, for a drop below its reference.

Each window's evidence is the logarithm of an e-value for "the rate is at least the floor". So
while that is true, a sum needs `exp(threshold)` windows on average to reach the threshold, however
large or uneven the windows are. The floor is a lower confidence sequence for the reference.

Where the true rate itself varies from window to window, that is not true of every window. A
window's rows are then divided by the dispersion of the earlier ones, as in a quasi-likelihood.
Fewer rows are an e-value too, so steady traffic keeps its bound.
"""

import math
from functools import lru_cache

import msgspec
from msgspec.structs import replace

RUN_LENGTH = 1000
"""The least mean number of windows to a false alarm, on any of a monitor's rates."""
LEARNT_FROM = 2000
"""Rows. After that the reference stands, so that a slow decline is not learnt away."""
HEAVIEST_WINDOW = 200
"""Rows. More say no more about the next hour, whose mix of traffic is another."""

_FLOOR_ERRORS = {0.25: 0.04, 1.0: 0.005, 4.0: 0.005}
"""5% in all, by tilt in log odds. The tilts suit many rows, few rows, and a rate near 1."""
_GENTLE_SHARE = 0.9
"""Of a rate's false alarms. A large drop is soon seen even at a higher threshold."""
_MOST_OF_A_WINDOW = 0.55
"""Of the threshold, so that one odd hour raises no alarm unless its drop is large."""
_STEEP_TILT = 1.5
_STEEPEST_TILT = 30.0
_LARGEST_RISE = 9
"""Times the dispersion so far. One leap, as after a repair, must not numb the detector."""
_FADING = 0.99
"""Of earlier rises with each new one, so that the dispersion is that of some 200 windows."""


class Scatter(msgspec.Struct, frozen=True, kw_only=True):
    """How far a rate moves between windows. Only rises count, so that no drop hides itself."""

    last_share: float = 0
    last_rows: float = 0
    rises: float = 0
    squares: float = 0
    """Of the rises, each in the standard errors that chance alone would give it."""

    @property
    def dispersion(self) -> float:
        """The variance over that of chance, less a standard error for what few rises can tell."""
        return max(self.squares / (self.rises + math.sqrt(2 * self.rises)), 1) if self.rises else 1

    def after(self, share: float, rows: float) -> "Scatter":
        now = replace(self, last_share=share, last_rows=rows)
        if not self.last_rows or share <= self.last_share:
            return now
        pooled = (self.last_share * self.last_rows + share * rows) / (self.last_rows + rows)
        variance = pooled * (1 - pooled) * (1 / self.last_rows + 1 / rows)
        if not variance:  # A rise that is lost in rounding.
            return now
        square = min((share - self.last_share) ** 2 / variance, _LARGEST_RISE * self.dispersion)
        return replace(now, rises=_FADING * self.rises + 1, squares=_FADING * self.squares + square)


class Detector(msgspec.Struct, frozen=True, kw_only=True):
    reference: float | None = None
    floor: float = 0
    """The least that the reference may truly be."""
    stated: bool = False
    rows: float = 0
    passed: float = 0
    """Of the `rows` that the reference is learnt from."""
    gentle: float = 0
    steep: float = 0
    """The evidence of a small drop, and of a large one."""
    alarmed: bool = False
    recovery: float = 0
    scatter: Scatter = Scatter()

    @property
    def learning(self) -> bool:
        return not self.stated and self.rows < LEARNT_FROM


def start(reference: float | None = None) -> Detector:
    """With none, it is learnt."""
    return Detector(reference=reference, floor=reference or 0, stated=reference is not None)


def observe(
    was: Detector, passed: int, failed: float, *, min_drop: float | None = None, rates: int = 1
) -> Detector:
    """After one more window. The monitor's false alarms are shared among its `rates`."""
    if not (scored := passed + failed):
        return was
    rows = min(scored, HEAVIEST_WINDOW)
    share = passed / scored
    floor, line = _levels(was, min_drop)
    weight = rows / was.scatter.dispersion
    if was.alarmed:
        return _recover(was, line, share, weight)
    now = replace(was, scatter=was.scatter.after(share, rows))
    if line > 0:
        threshold = math.log(rates * RUN_LENGTH)
        small = weight * _evidence(floor, _tilt(floor, line), share)
        gentle = max(was.gentle + min(small, _MOST_OF_A_WINDOW * threshold), 0)
        steep = max(was.steep + weight * _evidence(floor, _steep_tilt(floor, line), share), 0)
        weighed = max(gentle + math.log(_GENTLE_SHARE), steep + math.log(1 - _GENTLE_SHARE))
        if weighed >= threshold:
            # The climb out of an alarm is no part of the usual scatter.
            scatter = replace(was.scatter, last_rows=0)
            return replace(was, alarmed=True, gentle=0, steep=0, scatter=scatter)
        now = replace(now, gentle=gentle, steep=steep)
    return _learn(now, share, rows) if now.learning else now


def alarm_line(detector: Detector, min_drop: float | None = None) -> float | None:
    """Only a window below it adds to the evidence. None while no drop could be told."""
    line = _levels(detector, min_drop)[1]
    return line if line > 0 else None


def _levels(detector: Detector, min_drop: float | None) -> tuple[float, float]:
    """The rate that the bound holds for, and the alarm line."""
    reference = detector.reference or 0
    # Near 1, five points would be many times the usual failures.
    drop = min_drop or min(max(1 - reference, 0.01), 0.05)
    floor = min(detector.floor, reference - drop / 2)
    return floor, min(reference - drop, floor - drop / 4)


def _evidence(floor: float, tilt: float, share: float) -> float:
    """A row's mean log likelihood ratio, of log odds that are lower by `tilt` to the floor's."""
    return -tilt * share - math.log1p(floor * math.expm1(-tilt))


@lru_cache(256)  # Once a reference stands, every window asks for the same two.
def _tilt(floor: float, line: float) -> float:
    """The one at which a window on the line is no evidence either way."""
    low, high = 0.0, _STEEPEST_TILT
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if _evidence(floor, middle, line) > 0 else (low, middle)
    return high


def _steep_tilt(floor: float, line: float) -> float:
    """For a drop that is five times as deep as the line, or else to half of it."""
    return max(_tilt(floor, max(floor - 5 * (floor - line), line / 2)), _STEEP_TILT)


def _learn(was: Detector, share: float, rows: float) -> Detector:
    """The floor only rises, so a decline that has already begun does not lower it."""
    passed, total = was.passed + share * rows, was.rows + rows
    now = replace(was, passed=passed, rows=total)
    floor = max(
        math.expm1((tilt * passed + math.log(error)) / total) / math.expm1(tilt)
        for tilt, error in _FLOOR_ERRORS.items()
    )
    if floor > was.floor or not was.floor:
        return replace(now, reference=passed / total, floor=max(floor, 0))
    return now


def _recover(was: Detector, line: float, share: float, rows: float) -> Detector:
    """The same test upwards, against "the rate is at most the line", so an alarm does not flap."""
    if line > 0:
        well = min(was.reference or 0, 1 - (1 - line) / 4)
        each = share * math.log(well / line) + (1 - share) * math.log((1 - well) / (1 - line))
        if (recovery := max(was.recovery + rows * each, 0)) < math.log(RUN_LENGTH):
            return replace(was, recovery=recovery)
    return replace(was, alarmed=False, recovery=0)
