"""`calibrant compare`."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from calibrant.services.cli.environment import open_suite, with_engine
from calibrant.services.cli.options import AsJson, Budget
from calibrant.services.cli.printing import print_json, print_preference
from calibrant.shared.errors import BadInput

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
    prefer: Annotated[
        str | None,
        typer.Option(
            metavar="DIMENSION", help="Have the judge pick the better of each two answers."
        ),
    ] = None,
    suite: Annotated[
        Path | None,
        typer.Option("--suite", metavar="SUITE", help="Whose judge to ask. Default: the runs'."),
    ] = None,
    budget_usd: Budget = None,
    resume: Annotated[
        str | None, typer.Option(metavar="RUN", help="Finish a comparison with --prefer.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare two runs or targets case by case. With --prefer, the judge chooses."""
    if prefer is not None:
        from calibrant.services.engine import prefer as preferring

        if answers:
            raise BadInput("With --prefer, `calibrant show RUN CASE` prints both answers.")
        request = preferring.Request(before, after, prefer, run, budget_usd, resume)
        named = open_suite(suite, None) if suite else None
        found = with_engine(lambda engine: preferring.prefer(engine, request, named))
        raise typer.Exit(print_preference(found, as_json))
    if suite or resume or budget_usd is not None:
        raise BadInput("--suite, --budget-usd and --resume go with --prefer.")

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
