"""The operator's `monitors:`."""

from typing import Annotated, Literal

import msgspec

from calibrant.shared.drift_settings import DriftSettings
from calibrant.shared.messages import Label
from calibrant.shared.operator.teams import Teams
from calibrant.shared.suite.section import Positive, Section
from calibrant.shared.times import DAY_S


class Window(Section, frozen=True, kw_only=True):
    """It closes when it has so many traces, or so long after its first."""

    traces: Positive = 200
    minutes: Annotated[float, msgspec.Meta(gt=0)] = 60


class Monitor(Section, frozen=True, kw_only=True):
    """Scores a sample of production's traces with a suite's checks and judge."""

    suite: Label
    team: str | None = None
    """Needed for a suite that the team has pushed, or that several teams list."""
    match: dict[str, str | tuple[str, ...]] = {}
    """Attributes that a span's resource must have, each with its value or any of several."""
    entry_service: str | None = None
    """The `service.name` where an episode begins, if its caller's spans go elsewhere."""
    sample: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1
    quiet_s: Annotated[float, msgspec.Meta(ge=0.05, le=3600)] = 10
    """A trace whose root has ended is read once it has had no new span for so long."""
    root_wait_s: Annotated[float, msgspec.Meta(gt=0, le=DAY_S)] = 600
    """How long after its last span a trace waits for its root, or for another missing span."""
    keep_days: Annotated[float, msgspec.Meta(gt=0, le=36_500)] = 30
    """How long anything with production's text is kept."""
    window: Window = Window()
    python_checks: tuple[str, ...] = ()
    """The suite's Python and plug-in checks that need no ground truth. Others are left out."""
    ignore_masks_in: tuple[Literal["input", "tool_arguments", "tool_results", "contexts"], ...] = ()
    """The parts of an episode in which what the masks hide has no bearing on any grade."""
    drift: DriftSettings = DriftSettings()

    @property
    def entry(self) -> str | None:
        """`entry_service`, or else the one service that it takes."""
        named = self.match.get("service.name", ())
        services = (named,) if isinstance(named, str) else named
        return self.entry_service or (services[0] if len(services) == 1 else None)

    def full_name(self, teams: Teams) -> str:
        """Of its suite."""
        return teams.full_name(self.suite, self.team)
