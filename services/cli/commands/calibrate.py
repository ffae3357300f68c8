"""`calibrant calibrate`."""

from typing import Annotated

import typer

from calibrant.services.cli.environment import open_judged, with_engine
from calibrant.services.cli.options import AsJson, Skill, SuitePath
from calibrant.services.cli.printing import note, print_assessment
from calibrant.shared.errors import CalibrantError


def calibrate(
    suite: SuitePath = None,
    skill: Skill = None,
    run: Annotated[
        str | None,
        typer.Option("--run", metavar="RUN", help="The answers to measure floor dimensions on."),
    ] = None,
    commit: Annotated[bool, typer.Option("--commit", help="Write calibration.json.")] = False,
    repeats: Annotated[
        int, typer.Option(min=1, max=100, help="Judge each answer this often, to see the spread.")
    ] = 1,
    dimension: Annotated[
        list[str] | None,
        typer.Option("--dimension", metavar="NAME", help="Measure only this one. Repeatable."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure each member of the judge's chain against labels and floor checks."""
    from calibrant.services.engine.calibrate import calibrate
    from calibrant.shared.calibration.record import CALIBRATION_FILE

    loaded, judge = open_judged(suite, skill)
    assessment = with_engine(
        lambda engine: calibrate(
            engine, loaded, judge, run, repeats, commit=commit, dimensions=dimension or ()
        )
    )
    print_assessment(assessment, as_json)
    if assessment.outages:
        raise CalibrantError(f"Nothing was kept. {assessment.outages[0]}")
    if commit:
        note(f"Wrote {loaded.folder / CALIBRATION_FILE}.")
    else:
        note("This is a draft. The gate reads only what --commit writes.")
