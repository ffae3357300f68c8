"""Drawing a run's answers or pairs for people to label, whether on a sheet or in a round."""

from collections.abc import Sequence

from calibrant.services.engine.core import Engine
from calibrant.shared.calibration.draws import Draw
from calibrant.shared.calibration.labels import Label
from calibrant.shared.calibration.pairs.labels import PairLabel
from calibrant.shared.calibration.sampler import Sampler
from calibrant.shared.errors import BadInput, Conflict, Problem
from calibrant.shared.files.problems import excerpt, suggest
from calibrant.shared.phrasing import counted
from calibrant.shared.pipeline.estimates import rows_with_cases
from calibrant.shared.pipeline.pairs import pairs_of
from calibrant.shared.rubric.pairs import without_a_call
from calibrant.shared.runs import Run
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.suite.judge import Judge


def judge_of(run: Run, snapshot: Snapshot) -> Judge:
    """The rubric to label the run by. Raises `BadInput` for a run that cannot be labelled."""
    if not (run.plan.has_own_answers or run.plan.compares):
        message = f"run {run.id} is part of {run.plan.made_for}, and holds no target's own answers"
        raise BadInput(Problem(message, remedy="Name one that `calibrant run` made."))
    if (judge := snapshot.suite.judge) is None:
        remedy = "Add a `judge:` section with `dimensions`, and run the suite again."
        raise BadInput(Problem(f"run {run.id} has no rubric to label by", remedy=remedy))
    return judge


def asked_dimensions(judge: Judge, asked: Sequence[str]) -> list[str]:
    for name in asked:
        if name not in judge.dimensions:
            message = f"{excerpt(name)} is no dimension of the run's rubric"
            raise BadInput(Problem(message, remedy=suggest(name, judge.dimensions)))
    labelled = [name for name, dimension in judge.dimensions.items() if not dimension.floor]
    return list(dict.fromkeys(asked or labelled or judge.dimensions))


async def draw_answers(
    engine: Engine,
    run: Run,
    snapshot: Snapshot,
    size: int,
    dimensions: Sequence[str],
    labels: Sequence[Label],
    back: Sequence[Draw],
) -> tuple[list[Label], Draw]:
    """Blank labels for answers that have none of those dimensions, and the record of the draw."""
    by_lot = snapshot.selection and snapshot.selection.flags in ("--sample", "--stop-early")
    if run.plan.cases < snapshot.case_count and not by_lot:
        engine.observer.warn(
            f"run {run.id} has {run.plan.cases:,} of the suite's {snapshot.case_count:,} cases, "
            "so its labels say nothing of the judge on the others. Label a whole run to gate one."
        )
    held = [each for each in labels if any(map(each.has, dimensions))]
    sampler = Sampler(judge_of(run, snapshot), size, held, back)
    async for case, row in rows_with_cases(engine.store, run, snapshot):
        sampler.add(case, row)
    if sampler.labelled:
        engine.observer.note(f"Left out {counted(sampler.labelled, 'answer')} already labelled.")
    drawn, draw = sampler.draw()
    if not drawn:
        message = f"run {run.id} has no answer {'left ' if sampler.labelled else ''}to label"
        raise BadInput(Problem(message, remedy="Name another run."))
    return drawn, draw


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
