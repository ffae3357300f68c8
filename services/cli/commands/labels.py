"""`calibrant labels export`, `import` and `fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from calibrant.services.cli.environment import (
    open_client,
    open_judged,
    open_suite,
    run_async,
    terminal,
    with_engine,
)
from calibrant.services.cli.options import RunId, SuitePath
from calibrant.shared.errors import BadInput, Problem


def export_labels(
    run: RunId,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, and not to stdout.")
    ] = None,
    size: Annotated[int, typer.Option(min=1, help="How many answers to draw.")] = 100,
    suite: Annotated[
        Path | None,
        typer.Option("--suite", metavar="SUITE", help="Whose labels to skip. Default: the run's."),
    ] = None,
    dimension: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Ask only for this one. Repeatable.")
    ] = None,
) -> None:
    """Write a stratified sheet of answers for people to label, with the judge's scores hidden."""
    from calibrant.services.engine.labelling.sheets import draw_sheet
    from calibrant.shared.calibration.stored import replace_file

    if out and out.exists():
        remedy = "It may hold someone's labels. Choose another name."
        raise BadInput(Problem("already exists", str(out), remedy=remedy))
    named = open_suite(suite, None) if suite else None
    sheet = with_engine(lambda engine: draw_sheet(engine, run, size, named, dimension or ()))
    if out:
        # Without a byte-order mark, Excel reads UTF-8 as the local code page.
        replace_file(out, sheet.encode("utf-8-sig"))
    else:
        typer.echo(sheet.encode(), nl=False)


def import_labels(
    suite: Annotated[Path, typer.Argument(metavar="SUITE", help="A suite.yaml or its folder.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A filled-in sheet, or labels.")],
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who labelled the rows that do not say.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let the file's scores overrule those already held.")
    ] = False,
    unweighted: Annotated[
        bool, typer.Option("--unweighted", help="Take a sheet whose draw is not on record here.")
    ] = False,
) -> None:
    """Add labelled answers to a suite's labels, weighted by how they were drawn."""
    from calibrant.services.engine.labelling.sheets import import_sheet

    loaded, judge = open_judged(suite, None)
    print(
        with_engine(
            lambda engine: import_sheet(
                engine, loaded, judge, file, by, overrule=replace, weighted=not unweighted
            )
        )
    )


def fetch_labels(
    server: Annotated[str, typer.Option(metavar="URL", help="The Calibrant API to fetch from.")],
    suite: SuitePath = None,
    run: Annotated[
        str | None, typer.Option("--run", metavar="RUN", help="Only the labels of this run.")
    ] = None,
) -> None:
    """Bring a suite's labels up to date with those given on a server's labelling page."""
    from calibrant.services.engine.labelling.round_files import fetch

    loaded, _ = open_judged(suite, None)
    print(run_async(fetch(open_client(server), loaded, run, terminal())))
