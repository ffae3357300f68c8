"""Opening a round of labelling in the browser, and reading what it has yielded."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from calibrant.client.bodies import RoundChoice, RoundInfo
from calibrant.services.engine.core import Engine, Observer
from calibrant.services.engine.labelling.drawing import asked_dimensions, draw_answers, judge_of
from calibrant.services.engine.labelling.pair_rounds import draw_pair_round, round_pairs
from calibrant.shared.calibration.draws import read_draws
from calibrant.shared.calibration.evidence import Evidence, read_evidence
from calibrant.shared.calibration.held_out import held_ids
from calibrant.shared.calibration.labels import labels_path, suite_labels
from calibrant.shared.calibration.returns import require_scale
from calibrant.shared.calibration.rounds.board import Board
from calibrant.shared.calibration.rounds.merging import Gathered, gather, yielded
from calibrant.shared.calibration.rounds.model import (
    DEFAULT_SIZE,
    DEFAULT_TWICE,
    LARGEST_SIZE,
    Drawn,
    Round,
    RoundLabels,
    class_counts,
)
from calibrant.shared.calibration.rubric_text import rubric, rubrics_of, wording_of
from calibrant.shared.errors import BadInput, Conflict, Problem
from calibrant.shared.hashing import digest
from calibrant.shared.runs import Run
from calibrant.shared.store import Store
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.prompts import Prompter


def round_choice(
    size: int | None, twice: float | None, dimensions: Sequence[str], *, more: bool
) -> RoundChoice:
    if size is not None and not 1 <= size <= LARGEST_SIZE:
        raise BadInput(f"--size must be from 1 to {LARGEST_SIZE:,}.")
    if twice is not None and not 0 <= twice <= 1:
        raise BadInput("--twice must be a share from 0 to 1, such as 0.2.")
    return RoundChoice(size=size, twice=twice, dimensions=tuple(dimensions), more=more)


async def open_round(
    engine: Engine, run: Run, suite: LoadedSuite | None, choice: RoundChoice
) -> Round:
    """The run's latest round, or a new one. `suite` has the labels that need not be given again."""
    store = engine.store
    rounds = [each for each in await store.rounds.all() if each.run == run.id]
    asked = set(choice.dimensions)
    alike = [each for each in rounds if not asked or asked == each.rubric.dimensions.keys()]
    if not alike:
        return await _draw(engine, run, suite, choice, rounds)
    if choice.more and not (await store.rounds.board(alike[-1])).untouched:
        last = alike[-1]
        twice = last.twice if choice.twice is None else choice.twice
        choice = replace(choice, dimensions=tuple(last.rubric.dimensions), twice=twice)
        return await _draw(engine, run, suite, choice, rounds)
    return alike[-1]


async def _draw(
    engine: Engine, run: Run, suite: LoadedSuite | None, choice: RoundChoice, rounds: list[Round]
) -> Round:
    store = engine.store
    if run.plan.compares:
        return await draw_pair_round(engine, run, suite, choice, rounds)
    snapshot = await store.content.snapshot(run.plan.snapshot)
    judge = judge_of(run, snapshot)
    if run.state != "decided":
        raise Conflict(f"Run {run.id} has not ended, so its first answers would stand for all.")
    names = asked_dimensions(judge, choice.dimensions)
    today = (suite and suite.spec.judge) or judge
    asked = Judge(
        dimensions={name: replace(judge.dimensions[name], floor=None) for name in names},
        locales=judge.locales,
        agreement=replace(judge.agreement, held_out=today.agreement.held_out),
    )
    if suite:
        require_same_rubric(suite, rubrics_of(asked), Observer())
    evidence = await asyncio.to_thread(read_evidence, suite) if suite else Evidence()
    # On a server, the earlier rounds may not have been fetched yet.
    earlier = [await round_labels(store, each) for each in rounds]
    held = gather(
        list(evidence.labels), list(evidence.draws), earlier, labels_path(suite) if suite else None
    )
    size = choice.size or DEFAULT_SIZE
    labels, draw = await draw_answers(engine, run, snapshot, size, names, *held)
    counts = class_counts(asked, ((label.locale, label.labels) for label in held.labels))
    aside = held_ids([*held.labels, *labels], asked.agreement.held_out or 0, evidence.held_out)
    counts_aside = class_counts(asked, ((e.locale, e.labels) for e in held.labels if e.id in aside))
    round = Round(
        id=digest([run.id, sorted(names), len(rounds)])[:12],
        suite=run.plan.suite,
        filed_as=run.plan.filed_as,
        run=run.id,
        rubric=asked,
        locales=tuple(label.locale for label in labels),
        twice=DEFAULT_TWICE if choice.twice is None else choice.twice,
        earlier=tuple((*key, count) for key, count in counts.items()),
        held_out=frozenset(item for item, label in enumerate(labels) if label.id in aside),
        earlier_held_out=tuple((*key, count) for key, count in counts_aside.items()),
        secret=secrets.token_hex(32),
    )
    prompter = Prompter(snapshot.suite)
    items = [Drawn(label, prompter.call(label.case()).messages) for label in labels]
    return await store.rounds.add(round, items, replace(draw, round=round.id))


def describe_round(board: Board) -> RoundInfo:
    round, labelled = board.round, len(board.scores())
    return RoundInfo(
        round=round.id,
        suite=round.suite,
        run=round.run,
        page=f"/label/{round.id}",
        dimensions=tuple(round.rubric.dimensions),
        size=round.size,
        twice=round.twice,
        labelled=labelled,
        skipped=round.size - labelled - board.untouched,
    )


async def round_labels(store: Store, round: Round) -> RoundLabels:
    if round.of_pairs:
        return await round_pairs(store, round)
    board, draw = await store.rounds.board(round), await store.rounds.draw(round)
    items = await store.rounds.items(round, board.scores())
    return yielded(board, draw, [item.label for item in items])


def require_same_rubric(suite: LoadedSuite, shown: Mapping[str, str], observer: Observer) -> None:
    """Raises `BadInput` if scores by those rubrics would mean something else in the suite today."""
    judge = suite.spec.judge
    for name in shown:
        if judge is None or name not in judge.dimensions:
            message = "is in the run's rubric, and no longer in the suite's"
            remedy = "Restore it, or run the suite again and label that run."
            raise BadInput(Problem(message, str(suite.path), field=name, remedy=remedy))
        require_scale(suite.path, judge, {name: {shown[name]}})
        if wording_of(shown[name]) != wording_of(rubric(judge, name)):
            observer.warn(
                f"{name}: the description or anchors have changed since the run, and the page has "
                "the run's. Check that its scores still apply, or label a new run."
            )


def held_by(suite: LoadedSuite) -> Gathered:
    return Gathered(suite_labels(suite), read_draws(labels_path(suite)))
