"""`calibrant gate`."""

from typing import Annotated

import typer

from calibrant.services.cli.environment import open_suite, with_engine
from calibrant.services.cli.options import AsJson, BaselineSource, Lane, Skill, SuitePath
from calibrant.services.cli.printing import note, print_json
from calibrant.shared.errors import BadInput


def gate(
    suite: SuitePath = None,
    skill: Skill = None,
    lane: Lane = None,
    run: Annotated[
        str | None, typer.Option("--run", metavar="RUN", help="A run's id, or `latest`.")
    ] = None,
    baseline: BaselineSource = None,
    as_json: AsJson = False,
) -> None:
    """Decide on a run by today's policy. Without --run, on the judge's calibration alone."""
    from rich.console import Console

    from calibrant.shared.calibration.samples import UNWEIGHTED_SHEET, describe_sample
    from calibrant.shared.gate.decide import decide
    from calibrant.shared.gate.lanes import check_lane
    from calibrant.shared.pipeline.run_setup import read_judge_files, snapshot_of
    from calibrant.shared.report.terminal import print_verdict
    from calibrant.shared.report.text import plain

    loaded = open_suite(suite, skill)
    files = read_judge_files(loaded)
    today = snapshot_of(loaded, judge_files=files)
    check_lane(today.suite, lane)
    scorecard = None
    if run is not None:
        from calibrant.services.engine.decide import stored_scorecard

        scorecard = with_engine(
            lambda engine: stored_scorecard(engine, today, files.samples, run, lane, baseline),
            reading=True,
        )
    elif baseline is not None:
        raise BadInput("--baseline needs a run to compare with it. Add --run RUN.")
    verdict = decide(today, lane, scorecard)
    for name, known in (today.standing.dimensions if today.standing else {}).items():
        if known.sample == UNWEIGHTED_SHEET:
            note(f"warning: {name}: {describe_sample(known.sample)}")
    for advisory in verdict.advisories:
        note(f"advisory: {advisory.code}: {plain(advisory.detail)}")
    if as_json:
        print_json(verdict)
    else:
        print_verdict(Console(), verdict)
    raise typer.Exit(verdict.exit_code)
