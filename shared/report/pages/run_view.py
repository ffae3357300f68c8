"""The page of one run, served or as report.html."""

from collections.abc import Mapping, Sequence
from typing import get_args

from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.phrasing import ending
from calibrant.shared.report import grids, selection, wording
from calibrant.shared.report.pages.cases import ShownCase
from calibrant.shared.report.pages.listing import REPEATS_SHOWN, Listing
from calibrant.shared.report.pages.marks import Marks, tone_of
from calibrant.shared.report.pages.paging import Paging
from calibrant.shared.report.pages.states import RunState
from calibrant.shared.report.pages.views import fill
from calibrant.shared.report.selection import Selection
from calibrant.shared.rows import Status
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.suite.gate import Gate


def run_page(
    listing: Listing,
    card: Scorecard | None,
    verdict: Verdict | None,
    state: RunState | None,
    cases: Sequence[ShownCase],
    paging: Paging | None = None,
    files: Sequence[str] = (),
    totals: Mapping[str, int] | None = None,
) -> str:
    """Without `paging` it is the standalone file, which filters its cases by script.

    It then has the `totals` of its links in the whole run, by their queries.
    """
    run, snapshot, marks = listing.run, listing.snapshot, listing.marks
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
        choices=_choices(run, snapshot, card),
        totals=totals,
        marks=marks,
        breakdowns=_breakdowns(card, marks) if card and marks else {},
        repeats_shown=REPEATS_SHOWN,
    )


def _choices(run: Run, snapshot: Snapshot, card: Scorecard | None) -> dict[str, dict[str, str]]:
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
    gate = snapshot.suite.gate or Gate()
    if gate.max_p95_latency_ms is not None:
        statuses |= {selection.SLOW: "over the latency ceiling", selection.UNTIMED: "not timed"}
    if gate.max_cost_usd is not None:
        statuses[selection.UNPRICED] = "cost unknown"
    if any(target.checks for target in targets):
        measures = {selection.CHECKS: grids.ALL_CHECKS} | measures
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


def _breakdowns(card: Scorecard, marks: Marks) -> dict[str, list[tuple[grids.Grid, str]]]:
    """Each with the tone of its marks. One of a single line, unmarked, would repeat the totals."""
    found: dict[str, list[tuple[grids.Grid, str]]] = {}
    for by in ("tag", "locale"):
        for measure in grids.measures(card):
            grid = marks.on_slices(grids.breakdown(card, by, measure))
            if tone_of(grid) or len(grid.lines) > 1:
                found.setdefault(by, []).append((grids.bounded(grid), tone_of(grid)))
    return found
