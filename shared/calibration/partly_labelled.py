"""Scores made elsewhere, of which only some rows have a reference."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from calibrant.shared.calibration.cells import number
from calibrant.shared.calibration.labels import HEAVIEST, LIGHTEST
from calibrant.shared.calibration.scores_file import scored_rows
from calibrant.shared.calibration.sheet import headings
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.phrasing import counted
from calibrant.shared.suite.judge import Design

_WEIGH = "Give each labelled row how many answers it stands for, such as 12.5, or give none."


class Scored(NamedTuple):
    line: int
    cluster: str
    score: float | None
    reference: float | None
    weight: float | None


def read_partly_labelled(
    path: Path, design: Design, warn: Callable[[str], None]
) -> dict[str, list[Scored]]:
    """Each dimension's rows. A score that is blank, no number or off the scale is unscored."""
    problems = Problems()
    found = defaultdict(list)
    idle, unread = 0, list[str]()
    for line, row, reference, score in scored_rows(path, design, problems, partly=True):
        weight = None
        if row["weight"] and reference is None:
            idle += 1
        elif row["weight"] and not LIGHTEST <= (weight := number(row["weight"]) or 0) <= HEAVIEST:
            message = f"{excerpt(row['weight'])} is not from {LIGHTEST:f} to {HEAVIEST:,.0f}"
            problems.add(Problem(message, str(path), line, "weight", _WEIGH))
        if row["score"] and score is None:
            unread.append(row["score"])
        cluster = row["cluster"] or row["id"]
        found[row["dimension"]].append(Scored(line, cluster, score, reference, weight))
    labelled = [[row for row in rows if row.reference is not None] for rows in found.values()]
    for rows in labelled:
        if 0 < len(bare := [row for row in rows if row.weight is None]) < len(rows):
            message = f"is blank on {len(bare):,} of this dimension's {len(rows):,} labelled rows"
            problems.add(Problem(message, str(path), bare[0].line, "weight", _WEIGH))
    problems.raise_any()
    if not any(labelled):
        remedy = "Label a random sample of the rows, in the column `reference`."
        raise BadInput(Problem("no row has a `reference`", str(path), remedy=remedy))
    if idle:
        warn(f"`weight` is not used on {counted(idle, 'unlabelled row')}. Each is one answer.")
    if unread:
        low, high = design.scale
        warn(
            f"`score` is not a number from {low} to {high} on {counted(len(unread), 'row')}, "
            f"starting with {excerpt(unread[0])}. Those are unscored."
        )
    columns = headings(path)
    for name in ("weight", "cluster"):
        if name not in columns and (alike := sorted(each for each in columns if name in each)):
            warn(f"the column {excerpt(alike[0])} is not used. To use it, name it `{name}`.")
    return dict(sorted(found.items()))
