"""`calibrant show`."""

from typing import Annotated

import typer

from calibrant.services.cli.environment import with_engine
from calibrant.services.cli.options import AsJson, BaselineSource
from calibrant.services.cli.printing import print_json

_RUN = "A run's id, `latest`, an --out folder or a named baseline."


def show(
    source: Annotated[str, typer.Argument(metavar="RUN", help=_RUN)],
    case: Annotated[str, typer.Argument(metavar="CASE", help="A case's id.")],
    baseline: BaselineSource = None,
    as_json: AsJson = False,
) -> None:
    """Print one case whole: each target's answer and its reasons, and the baseline's."""
    from rich.console import Console

    from calibrant.services.engine.show import show_case
    from calibrant.shared.report.answers import print_case

    shown = with_engine(lambda engine: show_case(engine, source, case, baseline), reading=True)
    if as_json:
        print_json(shown)
    else:
        print_case(Console(), shown)
