"""The pages of many runs: the list of them, and a suite's history."""

from collections.abc import Mapping, Sequence

from calibrant.shared.report.pages.trends import trends
from calibrant.shared.report.pages.views import fill
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard


def runs_page(runs: Sequence[Run], ungated: set[str], older: str | None) -> str:
    return fill("runs.html", served=True, runs=runs, ungated=ungated, older=older)


def suite_page(
    suite: str, runs: Sequence[Run], ungated: set[str], cards: Mapping[str, Scorecard]
) -> str:
    """The runs come newest first."""
    plotted = trends([cards[run.id] for run in reversed(runs) if run.id in cards])
    return fill(
        "suite.html",
        served=True,
        suite=suite,
        runs=runs,
        ungated=ungated,
        cards=cards,
        trends=plotted,
    )
