"""`calibrant try-judges`."""

from pathlib import Path
from typing import Annotated

import typer

from calibrant.services.cli.environment import open_judged, with_engine
from calibrant.services.cli.options import AsJson, Dimensions, FloorRun, Skill, SuitePath
from calibrant.services.cli.printing import print_json
from calibrant.shared.errors import CalibrantError


def try_judges(
    suite: SuitePath = None,
    skill: Skill = None,
    candidates: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Other models or rubrics, to try beside the chain's."),
    ] = None,
    dimension: Dimensions = None,
    run: FloorRun = None,
    as_json: AsJson = False,
) -> None:
    """Compare several judges or rubrics on the same labels, and keep no calibration."""
    from rich.console import Console

    from calibrant.services.engine.try_judges import try_judges
    from calibrant.shared.report.tried import render_tried

    loaded, judge = open_judged(suite, skill)
    tried = with_engine(
        lambda engine: try_judges(engine, loaded, judge, candidates, dimension or (), run)
    )
    if as_json:
        print_json(tried)
    else:
        Console().print(render_tried(tried))
    if outages := [f"{name}: {each.outage}" for name, each in tried.judges.items() if each.outage]:
        raise CalibrantError("\n".join(outages))
