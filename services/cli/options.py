"""The arguments that several commands take."""

import re
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated

import typer

from calibrant.shared.errors import BadInput


def _usd(text: str) -> Decimal:
    try:
        return Decimal(text)
    except InvalidOperation:
        raise typer.BadParameter(f"{text!r} is not an amount such as 2.50") from None


def not_empty(text: str | None) -> str | None:
    """An unset shell variable must not make the command decide on something else."""
    if text == "":
        raise typer.BadParameter("it is empty. Give it a value, or leave it out.")
    return text


def whole_numbers(option: str, text: str, example: str) -> list[int]:
    try:
        return [int(part) for part in re.split("[:,]", text)]
    except ValueError:
        raise BadInput(f"{option} takes whole numbers, as in {example}, not `{text}`.") from None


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
    str | None,
    typer.Option(
        metavar="NAME", callback=not_empty, help="A bundled or registered suite, by name."
    ),
]
Lane = Annotated[
    str | None,
    typer.Option(metavar="NAME", callback=not_empty, help="The gate's lane to decide in."),
]
BaselineSource = Annotated[
    str | None,
    typer.Option(
        metavar="RUN|DIR|NAME",
        callback=not_empty,
        help="Compare with a run, an --out folder or a named baseline.",
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write the scorecard, rows, report and JUnit file here."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Budget = Annotated[
    Decimal | None, typer.Option(parser=_usd, metavar="USD", help="Stop calling at this spend.")
]
NoJudge = Annotated[bool, typer.Option("--no-judge", help="Apply the checks only.")]
Server = Annotated[
    str | None,
    typer.Option(
        metavar="URL", callback=not_empty, help="On a Calibrant API, and not in the store here."
    ),
]
FloorRun = Annotated[
    str | None,
    typer.Option("--run", metavar="RUN", help="The answers to measure floor dimensions on."),
]
Dimensions = Annotated[
    list[str] | None,
    typer.Option("--dimension", metavar="NAME", help="Measure only this one. Repeatable."),
]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
NoOpen = Annotated[bool, typer.Option("--no-open", help="Only print the address.")]
