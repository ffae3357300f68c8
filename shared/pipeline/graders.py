"""Grades answers with a suite's checks, users' Python functions included."""

import asyncio
import time
from collections.abc import Sequence

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check
from calibrant.shared.checks.grading import Grading
from calibrant.shared.pipeline.sandbox import Sandbox
from calibrant.shared.rows import Answer, CheckResult

_TURN_S = 0.004


class Graders:
    """Starts processes as it needs them, and keeps them until it is closed."""

    def __init__(self) -> None:
        self._sandbox = Sandbox()

    async def grade(
        self, folder: str, checks: Sequence[Check], answers: Sequence[tuple[Case, Answer]]
    ) -> list[dict[str, CheckResult]]:
        """Each answer's results, in order: those of `checks`, then those of its case's own.

        `folder` is where the suite's Python checks are found.
        """
        grading = Grading(checks)
        running = {
            place: self._sandbox.run(folder, functions, case, answer)
            for place, (case, answer) in enumerate(answers)
            if (functions := grading.functions(case))
        }
        called = dict(zip(running, await asyncio.gather(*running.values()), strict=True))
        graded = []
        turn_ends = time.monotonic() + _TURN_S
        for place, (case, answer) in enumerate(answers):
            graded.append(grading.grade(case, answer, called.get(place, {})))
            # Long answers must not keep heartbeats, or other services in this process, waiting.
            if time.monotonic() > turn_ends:
                await asyncio.sleep(0)
                turn_ends = time.monotonic() + _TURN_S
        return graded

    async def close(self) -> None:
        await self._sandbox.close()
