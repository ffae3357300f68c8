"""Matching a file that has come back to the sheets that went out."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from calibrant.shared.calibration.cells import RUBRIC
from calibrant.shared.calibration.draws import Draw, content_mark
from calibrant.shared.calibration.labels import UNKNOWN_STRATUM, Label
from calibrant.shared.calibration.rubric_text import rubric, scale_of, wording_of
from calibrant.shared.calibration.sheet import headings, shown_rubrics
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import excerpt
from calibrant.shared.phrasing import counted
from calibrant.shared.suite.judge import Judge

NOT_REACHED = 5
"""So many blank rows on end were not come to. A sheet is shuffled, so hard rows seldom bunch."""

Rows = Sequence[tuple[int, Label]]


@dataclass(frozen=True)
class Return:
    rows: Rows
    """Those with a score."""
    draws: list[Draw]
    """Every sheet that has come back, now or before."""
    reworded: list[str]
    """The dimensions whose description or anchors are no longer what the labellers read."""


def take_back(
    file: Path,
    rows: Rows,
    judge: Judge,
    held: Sequence[Label],
    *,
    back: Sequence[Draw],
    sent: Sequence[Draw],
    weighted: bool = True,
) -> Return:
    """Raises `BadInput` for rows that would get the wrong weight, or none, or mean another scale.

    `back` are the sheets that the held labels came on, and `sent` all others on record.
    """
    known = {label.id for label in held}
    back = [draw for draw in back if draw.ids & known]
    draws = [*(draw for draw in sent if not any(_same(draw, each) for each in back)), *back]
    shown = shown_rubrics(file, judge)
    scored = [(line, label) for line, label in rows if label.labels]
    homes = _homes([label for _, label in rows], draws, len(draws) - len(back), shown)

    _require_contents(file, scored, homes)
    marks = {mark for draw in draws for mark in draw.contents.values()}
    renamed = {
        line
        for line, label in scored
        if not (label.id in homes or label.id in known or label.weight or label.from_sheet)
        and content_mark(label) in marks
    }
    if weighted:
        _require_record(file, scored, homes, held, renamed)
    asked = {
        name: shown.get(name) or _told(name, scored, homes)
        for name in judge.dimensions
        if any(label.has(name) for _, label in scored)
    }
    require_scale(file, judge, asked)

    returned = []
    for draw in (*back, *(draw for draw in draws if draw not in back)):
        if any(homes.get(label.id) is draw for _, label in scored):
            returned.append(_with_reach(draw, [label for _, label in scored]))
        elif draw in back:
            returned.append(draw)
    return Return(
        [(n, replace(row, stratum=UNKNOWN_STRATUM) if n in renamed else row) for n, row in scored],
        returned,
        [
            name
            for name, texts in asked.items()
            if any(wording_of(text) != wording_of(rubric(judge, name)) for text in texts)
        ],
    )


def _same(one: Draw, other: Draw) -> bool:
    return replace(one, reached={}) == replace(other, reached={})


def _homes(
    rows: Sequence[Label], draws: Sequence[Draw], first_back: int, shown: Mapping[str, set[str]]
) -> dict[str, Draw]:
    """Runs share answers, so a row may be on many sheets. It is from the one most like this file,
    and of equals from the last.
    """
    given = {row.id for row in rows}

    def likeness(place: int) -> tuple[int, ...]:
        ids, rubrics = draws[place].ids, draws[place].rubrics
        worded = all(rubrics.get(name) in texts for name, texts in shown.items())
        # The labelling page may have drawn the same rows, and keeps its own record of them.
        sheet = not draws[place].round
        return len(ids & given), ids <= given, worded, sheet, place >= first_back, -len(ids)

    ranked = (draws[place] for place in sorted(range(len(draws)), key=likeness))
    return {name: draw for draw in ranked for name in draw.ids & given}


def _told(dimension: str, rows: Rows, homes: Mapping[str, Draw]) -> set[str]:
    """A label that has its weight has been imported before, and may have been reviewed since."""
    fresh = (label.id for _, label in rows if label.has(dimension) and not label.weight)
    return {homes[name].rubrics.get(dimension, "") for name in fresh if name in homes} - {""}


def _with_reach(draw: Draw, rows: Sequence[Label]) -> Draw:
    reached, order = dict(draw.reached), draw.rows
    for dimension in sorted({name for row in rows for name in row.labels}):
        if scored := {row.id for row in rows if row.has(dimension)}.intersection(order):
            reached[dimension] = tuple(
                reached_rows(order, scored.union(reached.get(dimension, ())))
            )
    return replace(draw, reached=reached)


def reached_rows(order: Sequence[str], met: Collection[str]) -> Iterator[str]:
    for seen, names in groupby(order, met.__contains__):
        if len(stretch := list(names)) < NOT_REACHED or seen:
            yield from stretch


def _require_contents(file: Path, rows: Rows, homes: Mapping[str, Draw]) -> None:
    changed = [
        (line, label.id)
        for line, label in rows
        if label.id in homes and not label.stratum
        if homes[label.id].contents.get(label.id) not in (None, content_mark(label))
    ]
    if changed:
        line, name = changed[0]
        message = (
            f"the input, answer or episode is not what was drawn under that id in "
            f"{counted(len(changed), 'row')}, starting with {excerpt(name)}"
        )
        remedy = (
            "Was a column sorted alone, text edited or cut, or the file not saved as UTF-8? "
            "Undo that, or export the sheet again and copy the scores onto it."
        )
        raise BadInput(Problem(message, str(file), line, "id", remedy))


def _require_record(
    file: Path, rows: Rows, homes: Collection[str], held: Sequence[Label], renamed: set[int]
) -> None:
    lost = set(renamed)
    # Only a sheet that had its draw recorded has the rubric on it.
    if any(name.startswith(RUBRIC) for name in headings(file)):
        weighed = {(label.id, d) for label in held for d in label.labels if label.weight_on(d)}
        # Rows that people add have ids of their own. If all do, the sheet's were overwritten.
        for line, label in [(n, label) for n, label in rows if label.from_sheet] or rows:
            if label.id not in homes and {(label.id, d) for d in label.labels} - weighed:
                lost.add(line)
    if lost:
        many = counted(len(lost), "row")
        what = (
            f"{many} of this file went out on a sheet under another id"
            if lost == renamed
            else f"the store has no record of drawing {many} of this sheet"
        )
        remedy = (
            "Import it, with its ids as they were, in the folder or with the "
            "CALIBRANT_DATABASE_URL that exported it. "
            "To keep the labels without weights, pass --unweighted."
        )
        message = f"{what}, and without weights they would flatter the judge"
        raise BadInput(Problem(message, str(file), min(lost), remedy=remedy))


def require_scale(file: Path, judge: Judge, asked: Mapping[str, set[str]]) -> None:
    for name, texts in asked.items():
        if others := set(filter(None, map(scale_of, texts))) - {judge.agreement.scale}:
            message = "was scored from {} to {}, and the suite's scale is now {} to {}".format(
                *min(others), *judge.agreement.scale
            )
            remedy = "Restore the scale, or run the suite again and label a new sheet."
            raise BadInput(Problem(message, str(file), field=name, remedy=remedy))
