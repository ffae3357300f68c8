"""Scores made elsewhere, a row for each item and dimension."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from calibrant.shared.calibration.cells import normal_name, number
from calibrant.shared.calibration.measure import Item
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.files.records import scan_records
from calibrant.shared.suite.judge import Design

_NEEDED = ("id", "dimension", "reference", "score")
_COLUMNS = (*_NEEDED, "locale", "cluster", "weight")
_MISSING = frozenset({"na", "nan", "null"})
"""How R, pandas and databases write a blank."""
_NAME_THEM = f"It needs the columns {', '.join(_NEEDED)}, and may have locale and cluster."


def checked_design(**settings: object) -> Design:
    try:
        return msgspec.convert(settings, Design)
    except msgspec.ValidationError as error:
        raise BadInput(f"That is no agreement design: {error}.") from None


def read_scores_file(
    path: Path, design: Design, warn: Callable[[str], None]
) -> dict[str, list[Item]]:
    """Each dimension's items. A score that is blank, no number or off the scale is unscored."""
    problems = Problems()
    items, weighted = defaultdict(list), False
    for _, row, reference, score in scored_rows(path, design, problems):
        assert reference is not None
        item = Item(
            id=row["id"],
            reference=reference,
            score=score,
            cluster=row["cluster"] or row["id"],
            locale=row["locale"] or None,
            reason=f"{excerpt(row['score'])} is not a score on the scale" * (score is None),
        )
        items[row["dimension"]].append(item)
        weighted |= bool(row["weight"])
    problems.raise_any()
    if not items:
        raise BadInput(Problem("holds no scores", str(path), remedy=_NAME_THEM))
    if weighted:
        warn("`weight` is not used: each row counts once, which may flatter a lenient judge.")
    return dict(sorted(items.items()))


def scored_rows(
    path: Path, design: Design, problems: Problems, *, partly: bool = False
) -> Iterator[tuple[int, dict[str, str], float | None, float | None]]:
    """Each sound row's line, cells, reference and score.

    In a file that is `partly` labelled, a row may lack its reference.
    """
    lines: dict[tuple[str, str, str], int] = {}
    low, high = design.scale
    for line, row in _rows(path, problems, partly):
        reference, score = number(row["reference"]), number(row["score"])
        first = lines.setdefault((row["id"], row["dimension"], row["locale"]), line)
        unlabelled = partly and not row["reference"]
        if blank := next((name for name in ("id", "dimension") if not row[name]), None):
            problems.add(Problem("is blank", str(path), line, blank, "Fill it in."))
        elif not unlabelled and (reference is None or not design.on_scale(reference)):
            message = f"{excerpt(row['reference'])} is not a number from {low} to {high}"
            remedy = f"Correct it, {'leave it blank, ' * partly}or give the right --scale."
            problems.add(Problem(message, str(path), line, "reference", remedy))
        elif first != line:
            message = f"{excerpt(row['id'])} already has a score for this dimension on line {first}"
            remedy = "Give each its own id, and related ones the same `cluster`."
            remedy += " Two people's labels of one answer must be settled into one." * partly
            problems.add(Problem(message, str(path), line, "id", remedy))
        else:
            scored = score is not None and design.on_scale(score)
            yield line, row, reference, score if scored else None


def _rows(path: Path, problems: Problems, partly: bool) -> Iterator[tuple[int, dict[str, str]]]:
    spellings: dict[tuple[str, str], str] = {}
    needed = [name for name in _NEEDED if not (partly and name == "reference")]
    for line, record in scan_records(path, _COLUMNS, problems):
        if missing := [name for name in needed if name not in record]:
            message = f"there is no `{'`, `'.join(missing)}`"
            raise BadInput(Problem(message, str(path), line, remedy=_NAME_THEM))
        values = ((name, record.get(name)) for name in _COLUMNS)
        row = {name: "" if value is None else str(value).strip() for name, value in values}
        if partly:
            row |= {name: "" for name in ("reference", "weight") if row[name].lower() in _MISSING}
        # `Tone` and `tone` are one dimension, under the spelling that came first.
        for name in ("dimension", "locale"):
            row[name] = spellings.setdefault((name, normal_name(row[name])), row[name])
        yield line, row
