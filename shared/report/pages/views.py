"""Fills the templates. Every value is escaped, and only our own style and script may run."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, get_args
from urllib.parse import quote

from calibrant.shared.calibration.samples import describe_sample
from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.phrasing import ending, figure
from calibrant.shared.report import cells, failures, grids, selection, wording
from calibrant.shared.report.failures import listed_errors
from calibrant.shared.report.pages import plots
from calibrant.shared.report.pages.cases import REPEATS_SHOWN, ShownCase
from calibrant.shared.report.pages.paging import Paging
from calibrant.shared.report.pages.trends import trends
from calibrant.shared.report.selection import Selection
from calibrant.shared.report.text import plain, printable
from calibrant.shared.rows import Status
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.snapshot import Snapshot

if TYPE_CHECKING:
    import jinja2

_TEMPLATES = Path(__file__).with_name("templates")
_MOST_BREAKDOWNS = 8
_JOINT = re.compile(r"(?<=[._])(?=\D)")
"""Where a name such as `claims.mobile_first` may wrap."""


def run_page(
    run: Run,
    snapshot: Snapshot,
    card: Scorecard | None,
    verdict: Verdict | None,
    cases: Sequence[ShownCase],
    paging: Paging | None = None,
    files: Sequence[str] = (),
) -> str:
    """Without `paging` it is the standalone file, which filters its cases by script."""
    return _fill(
        "run.html",
        served=paging is not None,
        run=run,
        judge=snapshot.suite.judge,
        card=card,
        verdict=verdict,
        cases=cases,
        paging=paging,
        files=files,
        chosen=paging.selection if paging else Selection(),
        choices=_choices(run, card),
        breakdowns=_breakdowns(card) if card else {},
        repeats_shown=REPEATS_SHOWN,
    )


def runs_page(runs: Sequence[Run], ungated: set[str], older: str | None) -> str:
    return _fill("runs.html", served=True, runs=runs, ungated=ungated, older=older)


def suite_page(
    suite: str, runs: Sequence[Run], ungated: set[str], cards: Mapping[str, Scorecard]
) -> str:
    """The runs come newest first."""
    plotted = trends([cards[run.id] for run in reversed(runs) if run.id in cards])
    return _fill(
        "suite.html",
        served=True,
        suite=suite,
        runs=runs,
        ungated=ungated,
        cards=cards,
        trends=plotted,
    )


def notebook_card(card: Scorecard, verdict: Verdict) -> str:
    return _fill("notebook.html", served=False, card=card, verdict=verdict, failures=failures)


def error_page(title: str, message: str) -> str:
    return _fill("error.html", served=True, title=title, message=message)


@cache
def content_policy() -> str:
    """The Content-Security-Policy that every page satisfies."""
    style, script = (
        base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()
        for name in ("style.css", "script.js")
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; "
        "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'"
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


def _fill(template: str, *, served: bool, **values: object) -> str:
    return _environment(served).get_template(template).render(values)


@cache
def _environment(served: bool) -> "jinja2.Environment":
    import jinja2
    from markupsafe import Markup

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,
    )
    link = "?{}#cases" if served else "#cases?{}"
    environment.filters |= {
        "link": lambda rows: link.format(rows.query),
        "segment": lambda name: quote(name, safe=""),
        "along": lambda share: f"{max(share, 0):.1%}",
        "grouped": "{:,}".format,
        "figure": figure,
        "plain": plain,
        "breakable": lambda name: Markup("<wbr>").join(_JOINT.split(printable(name))),
    }
    environment.globals |= {
        "served": served,
        "asset": _asset,
        "policy": content_policy(),
        "Selection": Selection,
        "cells": cells,
        "grids": grids,
        "listed_errors": listed_errors,
        "plots": plots,
        "selection": selection,
        "describe_sample": describe_sample,
        "words": wording,
    }
    return environment


@cache
def _asset(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")
