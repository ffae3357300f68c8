"""`calibrant estimate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import open_suite, terminal, with_engine
from calibrant.services.cli.options import AsJson, whole_numbers
from calibrant.services.cli.printing import note, print_json, print_table

if TYPE_CHECKING:
    from calibrant.services.engine.estimate import Estimates


def estimate(
    source: Annotated[
        str,
        typer.Argument(
            metavar="FILE|RUN",
            help="Columns: id, dimension, score, reference (blank if unlabelled), and maybe "
            "weight. Or a run's id, or `latest`.",
        ),
    ],
    scale: Annotated[
        str | None, typer.Option(metavar="LOW:HIGH", help="A file's range of scores. Default: 1:5.")
    ] = None,
    bins: Annotated[
        str | None, typer.Option(metavar="CUTS", help="A file's cut points. Default: 3.")
    ] = None,
    suite: Annotated[
        Path | None,
        typer.Option("--suite", metavar="SUITE", help="Whose labels to use. Default: the run's."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate the true pass rate from a judge's scores and a few labels. Calls nothing."""
    from calibrant.services.engine.estimate import estimate_file, estimate_run, file_named
    from calibrant.shared.calibration.scores_file import checked_design

    given = {
        name: whole_numbers(f"--{name}", text, example)
        for name, text, example in (("scale", scale, "1:5"), ("bins", bins, "2,3,4,5"))
        if text is not None
    }
    if file := file_named(source, design=bool(given), suite=bool(suite)):
        found = estimate_file(file, checked_design(**given), terminal())
    else:
        named = open_suite(suite, None) if suite else None
        found = with_engine(lambda engine: estimate_run(engine, source, named), reading=True)
    _print(found, as_json)


def _print(found: "Estimates", as_json: bool) -> None:
    from calibrant.shared.report.estimates import HEADER, estimate_line

    lines = {(name,): each for name, each in found.dimensions.items()} | {
        (target, name): each
        for target, rates in found.targets.items()
        for name, each in rates.dimensions.items()
    }
    if as_json:
        print_json(found)
    else:
        header = (*["Target"] * bool(found.run), "Dimension", *HEADER)
        print_table(header, (estimate_line(*line) for line in lines.items()))
        print(
            f"\nRates are shares scoring {found.pass_score} or more. "
            "Worth: the random labels that would tell as much with no judge."
        )
    for names, each in lines.items():
        for text in each.notes:
            note(f"warning: {', '.join(names)}: {text}")
