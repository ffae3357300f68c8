"""Grades answers in other processes, since this one may be timing calls.

A thread would not do: it shares the GIL, so replies would wait to be read and look slow.
"""

import asyncio
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from calibrant.shared.callables import NO_CALLABLES, Callables
from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check, erred
from calibrant.shared.checks.grading import Grading
from calibrant.shared.episodes import is_episode
from calibrant.shared.grants import Grant
from calibrant.shared.pipeline.callable_checks import CallableChecks, Turns
from calibrant.shared.pipeline.grading_pool import GradingPool
from calibrant.shared.pipeline.grading_worker import OVERRUN, Item, Results, out_of_time
from calibrant.shared.pipeline.processes import Ended
from calibrant.shared.pipeline.sandbox import Sandbox
from calibrant.shared.rows import ANSWERED, Answer

TIME_LIMIT_S = 30
"""CPU time that the built-in checks may take over one answer."""

# A process takes longer to start than a small run does to grade. So short answers under quick
# checks are graded here, one to a turn of the event loop, until they have used this much CPU.
_ALLOWANCE_S = 0.05
_SHORT = 1000
# Nothing can stop a check here, so all else that it reads must be small too.
_SMALL = 8000
_MANY_ROWS = 1000
_QUICK = (
    *("contains", "equals", "final_answer", "forbidden_phrases", "max_cost", "max_latency"),
    *("max_repeated_calls", "max_steps", "max_tool_errors", "numeric", "one_of", "python"),
    *("retrieval", "state", "tool_calls"),
)
# Runs take turns at the workers with this many characters of answers.
_TURN = 2**17
_EDITED = erred("not graded: the Python checks were edited after the run began. Regrade the run.")


class CheckCode(NamedTuple):
    """How the code of a run's Python checks stands."""

    since: float = 0
    """When this process first saw the run. What was imported before may be out of date."""
    edited: bool = False
    """Since the run began. The checks then err, or results would be filed as the old code's."""
    grant: Grant = None


_AS_FOUND = CheckCode()


class Graders:
    """Starts processes as it needs them, and keeps them until it is closed."""

    def __init__(self, callables: Callables = NO_CALLABLES, turns: Turns | None = None) -> None:
        self._callables = callables
        self._in_process = CallableChecks(callables, turns)
        self._sandbox = Sandbox()
        self._workers = GradingPool(TIME_LIMIT_S)
        self._allowance_s = _ALLOWANCE_S
        self._starting: asyncio.Task[list[Results]] | None = None

    async def grade(
        self,
        folder: str,
        checks: Sequence[Check],
        answers: Sequence[tuple[Case, Answer]],
        *,
        code: CheckCode = _AS_FOUND,
    ) -> list[Results]:
        """Each answer's results, in order: those of `checks`, then those of its case's own.

        `folder` is where the suite's Python checks are found.
        """
        grading = Grading(checks)
        items = [Item(case, answer, []) for case, answer in answers]
        await asyncio.gather(
            *(
                self._call_functions(folder, grading, i, code)
                for i in items
                if grading.functions(i.case)
            )
        )
        graded: list[Results] = []
        for item in items:
            if not (self._allowance_s > 0 and _is_quick(checks, item)):
                break
            started = time.thread_time()
            graded.append(item.graded(grading))
            self._allowance_s -= time.thread_time() - started
            await asyncio.sleep(0)
        return graded + await self._grade_in_turns(checks, items[len(graded) :])

    def expect(self, rows: int) -> None:
        """A large run will need a worker, and its calls would stall while one starts."""
        if rows > _MANY_ROWS and self._starting is None:
            self._allowance_s = 0
            self._starting = asyncio.create_task(self._grade_elsewhere([], []))

    async def close(self) -> None:
        if self._starting:
            await self._starting
        await asyncio.gather(self._sandbox.close(), self._workers.close())

    async def _call_functions(
        self, folder: str, grading: Grading, item: Item, code: CheckCode
    ) -> None:
        if item.answer.status not in ANSWERED:
            return
        in_files = []
        for check in grading.functions(item.case):
            if check.function in self._callables:
                result = await self._in_process.run(check, item.case, item.answer)
                item.called.append((check, result))
            elif code.edited:
                item.called.append((check, _EDITED))
            else:
                in_files.append(check)
        called = await self._sandbox.run(
            folder, in_files, item.case, item.answer, code.since, code.grant
        )
        item.called.extend(called.items())

    async def _grade_in_turns(self, checks: Sequence[Check], items: list[Item]) -> list[Results]:
        """No more of them wait for a worker than there are cores, so that other runs get theirs."""
        cores = self._workers.cores
        is_cheap = _are_quick(checks, [own for item in items for own in item.case.checks])
        turns = list(_turns(items, len(items) if is_cheap else math.ceil(len(items) / cores)))
        waiting, graded = iter(enumerate(turns)), dict[int, list[Results]]()

        async def take_turns() -> None:
            for place, turn in waiting:
                graded[place] = await self._grade_elsewhere(checks, turn)

        await asyncio.gather(*(take_turns() for _ in turns[:cores]))
        return [results for place in range(len(turns)) for results in graded[place]]

    async def _grade_elsewhere(self, checks: Sequence[Check], items: list[Item]) -> list[Results]:
        """If the worker dies, each answer is tried alone, and errs only if it does so again."""
        with suppress(Ended, OSError):
            return await self._workers.ask(checks, items)
        return [await self._grade_alone(checks, item) for item in items]

    async def _grade_alone(self, checks: Sequence[Check], item: Item) -> Results:
        try:
            [results] = await self._workers.ask(checks, [item])
        except (Ended, OSError) as error:
            failure = erred(f"not graded: Calibrant's grading worker failed ({error})")
            if isinstance(error, Ended) and error.status == -OVERRUN:
                failure = out_of_time(TIME_LIMIT_S)
            return dict.fromkeys(Grading(checks).result_names(item.case), failure)
        return results


def _is_quick(checks: Sequence[Check], item: Item) -> bool:
    if not _are_quick(checks, item.case.checks) or _size(item) > _SHORT:
        return False
    return len(msgspec.json.encode((checks, item.case))) <= _SMALL


def _are_quick(checks: Sequence[Check], own: Sequence[dict[str, object]]) -> bool:
    kinds = [*(check.kind for check in checks), *(each.get("kind") for each in own)]
    ways = [getattr(check, "compare", None) for check in checks]
    if "math" in (*ways, *(each.get("compare") for each in own)):
        return False  # One short formula can take seconds.
    return all(kind in _QUICK for kind in kinds)


def _size(item: Item) -> int:
    """An episode's last reply says nothing of how much there is to read, or to send."""
    answer = item.answer
    if is_episode(answer):
        return len(msgspec.json.encode((answer, item.case.expected)))
    calls = msgspec.json.encode(answer.tool_calls) if answer.tool_calls else b""
    return len(answer.output) + len(calls)


def _turns(items: list[Item], most: int) -> Iterator[list[Item]]:
    start = size = 0
    for end, item in enumerate(items, 1):
        size += _size(item)
        if size >= _TURN or end - start == most or end == len(items):
            yield items[start:end]
            start, size = end, 0
