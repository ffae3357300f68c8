"""`calibrant agreement`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from calibrant.services.cli.environment import terminal
from calibrant.services.cli.options import AsJson, whole_numbers
from calibrant.services.cli.printing import print_assessment


def agreement(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Columns: id, dimension, reference, score.")
    ],
    scale: Annotated[str, typer.Option(metavar="LOW:HIGH", help="The range of scores.")] = "1:5",
    bins: Annotated[str, typer.Option(metavar="CUTS", help="Cut points, as in 2,3,4,5.")] = "3",
    weights: Annotated[
        Literal["none", "linear", "quadratic"], typer.Option(help="What a far miss costs.")
    ] = "quadratic",
    threshold: Annotated[float, typer.Option(help="The kappa to hold the judge to.")] = 0.6,
    min_per_class: Annotated[int, typer.Option(help="The labels that each class needs.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Measure a judge's agreement with labels, from a file of scores made elsewhere."""
    from calibrant.shared.calibration.assessment import Assessment, assess
    from calibrant.shared.calibration.scores_file import checked_design, read_scores_file

    design = checked_design(
        scale=whole_numbers("--scale", scale, "1:5"),
        bins=whole_numbers("--bins", bins, "2,3,4,5"),
        weights=weights,
        threshold=threshold,
        min_per_class=min_per_class,
    )
    dimensions = {
        name: assess(file.name, items, design, locales=())
        for name, items in read_scores_file(file, design, terminal().warn).items()
    }
    print_assessment(Assessment(design=design, dimensions=dimensions), as_json)
