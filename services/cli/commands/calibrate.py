"""`calibrant calibrate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import open_judged, with_engine
from calibrant.services.cli.options import AsJson, Dimensions, FloorRun, Skill, SuitePath
from calibrant.services.cli.printing import note, print_assessment
from calibrant.shared.errors import BadInput, CalibrantError

if TYPE_CHECKING:
    from calibrant.shared.suite.loading import LoadedSuite


def calibrate(
    suite: SuitePath = None,
    skill: Skill = None,
    run: FloorRun = None,
    commit: Annotated[bool, typer.Option("--commit", help="Write calibration.json.")] = False,
    repeats: Annotated[
        int, typer.Option(min=1, max=100, help="Judge each answer this often, to see the spread.")
    ] = 1,
    dimension: Dimensions = None,
    prefer: Annotated[
        str | None,
        typer.Option(metavar="DIMENSION", help="Measure its choices between answers instead."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure how well each of the judge's models agrees with labels or a check."""
    from calibrant.services.engine.calibrate import calibrate
    from calibrant.shared.calibration.record import CALIBRATION_FILE

    loaded, judge = open_judged(suite, skill)
    if prefer is not None:
        if run or dimension or repeats > 1:
            raise BadInput("--prefer takes no --run, --dimension or --repeats.")
        _calibrate_pairs(loaded, prefer, commit, as_json)
        return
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


def _calibrate_pairs(suite: "LoadedSuite", dimension: str, commit: bool, as_json: bool) -> None:
    from calibrant.services.engine.calibrate_pairs import calibrate_pairs
    from calibrant.shared.calibration.pairs.status import PAIR_CALIBRATION_FILE

    found = with_engine(lambda engine: calibrate_pairs(engine, suite, dimension, commit=commit))
    print_assessment(found, as_json)
    if found.outages:
        raise CalibrantError(f"Nothing was kept. {found.outages[0]}")
    path = suite.folder / PAIR_CALIBRATION_FILE
    note(f"Wrote {path}." if commit else "Nothing was kept. Comparisons read what --commit writes.")
