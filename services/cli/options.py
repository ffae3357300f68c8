"""What several commands have in common: their arguments, and how they print."""

import os
import sys
from collections.abc import Coroutine, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

if TYPE_CHECKING:
    from calibrant.client import Client
    from calibrant.shared.settings import Settings
    from calibrant.shared.suite.loading import LoadedSuite

T = TypeVar("T")

_WIDER_THAN_ANY_LINE = 400

SuitePath = Annotated[
    Path | None,
    typer.Argument(
        metavar="[SUITE]",
        help="A suite.yaml or its folder. Default: ./suite.yaml, else company-role-research.",
        show_default=False,
    ),
]
RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or `latest`.")]
Skill = Annotated[
    str | None, typer.Option(metavar="NAME", help="A bundled or registered suite, by name.")
]
Lane = Annotated[str | None, typer.Option(metavar="NAME", help="The gate's lane to decide in.")]
BaselineSource = Annotated[
    str | None,
    typer.Option(
        metavar="RUN|DIR|NAME", help="Compare with a run, an --out folder or a named baseline."
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write the scorecard, rows, report and JUnit file here."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def settings() -> "Settings":
    from calibrant.shared.settings import Settings

    return Settings.read(os.environ)


def open_client(url: str) -> "Client":
    from calibrant.client import Client

    return Client(url, os.environ.get("CALIBRANT_TOKEN", "").strip())


def registered_suites() -> list[Path]:
    from calibrant.shared.operator import read_operator

    return read_operator(settings().config).folders


def open_suite(path: Path | None, skill: str | None) -> "LoadedSuite":
    """Find and read the suite, and show its warnings."""
    from calibrant.shared.suite.loading import load_suite
    from calibrant.shared.suite.skills import find_suite

    suite = load_suite(find_suite(path, skill, registered_suites()))
    for warning in suite.warnings:
        note(f"warning: {warning}")
    return suite


def run_async(main: Coroutine[Any, Any, T]) -> T:
    if sys.platform == "win32":
        import asyncio

        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


def print_json(value: object) -> None:
    import msgspec

    from calibrant.shared.rows import to_json

    sys.stdout.buffer.write(msgspec.json.format(to_json(value)) + b"\n")
    sys.stdout.flush()


def print_table(header: Iterable[str], lines: Iterable[Iterable[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None, pad_edge=False)
    for line in lines:
        table.add_row(*line)
    # Fitted to the screen, a name would be cut short, and an entry would take two lines.
    Console(width=_WIDER_THAN_ANY_LINE, markup=False, emoji=False).print(table)


def note(text: str) -> None:
    """A line on stderr. Control characters in it cannot reach the terminal."""
    print("".join(c if c == "\n" or c.isprintable() else "�" for c in text), file=sys.stderr)
