"""Where in a file its records are, for files that do not make it plain."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Layout:
    records: str | None = None
    sheet: str | None = None
    header: int | None = None
    columns: tuple[str, ...] = ()
    quoted: bool = True
    wanted: frozenset[str] = frozenset()
    """Columns that a mapping names, by which a header is told from the titles above it."""

    def wanted_among(self, names: Iterable[str]) -> int:
        return len({*map(plain_name, self.wanted)}.intersection(map(plain_name, names)))


PLAIN = Layout()


def plain_name(name: str) -> str:
    """A field's name, less the differences of capitals and spaces."""
    return "_".join(name.lower().split())
