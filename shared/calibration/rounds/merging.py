"""Bringing a suite's labels up to date with the labelling page, and changing nothing else."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from calibrant.shared.calibration.draws import Draw
from calibrant.shared.calibration.labels import Label, Opinion
from calibrant.shared.calibration.merging import answered, joined
from calibrant.shared.calibration.opinions import resolved
from calibrant.shared.calibration.rounds.board import Board
from calibrant.shared.calibration.rounds.model import RoundLabels
from calibrant.shared.calibration.weighing import strata_of, unweighted, weigh
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import excerpt


class Gathered(NamedTuple):
    labels: list[Label]
    draws: list[Draw]


def yielded(board: Board, draw: Draw, scored: Sequence[Label]) -> RoundLabels:
    """`scored` are the blank labels of the items that have a score, in the round's order."""
    round, scores, rows = board.round, board.scores(), tuple(draw.rows[: board.reached])
    labels = (
        replace(label, opinions=tuple(o for o in board.opinions(item) if o.labels or o.note))
        for item, label in zip(scores, scored, strict=True)
    )
    notes = {
        name: tuple(opinion for opinion in board.opinions(item) if opinion.note)
        for item, name in enumerate(rows)
        if item not in scores
    }
    return RoundLabels(
        round=round.id,
        run=round.run,
        labels=tuple(labels),
        draw=replace(draw, reached=dict.fromkeys(round.rubric.dimensions, rows)),
        skipped={name: said for name, said in notes.items() if said},
    )


def gather(
    held: Sequence[Label],
    back: Sequence[Draw],
    rounds: Sequence[RoundLabels],
    path: Path | None,
) -> Gathered:
    """The held labels in their order, then the new. What these rounds gave before is replaced
    by what they give now, so doing it again changes nothing.
    """
    ids = {each.round for each in rounds}
    labels = {label.id: label for label in held}
    said: defaultdict[str, list[Opinion]] = defaultdict(list)
    for each in rounds:
        for new in each.labels:
            if answered(labels.setdefault(new.id, replace(new, opinions=()))) != answered(new):
                message = f"{excerpt(new.id)} labels another answer than the one that was drawn"
                remedy = "Undo the edit of its text, or give it a new id."
                raise BadInput(
                    Problem(message, str(path) if path else None, field="id", remedy=remedy)
                )
            said[new.id] += new.opinions
    updated = (_updated(label, ids, said[name]) for name, label in labels.items())

    fresh = {each.round: each.draw for each in rounds if each.labels}
    draws = [fresh.pop(d.round, None) if d.round and d.round in ids else d for d in back]
    kept = [*filter(None, draws), *fresh.values()]
    # A round whose every score was undone no longer gives weight to the labels that it found.
    gone = strata_of(back).keys() - strata_of(kept).keys()
    weighed = [unweighted(each) if each.stratum in gone else each for each in updated if each]
    return Gathered(weigh(weighed, kept), kept)


def overruled(labels: Sequence[Label]) -> Iterator[str]:
    """Where the file has another score than the page, and keeps it."""
    for label in labels:
        for name, score in resolved(label.opinions).items():
            if (kept := label.labels.get(name, score)) != score:
                yield f"{label.id}: {name} is {score:g} on the page, and stays {kept:g} in the file"


def _updated(label: Label, rounds: set[str], said: Sequence[Opinion]) -> Label | None:
    """None if nothing is left of it."""
    old = label.opinions
    if not said and not any(opinion.round in rounds for opinion in old):
        return label
    # Which round was first decides whose score stands, so it must not depend on who gathers.
    order = list(dict.fromkeys(opinion.round for opinion in (*old, *said)))
    others = (opinion for opinion in old if opinion.round not in rounds)
    new = sorted((*others, *said), key=lambda opinion: order.index(opinion.round))
    before = resolved(old)
    fixed = {n: s for n, s in label.labels.items() if n in label.fixed or s != before.get(n)}
    names = joined(label.labelled_by, without=(opinion.by for opinion in old))
    notes = joined(label.note, without=(opinion.note for opinion in old))
    updated = replace(
        label,
        labels=dict(sorted((resolved(new) | fixed).items())),
        labelled_by=joined(names, *(opinion.by for opinion in new if opinion.labels)),
        note=joined(notes, *(opinion.note for opinion in new)),
        opinions=tuple(new),
        fixed=tuple(sorted(fixed)) if new else (),
    )
    if updated.labels:
        return updated
    return unweighted(updated) if notes else None
