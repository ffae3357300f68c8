"""`calibrant compare`."""

from typing import Annotated

import msgspec
import typer

from calibrant.services.cli.environment import with_engine
from calibrant.services.cli.options import AsJson
from calibrant.services.cli.printing import print_json

_SIDE = "A run, an --out folder or a named baseline, optionally with :TARGET; or a target of --run."


def compare(
    before: Annotated[str, typer.Argument(metavar="A", help=_SIDE)],
    after: Annotated[str, typer.Argument(metavar="B", help="The same. Changes are B minus A.")],
    run: Annotated[
        str | None,
        typer.Option("--run", metavar="RUN", help="The run whose targets A and B are."),
    ] = None,
    answers: Annotated[
        bool, typer.Option("--answers", help="Also print both answers to each case that flipped.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Compare two runs or two targets case by case, and list the cases that flipped."""
    from rich.console import Console

    from calibrant.services.engine.compare import compare_stored
    from calibrant.shared.report.answers import print_flips
    from calibrant.shared.report.comparison import print_comparison

    comparison, flips = with_engine(
        lambda engine: compare_stored(engine, before, after, run, answers=answers), reading=True
    )
    if as_json:
        fields = msgspec.structs.asdict
        print_json(fields(comparison) | fields(flips) if flips else comparison)
        return
    print_comparison(Console(), comparison)
    if flips:
        print_flips(Console(), flips)
