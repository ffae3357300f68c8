"""Drawing a comparison's pairs for people to label, and taking a sheet of them back."""

from collections.abc import Sequence
from pathlib import Path

from calibrant.services.engine.core import Engine
from calibrant.shared.calibration.labels import labels_path
from calibrant.shared.calibration.pair_labels import (
    PairLabel,
    describe_pairs,
    read_pair_labels,
    write_pair_labels,
)
from calibrant.shared.calibration.pair_sheet import merge_pairs, read_pair_sheet, write_pair_sheet
from calibrant.shared.calibration.stored import sole_writer
from calibrant.shared.errors import BadInput, Conflict, Problem
from calibrant.shared.phrasing import counted
from calibrant.shared.pipeline.pairs import pairs_of
from calibrant.shared.rubric.pairs import without_a_call
from calibrant.shared.runs import Run
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.loading import LoadedSuite


async def draw_pairs(
    engine: Engine, run: Run, size: int, asked: Sequence[str], held: Sequence[PairLabel]
) -> list[PairLabel]:
    """Every pair that a judge must decide is as likely as any other, so none needs a weight."""
    assert run.plan.prefer
    dimension = run.plan.prefer.dimension
    if set(asked) - {dimension}:
        raise BadInput(f"Run {run.id} compares answers on {dimension} alone.")
    if run.state != "decided":
        raise Conflict(f"Run {run.id} has not ended. `calibrant run --resume {run.id}` ends it.")
    done, drawn = {label.id for label in held if label.prefers}, dict[str, PairLabel]()
    async for pairs in pairs_of(engine.store, run):
        for pair in pairs:
            if not (pair.control or without_a_call(*pair.answers)):
                label = PairLabel.blank(dimension, pair.case, pair.answers)
                drawn |= {} if label.id in done else {label.id: label}
            if len(drawn) > size:
                del drawn[max(drawn)]
    if not drawn:
        raise BadInput(Problem(f"run {run.id} has no pair left to label", remedy="Name another."))
    return [drawn[name] for name in sorted(drawn)]


async def draw_pair_sheet(
    engine: Engine,
    run: Run,
    judge: Judge,
    size: int,
    suite: LoadedSuite | None,
    asked: Sequence[str],
) -> str:
    held = read_pair_labels(suite.folder) if suite else []
    labels = await draw_pairs(engine, run, size, asked, held)
    answers = (answer for label in labels for answer in (label.first, label.second))
    if any(each.attachments for answer in answers for each in answer.messages or ()):
        engine.observer.warn("a sheet cannot show images or files. `calibrant label` shows images.")
    engine.observer.note(f"{counted(len(labels), 'pair')}. Under `prefers`: first, second or tie.")
    return write_pair_sheet(labels, judge)


async def import_pair_sheet(
    suite: LoadedSuite, judge: Judge, file: Path, by: str | None, *, overrule: bool
) -> str:
    rows = read_pair_sheet(file, by)
    if not any(row.label.prefers for row in rows):
        remedy = "Write first, second or tie under `prefers`."
        raise BadInput(Problem("no row has a choice", str(file), remedy=remedy))
    async with sole_writer(labels_path(suite)):
        merged = merge_pairs(read_pair_labels(suite.folder), rows, file, judge, overrule=overrule)
        write_pair_labels(suite.folder, merged)
    return describe_pairs(suite.folder, merged)
