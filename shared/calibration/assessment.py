"""What `calibrate` and `agreement` report."""

from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from calibrant.shared.calibration.figures import Measurement, Spread
from calibrant.shared.calibration.lock import Lock
from calibrant.shared.calibration.measure import Item, disagreements, measure
from calibrant.shared.calibration.prompts import prompts_measured
from calibrant.shared.calibration.record import Entry
from calibrant.shared.calibration.references import Reference
from calibrant.shared.calibration.representation import Representation
from calibrant.shared.calibration.samples import UNWEIGHTED, describe_sample
from calibrant.shared.calibration.shortfalls import Shortfall, shortfalls
from calibrant.shared.suite.judge import Design

_LISTED = 10


class Assessed(Measurement, frozen=True, kw_only=True):
    """A measurement, with how it stands against the design and where the judge went most wrong."""

    sample: str
    describes: str
    """What that kind of sample means, in words."""
    shortfalls: tuple[Shortfall, ...]
    disagreements: tuple[Item, ...]

    def measurement(self) -> Measurement:
        """The figures alone. A judge's reasons differ from run to run, so they are not kept."""
        return Measurement(**{name: getattr(self, name) for name in Measurement.__struct_fields__})


class Assessment(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = 1
    design: Design
    dimensions: dict[str, Assessed]
    """The figures of the chain's first member."""
    fallbacks: tuple[dict[str, Assessed], ...] = ()
    """The same for each of its other members, in order."""
    unmeasured: dict[str, str] = {}
    """The dimensions that were not measured, and why."""
    outages: tuple[str, ...] = ()
    """The members that answered no call. Their figures say nothing, so none are kept."""
    runs: tuple[str, ...] = ()
    """The runs that hold every score with its reason."""
    committed: bool = False

    def members(self, dimension: str) -> list[Assessed]:
        return [member[dimension] for member in (self.dimensions, *self.fallbacks)]

    def entries(
        self, chains: Mapping[str, str], references: Mapping[str, Reference], lock: Lock | None
    ) -> dict[str, Entry]:
        """What calibration.json keeps of it."""
        return {
            name: Entry(
                chain=chains[name],
                reference=references[name].fingerprint,
                lock=lock.fingerprint if lock else None,
                design=self.design,
                members=tuple(member.measurement() for member in self.members(name)),
            )
            for name in self.dimensions
        }


def assess(
    model: str,
    items: Sequence[Item],
    design: Design,
    locales: Sequence[str],
    spread: Spread | None = None,
    sample: str = UNWEIGHTED,
    represented: Representation | None = None,
) -> Assessed:
    figures = measure(items, design, represented)
    figures = replace(figures, prompts=prompts_measured(items, design, locales, represented))
    return Assessed(
        **msgspec.structs.asdict(figures),
        model=model,
        spread=spread,
        sample=sample,
        describes=describe_sample(sample),
        shortfalls=tuple(shortfalls(figures, design, locales)),
        disagreements=tuple(disagreements(items, design)[:_LISTED]),
    )
