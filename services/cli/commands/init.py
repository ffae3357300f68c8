"""`calibrant init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from calibrant.services.cli.printing import note
from calibrant.shared.errors import BadInput


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put the suite.")],
    skill: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: company-role-research.")
    ] = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Your own file of cases.")
    ] = None,
    field: Annotated[
        list[str] | None,
        typer.Option(metavar="OURS=THEIRS", help="As in input=question. Repeatable."),
    ] = None,
    records: Annotated[
        str | None, typer.Option(metavar="KEY", help="The key that holds the list.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's sheet.")] = None,
    header: Annotated[
        int | None, typer.Option(metavar="ROW", min=1, help="The row that names the columns.")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="Names for a table with no header.")
    ] = None,
    quoted: Annotated[
        bool | None,
        typer.Option("--quoted/--no-quoted", help='Whether " quotes cells of a CSV or TSV file.'),
    ] = None,
) -> None:
    """Copy a bundled suite to start from, or write one around a file of cases."""
    if source is None:
        if field or records or sheet or header or columns or quoted is not None:
            raise BadInput(
                "--field, --records, --sheet, --header, --quoted and --columns need --from."
            )
        _copy(folder, skill)
        return
    if skill:
        raise BadInput("Give --from or --skill, and not both.")
    if not all("=" in pair for pair in field or ()):
        raise BadInput("Write --field as OURS=THEIRS, as in --field input=question.")
    from calibrant.services.engine.scaffold import suite_around
    from calibrant.shared.suite.data_file import DataFile

    pairs = (pair.partition("=") for pair in field or ())
    given = DataFile(
        path=source.name,
        fields={ours.strip(): theirs or None for ours, _, theirs in pairs},
        records=records,
        sheet=sheet,
        header=header,
        quoted=quoted is not False,
        columns=tuple(name.strip() for name in columns.split(",")) if columns else (),
    )
    notes = suite_around(source, folder, given, surely_quoted=bool(quoted))
    print(f"Wrote {folder / 'suite.yaml'}. Its mapping and its check are guesses: read them.")
    for guess in notes:
        print(guess)
    _show_first_case(folder)


def _copy(folder: Path, skill: str | None) -> None:
    from calibrant.services.engine.suites import copy_suite
    from calibrant.shared.suite.skills import DEFAULT_SKILL, find_suite

    source = find_suite(None, skill or DEFAULT_SKILL).parent
    copy_suite(source, folder)
    print(f"Copied {source.name} to {folder}. Try: calibrant run {shlex.quote(str(folder))}")


def _show_first_case(folder: Path) -> None:
    from calibrant.shared.checks.expected import text_of
    from calibrant.shared.files.problems import excerpt
    from calibrant.shared.report.text import printable
    from calibrant.shared.suite.case_records import case_mapping
    from calibrant.shared.suite.data_file import data_file
    from calibrant.shared.suite.field_mapping import listing
    from calibrant.shared.suite.loading import load_suite
    from calibrant.shared.suite.prompts import Prompter

    suite = load_suite(folder)
    case = next(iter(suite.cases))
    print(f"\nCases: {len(suite.cases):,}. A target will see the first, {excerpt(case.id)}, as:\n")
    for message in Prompter(suite.spec).call(case).messages:
        print(f"  {message.role}: " + "\n    ".join(printable(message.text).splitlines()))
    if case.expected is None:
        print("\nNo field was taken for `expected`, so the check only asks for some answer.")
        print("Any text passes it. Name the right answer with --field expected=NAME.")
    else:
        print(f"\nExpected: {excerpt(text_of(case.expected))}")
    mapped = case_mapping(data_file(suite.spec.cases), []).names
    if unmapped := {name: value for name, value in case.metadata.items() if name not in mapped}:
        print(f"Not mapped, and so kept from targets: {listing(unmapped)}")
    for warning in suite.warnings:
        note(f"warning: {warning}")
    print(f"Add a target, then: calibrant run {shlex.quote(str(folder))}")
