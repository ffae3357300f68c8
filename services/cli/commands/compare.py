"""`calibrant compare`."""

from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import with_engine
from calibrant.services.cli.options import AsJson
from calibrant.services.cli.printing import print_json

if TYPE_CHECKING:
    pass


_SIDE = "A run, an --out folder or a named baseline, optionally with :TARGET; or a target of --run."


def compare(
    before: Annotated[str, typer.Argument(metavar="A", help=_SIDE)],
    after: Annotated[str, typer.Argument(metavar="B", help="The same. Changes are B minus A.")],
    run: Annotated[
        str | None,
        typer.Option("--run", metavar="RUN", help="The run whose targets A and B are."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare two runs or two targets case by case, and list the cases that flipped."""
    from rich.console import Console

    from calibrant.services.engine.compare import compare_stored
    from calibrant.shared.report.comparison import print_comparison

    comparison = with_engine(lambda engine: compare_stored(engine, before, after, run))
    if as_json:
        print_json(comparison)
    else:
        print_comparison(Console(), comparison)
