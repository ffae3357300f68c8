"""Keeping a suite's labels file up to date with rounds of labelling, here or on a server."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from calibrant.client import Client, RoundChoice
from calibrant.services.engine.core import Engine, Observer
from calibrant.services.engine.labelling.pair_rounds import keep_pairs
from calibrant.services.engine.labelling.rounds import (
    held_by,
    open_round,
    require_same_rubric,
    round_labels,
)
from calibrant.services.engine.labelling.summary import changes, describe_labels
from calibrant.shared.calibration.draws import write_draws
from calibrant.shared.calibration.labels import labels_path, require_writable, write_labels
from calibrant.shared.calibration.pairs.labels import describe_pairs, read_pair_labels
from calibrant.shared.calibration.rounds.merging import Gathered, gather, overruled
from calibrant.shared.calibration.rounds.model import Round, RoundLabels
from calibrant.shared.calibration.rubric_text import rubrics_of
from calibrant.shared.calibration.stored import sole_writer
from calibrant.shared.errors import BadInput, NotFound, Problem
from calibrant.shared.phrasing import counted
from calibrant.shared.report.text import plain
from calibrant.shared.runs import Run
from calibrant.shared.suite.loading import LoadedSuite


class _Written(NamedTuple):
    rounds: Sequence[RoundLabels]
    before: Gathered
    after: Gathered


@dataclass(frozen=True)
class OwnRound:
    """A round whose suite is on this machine."""

    engine: Engine
    suite: LoadedSuite
    round: Round
    at_first: Gathered

    async def keep(self) -> None:
        try:
            await self.write()
        except BadInput as error:
            raise BadInput(
                f"That is stored, but the suite's labels cannot take it yet: {error}\n"
                "Mend that, and try again."
            ) from None

    async def write(self) -> _Written:
        """With the run's other rounds, which a kill may have kept from the file."""
        store = self.engine.store

        async def read() -> list[RoundLabels]:
            rounds = [each for each in await store.rounds.all() if each.run == self.round.run]
            return [await round_labels(store, each) for each in rounds]

        return await _write(self.suite, read)

    async def close(self) -> str:
        """Says what has changed since it was opened."""
        written = await self.write()
        if self.round.of_pairs:
            return describe_pairs(self.suite.folder, read_pair_labels(self.suite.folder))
        observer = self.engine.observer
        # It names the targets that have no label yet, and so tells whose the others were.
        if not (await self.engine.store.rounds.board(self.round)).untouched:
            _describe(observer, self.suite, written.after)
        return _report(observer, self.suite, written._replace(before=self.at_first))


async def open_own_round(
    engine: Engine, run: Run, suite: LoadedSuite, choice: RoundChoice
) -> OwnRound:
    require_writable(labels_path(suite))
    at_first = held_by(suite)
    round = await open_round(engine, run, suite, choice)
    if not round.of_pairs:
        require_same_rubric(suite, rubrics_of(round.rubric), engine.observer)
    own = OwnRound(engine, suite, round, at_first)
    await own.write()
    for other in await engine.store.rounds.all():
        if other.suite == round.suite and other.run != round.run:
            board = await engine.store.rounds.board(other)
            if board.reached and board.untouched:
                engine.observer.note(
                    f"An earlier run has {counted(board.untouched, 'answer')} left to label: "
                    f"`calibrant label {other.run}` goes on with those."
                )
    return own


async def fetch(client: Client, suite: LoadedSuite, run: str | None, observer: Observer) -> str:
    """Take a server's labels into the suite's, and say what that changed."""

    async def read() -> list[RoundLabels]:
        async with client:
            rounds = [r for r in await client.labels(suite.spec.name) if run in (None, r.run)]
        if not rounds:
            of = f"run {run}" if run else suite.spec.name
            remedy = "Open one with `calibrant label RUN --server URL`."
            raise NotFound(Problem(f"the server has no round of labelling for {of}", remedy=remedy))
        for each in filter(lambda round: round.labels, rounds):
            shown = {name: each.draw.rubrics[name] for name in each.draw.reached}
            try:
                require_same_rubric(suite, shown, observer)
            except BadInput as error:
                remedy = "To fetch another run's labels alone, pass --run."
                cause = Problem(f"those are the labels of run {each.run}", remedy=remedy)
                raise BadInput([*error.problems, cause]) from None
        return rounds

    written = await _write(suite, read)
    _describe(observer, suite, written.after)
    said, pairs = _report(observer, suite, written), read_pair_labels(suite.folder)
    return f"{said}\n{describe_pairs(suite.folder, pairs)}" if pairs else said


async def _write(
    suite: LoadedSuite, read: Callable[[], Awaitable[Sequence[RoundLabels]]]
) -> _Written:
    """The rounds are `read` under the lock, so that no writer puts back what another replaced."""
    require_writable(path := labels_path(suite))

    def write(rounds: Sequence[RoundLabels]) -> _Written:
        keep_pairs(suite, rounds)
        before = held_by(suite)
        after = gather(*before, rounds, path)
        # In this order, a kill between the two leaves at worst a row that seems skipped.
        if after.draws != before.draws:
            write_draws(path, after.draws)
        if after.labels != before.labels:
            write_labels(path, after.labels)
        return _Written(rounds, before, after)

    async def locked() -> _Written:
        async with sole_writer(path):
            return await asyncio.to_thread(write, await read())

    # A browser that goes away cancels its request, and the thread would write on without the lock.
    return await asyncio.shield(locked())


def _describe(observer: Observer, suite: LoadedSuite, held: Gathered) -> None:
    assert suite.spec.judge is not None
    describe_labels(observer, held.labels, suite.spec.judge, held.draws)


def _report(observer: Observer, suite: LoadedSuite, written: _Written) -> str:
    rounds, before, after = written
    for name, opinions in (pair for each in rounds for pair in each.skipped.items()):
        for opinion in opinions:
            observer.note(plain(f"{opinion.by} skipped {name}: {opinion.note}"))
    for difference in overruled(after.labels):
        observer.warn(plain(difference))
    return f"{labels_path(suite)}: {changes(before.labels, after.labels)}."
