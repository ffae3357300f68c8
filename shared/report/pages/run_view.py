"""The page of one run, served or as report.html."""

from collections.abc import Sequence
from typing import get_args

from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.phrasing import ending
from calibrant.shared.report import grids, selection, wording
from calibrant.shared.report.pages.cases import REPEATS_SHOWN, ShownCase
from calibrant.shared.report.pages.paging import Paging
from calibrant.shared.report.pages.states import RunState
from calibrant.shared.report.pages.views import fill
from calibrant.shared.report.selection import Selection
from calibrant.shared.rows import Status
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.snapshot import Snapshot

_MOST_BREAKDOWNS = 8


def run_page(
    run: Run,
    snapshot: Snapshot,
    card: Scorecard | None,
    verdict: Verdict | None,
    state: RunState | None,
    cases: Sequence[ShownCase],
    paging: Paging | None = None,
    files: Sequence[str] = (),
) -> str:
    """Without `paging` it is the standalone file, which filters its cases by script."""
    return fill(
        "run.html",
        served=paging is not None,
        run=run,
        judge=snapshot.suite.judge,
        card=card,
        verdict=verdict,
        state=state,
        cases=cases,
        paging=paging,
        files=files,
        chosen=paging.selection if paging else Selection(),
        choices=_choices(run, card),
        breakdowns=_breakdowns(card) if card else {},
        repeats_shown=REPEATS_SHOWN,
    )


def _choices(run: Run, card: Scorecard | None) -> dict[str, dict[str, str]]:
    """For each field of the filter: its values, and how they read."""
    targets = card.targets.values() if card else ()
    measures = grids.measures(card) if card else {}
    results = {"fail": "failed", "pass": "passed", "error": "not scored"}
    if run.plan.baseline or run.plan.repeats > 1:
        results |= wording.CHANGES
    statuses: dict[str, str] = {status: status for status in get_args(Status)} | wording.FAULT_KINDS
    if any(target.episodes for target in targets):
        statuses |= {by: ending(by) for target in targets for by in target.ended_by}
        statuses[selection.TOOL_ERRORS] = "tool errors"
    return {
        "target": {name: name for name in run.plan.targets},
        "measure": {
            measure: f"judge: {label}" if selection.parts(measure)[0] == "judge" else label
            for measure, label in measures.items()
            if measure
        },
        "result": results,
        "status": statuses,
        "tag": {tag: tag for tag in grids.names(target.tags for target in targets)},
        "locale": {name: name for name in grids.names(target.locales for target in targets)},
    }


def _breakdowns(card: Scorecard) -> dict[str, list[grids.Grid]]:
    """A breakdown of one line would only repeat the totals."""
    measures = list(grids.measures(card))[:_MOST_BREAKDOWNS]
    every = {by: [grids.breakdown(card, by, m) for m in measures] for by in ("tag", "locale")}
    kept = {by: [grid for grid in found if len(grid.lines) > 1] for by, found in every.items()}
    return {by: found for by, found in kept.items() if found}
