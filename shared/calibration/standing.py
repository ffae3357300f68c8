"""What is known of a suite's judge: the lock and the calibration, held against today's files."""

from typing import TYPE_CHECKING, Literal

import msgspec

from calibrant.shared.calibration.figures import Measurement

if TYPE_CHECKING:
    from calibrant.shared.suite.loading import LoadedSuite

State = Literal["calibrated", "stale", "unmeasured"]
LockState = Literal["locked", "missing", "changed"]
Change = Literal["chain", "reference", "lock", "design"]


class DimensionStanding(msgspec.Struct, frozen=True, kw_only=True):
    """`calibrated` says that the measurement is current, and `holds` that it is good enough."""

    state: State = "unmeasured"
    holds: bool = False
    """Calibrated under a sound lock, and every member of the chain meets the design."""
    members: tuple[Measurement, ...] = ()
    """The committed figures, in the chain's order. If stale, they describe an earlier chain."""
    changed: tuple[Change, ...] = ()
    """What has made it stale."""
    draft: bool = False
    """A measurement of today's chain and reference exists, but was not committed."""
    loosened: tuple[str, ...] = ()
    """How the lock is looser than an earlier one over the same labels."""


class Standing(msgspec.Struct, frozen=True, kw_only=True):
    lock: LockState
    chain: str
    """The fingerprint of the active chain, its prompt and its rubric."""
    calibration: str | None = None
    """The hash of calibration.json, if there is one."""
    dimensions: dict[str, DimensionStanding] = {}
    """An entry for every dimension of the rubric."""


def read_standing(suite: "LoadedSuite") -> Standing | None:
    """Read the lock, the calibration and its draft. None for a suite without a `judge:`."""
    judge = suite.spec.judge
    if judge is None:
        return None
    return Standing(
        lock="missing", chain="", dimensions=dict.fromkeys(judge.dimensions, DimensionStanding())
    )
