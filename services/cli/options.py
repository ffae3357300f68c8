"""The arguments that several commands take."""

from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated

import typer


def _usd(text: str) -> Decimal:
    try:
        return Decimal(text)
    except InvalidOperation:
        raise typer.BadParameter(f"{text!r} is not an amount such as 2.50") from None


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
Budget = Annotated[
    Decimal | None, typer.Option(parser=_usd, metavar="USD", help="Stop calling at this spend.")
]
NoJudge = Annotated[bool, typer.Option("--no-judge", help="Apply the checks only.")]
Server = Annotated[
    str | None, typer.Option(metavar="URL", help="On a Calibrant API, and not in the store here.")
]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
NoOpen = Annotated[bool, typer.Option("--no-open", help="Only print the address.")]
