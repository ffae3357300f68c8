"""Whose answers a dimension's labels stand for, and which answers no label stands for.

Weights make the best guess at a whole run. This tells what was seen from what was only guessed.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from calibrant.shared.calibration.draws import Draw, Kind, Stratum
from calibrant.shared.calibration.figures import Sheets
from calibrant.shared.calibration.labels import Label
from calibrant.shared.calibration.weighing import most_like, returned, strata_of

_DECIMALS = 6
_NAMED = 3


class Part(msgspec.Struct, frozen=True, order=True):
    """Some of one target's answers, and the item that stands for them."""

    id: str
    target: str
    answers: float


class Gap(msgspec.Struct, frozen=True, order=True):
    """Some of one target's answers, of which no label tells."""

    target: str
    locale: str
    long: bool
    answers: float
    skipped: str = ""
    """The row that would have stood for them. Without one, their whole stratum has no label."""


class Representation(msgspec.Struct, frozen=True):
    parts: tuple[Part, ...] = ()
    gaps: tuple[Gap, ...] = ()
    sheets: Sheets | None = None
    runs: tuple[tuple[Part, ...], ...] = ()
    """The parts of each run by itself, if the sheets came from several."""


def represent(labels: Sequence[Label], draws: Sequence[Draw], dimension: str) -> Representation:
    """`draws` are the sheets that have come back."""
    scored = {label.id: label for label in labels if label.has(dimension)}
    recorded, back = strata_of(draws), returned(draws, scored, dimension)
    unrecorded = sum(
        bool(label.stratum and label.weight_on(dimension)) and label.stratum not in recorded
        for label in scored.values()
    )
    reached = {name for draw in back for name in draw.reached.get(dimension, ())}
    asked = {name for draw in back if dimension in draw.reached for name in draw.ids}
    found = list(_shares(strata_of(back), scored, reached, dimension))
    sheets = Sheets(len(asked), len(asked - scored.keys()), unrecorded)
    return Representation(
        tuple(sorted(each for each in found if isinstance(each, Part))),
        tuple(sorted(each for each in found if isinstance(each, Gap))),
        sheets if asked or unrecorded else None,
        tuple(sorted(_parts_by_run(back, scored, reached, dimension))),
    )


def describe_gaps(gaps: Sequence[Gap]) -> str:
    """What kinds of answer they are, largest first."""
    kinds: defaultdict[str, float] = defaultdict(float)
    for gap in gaps:
        if not gap.skipped:
            where = f" in {gap.locale}" if gap.locale else ""
            kinds[f"{'very long ' * gap.long}answers of {gap.target}{where}"] += gap.answers
    largest = sorted(kinds, key=lambda kind: -kinds[kind])
    skipped = sorted({gap.skipped for gap in gaps} - {""})
    said = (
        _some([f"{kinds[kind]:,.0f} {kind}" for kind in largest], "{}"),
        _some(skipped, "answers like the skipped rows ({})"),
    )
    return "; ".join(filter(None, said))


def _some(names: Sequence[str], sentence: str) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return sentence.format(", ".join(names[:_NAMED]) + more) if names else ""


def _parts_by_run(
    draws: Sequence[Draw], scored: Collection[str], reached: Collection[str], dimension: str
) -> Iterator[tuple[Part, ...]]:
    runs: defaultdict[str, list[Draw]] = defaultdict(list)
    for draw in draws:
        runs[draw.population].append(draw)
    for own in runs.values() if len(runs) > 1 else ():
        found = _shares(strata_of(own), scored, reached, dimension)
        yield tuple(sorted(each for each in found if isinstance(each, Part)))


def _shares(
    strata: Mapping[str, Stratum], scored: Collection[str], reached: Collection[str], dimension: str
) -> Iterator[Part | Gap]:
    sampled = {home: s for home, s in strata.items() if any(name in scored for name in s.drawn)}
    rest: defaultdict[str, int] = defaultdict(int)
    for home, stratum in strata.items():
        # An earlier label was not picked by chance here, so it tells of its own rows alone.
        earlier = {name: copies for name, copies in stratum.labelled.items() if name in scored}
        for name, copies in earlier.items():
            yield from (Part(name, *each) for each in _by_target(stratum, name, copies))
        rows, kind = stratum.rows - sum(earlier.values()), stratum.kind
        if bearer := home if home in sampled else _twin(stratum, sampled, dimension):
            rest[bearer] += rows
        elif rows:
            for target, answers in _by_target(stratum, None, rows):
                yield Gap(target, kind.locale, kind.long, answers)
    for home, stratum in sampled.items():
        met = {n: copies for n, copies in stratum.drawn.items() if n in scored or n in reached}
        each, kind = rest[home] / sum(met.values()), stratum.kind
        for name, copies in met.items():
            for target, answers in _by_target(stratum, name, each * copies):
                if name in scored:
                    yield Part(name, target, answers)
                else:
                    yield Gap(target, kind.locale, kind.long, answers, name)


def _twin(empty: Stratum, sampled: Mapping[str, Stratum], dimension: str) -> str | None:
    """Several dimensions make more strata than a sheet has rows. One that it had no room for is
    taken with another that differs only in what the judge said on other dimensions.
    """

    def outline(kind: Kind) -> Kind:
        return replace(kind, classes=())

    alike = {home: s for home, s in sampled.items() if outline(s.kind) == outline(empty.kind)}
    return None if empty.drawn else most_like(empty, alike, dimension)


def _by_target(stratum: Stratum, name: str | None, answers: float) -> Iterator[tuple[str, float]]:
    """Shared among the targets that gave that answer, or else those of the whole stratum."""
    rows = (stratum.shared.get(name) if name else stratum.targets) or {stratum.kind.target: 1}
    for target, count in rows.items():
        yield target, round(answers * count / sum(rows.values()), _DECIMALS)
