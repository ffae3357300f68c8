"""Fills the templates. Every value is escaped, and only our own style and script may run."""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from msgspec.structs import replace

from calibrant.shared.calibration.held_out import describe_held_out
from calibrant.shared.calibration.labellers import describe_labellers
from calibrant.shared.calibration.samples import describe_sample
from calibrant.shared.calibration.shortfalls import shortfalls
from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.phrasing import figure
from calibrant.shared.report import cells, failures, grids, reasons, selection, wording
from calibrant.shared.report.agreement import describe_side
from calibrant.shared.report.failures import listed_errors
from calibrant.shared.report.pages import plots
from calibrant.shared.report.pages.distributions import distributions
from calibrant.shared.report.pages.tradeoffs import tradeoffs
from calibrant.shared.report.selection import Selection
from calibrant.shared.report.text import on_a_page, one_line
from calibrant.shared.scorecard.model import Scorecard

if TYPE_CHECKING:
    import jinja2

_TEMPLATES = Path(__file__).with_name("templates")
_JOINT = re.compile(r"(?<=[._])(?=\D)")
"""Where a name such as `claims.mobile_first` may wrap."""


def notebook_card(card: Scorecard, verdict: Verdict) -> str:
    return fill("notebook.html", served=False, card=card, verdict=verdict, failures=failures)


class TeamLink(NamedTuple):
    """To the same page, as one of the reader's teams sees it."""

    name: str
    address: str
    chosen: bool


def error_page(
    title: str, message: str, sign_in: str | None = None, teams: Sequence[TeamLink] = ()
) -> str:
    """`sign_in` is where to do that again, for a reader who is not let in."""
    return fill(
        "error.html", served=True, title=title, message=message, sign_in=sign_in, teams=teams
    )


@cache
def content_policy() -> str:
    """The Content-Security-Policy that every page satisfies."""
    style, script = (
        base64.b64encode(hashlib.sha256(_joined(folder).encode()).digest()).decode()
        for folder in ("styles", "scripts")
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; "
        "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'"
    )


def fill(template: str, *, served: bool, **values: object) -> str:
    """A page that is not `served` is a file, and links to nothing outside itself."""
    return _environment(served).get_template(template).render(values)


@cache
def _environment(served: bool) -> "jinja2.Environment":
    import jinja2
    from markupsafe import Markup

    from calibrant.shared.report.pages.compiled import CompiledTemplates

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        bytecode_cache=CompiledTemplates(__file__),
        autoescape=True,
        finalize=lambda value: on_a_page(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,
    )
    environment.filters |= {
        "link": _served_link if served else _link_within,
        "segment": lambda name: quote(name, safe=""),
        "along": lambda share: f"{max(share, 0):.1%}",
        "grouped": "{:,}".format,
        "figure": figure,
        "plain": one_line,
        "breakable": lambda name: Markup("<wbr>").join(_JOINT.split(on_a_page(name))),
    }
    environment.globals |= {
        "served": served,
        "joined": _joined,
        "policy": content_policy(),
        "Selection": Selection,
        "cells": cells,
        "grids": grids,
        "listed_errors": listed_errors,
        "plots": plots,
        "reasons": reasons,
        "distributions": distributions,
        "tradeoffs": tradeoffs,
        "selection": selection,
        "describe_labellers": describe_labellers,
        "describe_held_out": describe_held_out,
        "describe_side": describe_side,
        "describe_sample": describe_sample,
        "shortfalls": shortfalls,
        "words": wording,
    }
    return environment


def _served_link(rows: Selection) -> str:
    return f"?{rows.query}#cases"


def _link_within(rows: Selection) -> str:
    """A file is searched as it is shown."""
    return f"#cases?{replace(rows, text=on_a_page(rows.text)).query}"


@cache
def _joined(folder: str) -> str:
    """Every file of the folder as one text: `base` first, and the others by name."""
    paths = sorted((_TEMPLATES / folder).glob("[!.]*"), key=lambda at: (at.stem != "base", at))
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)
