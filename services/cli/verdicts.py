"""`gate` and `compare`: decisions on what is already stored. Neither calls a target or a judge."""

from typing import Annotated

import typer

from calibrant.services.cli.options import (
    AsJson,
    BaselineSource,
    Lane,
    Skill,
    SuitePath,
    note,
    open_suite,
    print_json,
    run_async,
)

_SIDE = "A run, an --out folder or a named baseline, optionally with :TARGET; or a target of --run."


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
    from calibrant.shared.errors import BadInput
    from calibrant.shared.gate.decide import decide
    from calibrant.shared.gate.lanes import check_lane
    from calibrant.shared.pipeline.run_setup import snapshot_of
    from calibrant.shared.report.terminal import print_verdict
    from calibrant.shared.report.text import plain

    today = snapshot_of(open_suite(suite, skill))
    check_lane(today.suite, lane)
    scorecard = None
    if run is not None:
        from calibrant.services.cli.deciding import stored_scorecard

        scorecard = run_async(stored_scorecard(today, run, lane, baseline))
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

    from calibrant.services.cli.deciding import stored_comparison
    from calibrant.shared.report.comparison import print_comparison

    comparison = run_async(stored_comparison(before, after, run))
    if as_json:
        print_json(comparison)
    else:
        print_comparison(Console(), comparison)
