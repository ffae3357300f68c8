"""Drawing a sheet to label from a stored run, and taking it back as weighted labels."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from calibrant.services.engine.core import Engine
from calibrant.shared.calibration.cells import RUBRIC, how_to_score, normal_name
from calibrant.shared.calibration.draws import Sampler
from calibrant.shared.calibration.labels import (
    Label,
    labels_path,
    read_labels,
    suite_labels,
    write_labels,
)
from calibrant.shared.calibration.merging import merge_labels
from calibrant.shared.calibration.samples import (
    UNWEIGHTED_SHEET,
    WEIGHTED,
    describe_sample,
    sample_of,
)
from calibrant.shared.calibration.sheet import headings, write_sheet
from calibrant.shared.calibration.weighing import Gap, strata_of, weigh
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import excerpt, suggest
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
    if (judge := snapshot.suite.judge) is None:
        remedy = "Add a `judge:` section with `dimensions`, and run the suite again."
        raise BadInput(Problem(f"run {run.id} has no rubric to label by", remedy=remedy))
    names = _columns(judge, dimensions)
    held = [label for label in _held(engine, snapshot, suite) if any(map(label.has, names))]
    sampler = Sampler(judge, size, held)
    rows = store.rows.stream(run)
    row = await anext(rows, None)
    async for case in store.content.stream_cases(snapshot):
        while row and row.case == case.id:
            sampler.add(case, row)
            row = await anext(rows, None)
    if sampler.too_long:
        engine.observer.note(f"Left out {sampler.too_long} answers too long for a cell.")
    if sampler.labelled:
        engine.observer.note(f"Left out {counted(sampler.labelled, 'answer')} already labelled.")
    labels, draw = sampler.draw()
    if not labels:
        message = f"run {run.id} has no answer {'left ' if sampler.labelled else ''}to label"
        raise BadInput(Problem(message, remedy="Name another run."))
    await store.draws.add(draw)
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
    rows, columns = read_labels(file, judge), headings(file)
    scored = [
        (line, replace(label, labelled_by=label.labelled_by or by))
        for line, label in rows
        if label.labels
    ]
    if not scored:
        remedy = f"Give scores under {', '.join(judge.dimensions)}."
        raise BadInput(Problem("no row has a score", str(file), remedy=remedy))
    held, path = suite_labels(suite), labels_path(suite)
    merged = merge_labels(held, scored, file, judge, replace=overrule)

    draws = await engine.store.draws.all() if any(label.from_sheet for _, label in scored) else []
    strata = strata_of([label for _, label in rows], draws)
    # Only a sheet that had its draw recorded has the rubric on it.
    if weighted and any(name.startswith(RUBRIC) for name in columns):
        # Rows that people add have ids of their own. If all do, the sheet's were overwritten.
        drawn = [(n, label) for n, label in scored if label.from_sheet] or scored
        _require_record(file, [(n, label) for n, label in drawn if label.id not in strata], held)
    merged, gaps = weigh(merged, draws, strata)
    write_labels(path, merged)

    if "weight" in columns - set(map(normal_name, judge.dimensions)):
        engine.observer.note(
            "warning: a table's `weight` column is kept in `note`. Give weights in JSONL or YAML."
        )
    _describe(engine, merged, judge, gaps)
    updated = sum(_scores(old) != _scores(new) for old, new in zip(held, merged, strict=False))
    return (
        f"{path}: {len(merged) - len(held)} added, {updated} updated, {len(merged)} in all; "
        f"{len(rows) - len(scored)} skipped for having no score."
    )


def _columns(judge: Judge, asked: Sequence[str]) -> list[str]:
    for name in asked:
        if name not in judge.dimensions:
            message = f"{excerpt(name)} is no dimension of the run's rubric"
            raise BadInput(Problem(message, remedy=suggest(name, judge.dimensions)))
    labelled = [name for name, dimension in judge.dimensions.items() if not dimension.floor]
    return list(dict.fromkeys(asked or labelled or judge.dimensions))


def _held(engine: Engine, snapshot: Snapshot, suite: LoadedSuite | None) -> list[Label]:
    """A run can outlive its suite's folder, or have been made on another machine."""
    try:
        suite = suite or load_suite(Path(snapshot.folder, snapshot.file))
    except BadInput as error:
        engine.observer.note(f"warning: the run's suite cannot be read: {error.problems[0]}")
        engine.observer.note(
            "So the sheet may repeat answers that are labelled. Name the suite with --suite."
        )
        return []
    return suite_labels(suite)


def _require_record(file: Path, rows: Sequence[tuple[int, Label]], held: Sequence[Label]) -> None:
    weighed = {(label.id, name) for label in held for name in label.labels if label.weight_on(name)}
    if lost := [n for n, label in rows if {(label.id, d) for d in label.labels} - weighed]:
        message = (
            f"the store has no record of drawing {counted(len(lost), 'row')} of this sheet, "
            "and without weights they would flatter the judge"
        )
        remedy = (
            "Import it, with its ids as they were, in the folder or with the "
            "CALIBRANT_DATABASE_URL that exported it. "
            "To keep the labels without weights, pass --unweighted."
        )
        raise BadInput(Problem(message, str(file), lost[0], remedy=remedy))


def _describe(engine: Engine, labels: Sequence[Label], judge: Judge, gaps: dict[str, Gap]) -> None:
    used = [name for name in judge.dimensions if any(label.has(name) for label in labels)]
    samples = {name: sample_of(labels, name) for name in used}
    for sample in dict.fromkeys(samples.values()):
        names = ", ".join(name for name in used if samples[name] == sample)
        if sample != WEIGHTED:
            engine.observer.note(
                f"{'warning: ' * (sample == UNWEIGHTED_SHEET)}{names}: {describe_sample(sample)}"
            )
    for name in filter(gaps.__contains__, used):
        if rows := gaps[name].covered:
            engine.observer.note(
                f"{name}: similar labels stand for {counted(rows, 'answer')} of kinds with none."
            )
        if rows := gaps[name].left_out:
            engine.observer.note(
                f"warning: {name}: the figures leave out {counted(rows, 'answer')}, as no label "
                "is in the class that the judge gave them. Label more of the sheet."
            )


def _scores(label: Label) -> Label:
    """A label is not counted as updated when others only changed its weight."""
    return replace(label, weight=None, dimension_weights={}, stratum=None)
