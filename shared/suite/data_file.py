"""A file of cases or of recorded answers, with the settings that say how to read it."""

from collections.abc import Iterable
from typing import Any, Literal

from calibrant.shared.files.layout import Layout
from calibrant.shared.suite.section import Positive, Section

Fields = dict[str, str | list[Any] | dict[str, Any] | None]
FormulaErrors = Literal["refuse", "keep"]


class DataFile(Section, frozen=True, kw_only=True):
    """A file as it was published or saved, and how its records become cases."""

    path: str
    records: str | None = None
    """The key that holds the list, in a JSON or YAML object."""
    fields: Fields | None = None
    """For each of our fields: a name in the file, a dotted path, or a template."""
    sheet: str | None = None
    header: Positive | None = None
    """The row that names the columns."""
    columns: tuple[str, ...] = ()
    """Names for the columns of a table that has no header."""
    quoted: bool = True
    formula_errors: FormulaErrors = "refuse"

    def layout(self, wanted: Iterable[str] = ()) -> Layout:
        return Layout(
            records=self.records,
            sheet=self.sheet,
            header=self.header,
            columns=self.columns,
            quoted=self.quoted,
            wanted=frozenset(wanted),
        )


def data_file(written: str | DataFile) -> DataFile:
    return DataFile(path=written) if isinstance(written, str) else written
