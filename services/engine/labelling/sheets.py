"""Drawing a sheet to label from a stored run, and taking it back as weighted labels."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from calibrant.services.engine.core import Engine
from calibrant.services.engine.labelling.drawing import asked_dimensions, draw_answers, judge_of
from calibrant.services.engine.labelling.pair_sheets import draw_pair_sheet, import_pair_sheet
from calibrant.services.engine.labelling.summary import changes, describe_labels
from calibrant.shared.calibration.cells import TRANSCRIPT, how_to_score, normal_name
from calibrant.shared.calibration.draws import read_draws, write_draws
from calibrant.shared.calibration.labels import (
    EPISODE,
    labels_path,
    read_labels,
    require_writable,
    suite_labels,
    write_labels,
)
from calibrant.shared.calibration.merging import merge_labels
from calibrant.shared.calibration.pairs.sheet import PAIR_DATA
from calibrant.shared.calibration.returns import take_back
from calibrant.shared.calibration.rubric_text import rubric
from calibrant.shared.calibration.sheet import headings, write_sheet
from calibrant.shared.calibration.stored import sole_writer
from calibrant.shared.calibration.weighing import weigh
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.phrasing import counted
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.loading import LoadedSuite, load_suite


async def draw_sheet(
    engine: Engine, run_id: str, size: int, suite: LoadedSuite | None, dimensions: Sequence[str]
) -> str:
    store = engine.store
    run = await store.runs.get(run_id)
    snapshot = await store.content.snapshot(run.plan.snapshot)
    judge = judge_of(run, snapshot)
    names = asked_dimensions(judge, dimensions)
    suite = suite or _suite_of(engine, snapshot)
    if run.plan.compares:
        return await draw_pair_sheet(engine, run, judge, size, suite, names)
    if run.state != "decided":
        engine.observer.warn(f"run {run.id} has not ended, so its first answers stand for all.")
    if suite and (today := suite.spec.judge):
        kept = (name for name in names if name in today.dimensions)
        if changed := [name for name in kept if rubric(today, name) != rubric(judge, name)]:
            engine.observer.warn(
                f"{', '.join(changed)}: the sheet has the run's rubric and scale, which "
                "are no longer the suite's. Run the suite again, and export from that run."
            )
    held, back = (suite_labels(suite), read_draws(labels_path(suite))) if suite else ([], [])
    labels, draw = await draw_answers(engine, run, snapshot, size, names, held, back)
    await store.draws.add(draw)
    if long := sum(len(stratum.drawn) for stratum in draw.strata if stratum.kind.long):
        column = TRANSCRIPT if any(label.episode() for label in labels) else "output"
        engine.observer.note(
            f"Too long for a cell, and continued in `{column}.2` and on: {counted(long, 'answer')}."
        )
    if unseen := sum(any(each.attachments for each in label.messages or ()) for label in labels):
        engine.observer.warn(
            f"a sheet cannot show images or files, which the judge sees in "
            f"{counted(unseen, 'episode')}. Give them to the labellers with it."
        )
    engine.observer.note(f"{len(labels)} answers, to score {how_to_score(judge.agreement)}.")
    return write_sheet(labels, judge, names)


async def import_sheet(
    engine: Engine,
    suite: LoadedSuite,
    judge: Judge,
    file: Path,
    by: str | None,
    *,
    overrule: bool,
    weighted: bool,
) -> str:
    """Add the file's labels to the suite's, and say what that changed."""
    if PAIR_DATA in (columns := headings(file)):
        return await import_pair_sheet(suite, judge, file, by, overrule=overrule)
    rows = read_labels(file, judge)
    if not any(label.labels for _, label in rows):
        remedy = f"Give scores under {', '.join(judge.dimensions)}."
        raise BadInput(Problem("no row has a score", str(file), remedy=remedy))
    path = labels_path(suite)
    # Another suite's labels bring the records of their sheets with them.
    sent = [*await engine.store.draws.all(), *read_draws(file)]
    async with sole_writer(path):
        held, had = suite_labels(suite), read_draws(path)
        back = take_back(file, rows, judge, held, back=had, sent=sent, weighted=weighted)
        scored = [(n, replace(row, labelled_by=row.labelled_by or by)) for n, row in back.rows]
        merged = weigh(merge_labels(held, scored, file, judge, replace=overrule), back.draws)
        require_writable(path)
        # In this order, a kill between the two leaves at worst a row that seems skipped.
        write_draws(path, back.draws)
        write_labels(path, merged)

    if back.reworded:
        engine.observer.warn(
            f"{', '.join(back.reworded)}: the description or anchors have changed since "
            "this sheet was made. Check that its scores still apply, or label a new sheet."
        )
    if "weight" in columns - set(map(normal_name, judge.dimensions)):
        engine.observer.warn(
            "a table's `weight` column is kept in `note`. Give weights in JSONL or YAML."
        )
    if kept := sorted(columns.intersection(EPISODE) - set(map(normal_name, judge.dimensions))):
        engine.observer.warn(
            f"a table's `{'`, `'.join(kept)}` is kept in `note`, which the judge never "
            "sees. Give episodes in JSONL or YAML, or on an exported sheet."
        )
    describe_labels(engine.observer, merged, judge, back.draws)
    return (
        f"{path}: {changes(held, merged)}; {len(rows) - len(scored)} skipped for having no score."
    )


def _suite_of(engine: Engine, snapshot: Snapshot) -> LoadedSuite | None:
    """A run can outlive its suite's folder, or have been made on another machine."""
    try:
        return load_suite(Path(snapshot.folder, snapshot.file))
    except BadInput as error:
        engine.observer.warn(f"the run's suite cannot be read: {error.problems[0]}")
        engine.observer.note(
            "So the sheet may repeat answers that are labelled. Name the suite with --suite."
        )
        return None
