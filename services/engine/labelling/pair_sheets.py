"""Drawing a comparison's pairs for people to label, and taking a sheet of them back."""

from collections.abc import Sequence
from pathlib import Path

from calibrant.services.engine.core import Engine
from calibrant.services.engine.labelling.drawing import draw_pairs
from calibrant.shared.calibration.labels import labels_path
from calibrant.shared.calibration.pairs.labels import (
    describe_pairs,
    read_pair_labels,
    write_pair_labels,
)
from calibrant.shared.calibration.pairs.sheet import merge_pairs, read_pair_sheet, write_pair_sheet
from calibrant.shared.calibration.stored import sole_writer
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.phrasing import counted
from calibrant.shared.runs import Run
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.loading import LoadedSuite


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
