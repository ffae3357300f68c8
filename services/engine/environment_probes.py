"""Plays the audit's agents in the suite's environment, and watches whether it stays fresh.

Cases are tried one at a time, so that a change in the state can have only one cause.
"""

import time
from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from itertools import islice
from typing import Any

from msgspec import UNSET

from calibrant.services.engine.core import Observer
from calibrant.services.runner.episode import Episode
from calibrant.services.runner.users import Script
from calibrant.shared.audit.agents import Agent, visible_text, worthless_agents
from calibrant.shared.audit.model import Control
from calibrant.shared.audit.probe import Probe, right_agent, tests_the_case
from calibrant.shared.audit.truth import Truth
from calibrant.shared.cases import Call
from calibrant.shared.checks.grading import Grading
from calibrant.shared.checks.json_values import differences
from calibrant.shared.environments import (
    environment_problems,
    environment_secrets,
    open_environment,
)
from calibrant.shared.environments.base import Environment, EnvironmentFailed
from calibrant.shared.errors import Interrupted
from calibrant.shared.phrasing import counted
from calibrant.shared.providers.redaction import Redactor
from calibrant.shared.rows import Answer
from calibrant.shared.spool import Spool
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.prompts import Prompter
from calibrant.shared.suite.targets import RecordedTarget

_FAILED_STARTS = 3
"""In a row, after which no more cases are tried. Each may take the whole of `timeout_s`."""
_QUIET_S = 15


async def probe_environment(
    suite: LoadedSuite, limit: int | None, observer: Observer
) -> Spool[Probe]:
    count = min(len(suite.cases), limit or len(suite.cases))
    observer.note(f"Calling the environment's tools for {counted(count, 'case')}.")
    probes, failed = Spool(Probe, ()), 0
    grading, prompter = Grading(suite.spec.checks), Prompter(suite.spec)
    told_at = time.monotonic()
    for case in islice(suite.cases, count):
        if time.monotonic() - told_at >= _QUIET_S:
            observer.note(f"{len(probes):,} of {count:,} done.")
            told_at = time.monotonic()
        if observer.wants_to_stop():
            raise Interrupted("Interrupted.")
        probe = Probe(tried=False)
        if failed < _FAILED_STARTS:
            truth = Truth.of(case, grading, in_episodes=True)
            probe = await _Attempt(suite, truth, prompter.call(case)).probe()
            failed = failed + 1 if probe.failure else 0
        probes.extend([probe])
    return probes


class _Attempt:
    def __init__(self, suite: LoadedSuite, truth: Truth, opening: Call) -> None:
        assert suite.spec.environment
        self._suite, self._spec = suite, suite.spec.environment
        self._truth, self._opening = truth, opening
        self._overlapping = False

    async def probe(self) -> Probe:
        suite = self._suite
        if problems := list(environment_problems(self._spec, suite.folder, suite.callables)):
            return Probe(failure="; ".join(problems))
        try:
            return await self._probe()
        except EnvironmentFailed as error:
            when = "while another was open: " * self._overlapping
            return Probe(failure=when + self._redactor().error(str(error)))

    async def _probe(self) -> Probe:
        answers: dict[Control, Answer] = {}
        starts: list[Any] = []
        beside: list[Any] = []
        async with AsyncExitStack() as stack:
            first = await stack.enter_async_context(self._open())
            tools, fresh = first.tools, await self._state(first)
            agents = worthless_agents(tools, visible_text(self._opening, self._truth.case.turns))
            answers["does_nothing"] = await self._play(agents.pop("does_nothing"), first)
            if right := right_agent(self._truth, tools, fresh, self._suite.spec.max_steps):
                agents = {"says_done": agents["says_done"], "right": right, **agents}
            # The first stays open, as the environment of a row that runs at the same time would.
            self._overlapping = _rows_overlap(self._suite) and not answers["does_nothing"].ended_by
            if not self._overlapping:
                await stack.aclose()
            for name, agent in agents.items():
                async with self._open() as environment:
                    starts.append(await self._state(environment))
                    answers[name] = await self._play(agent, environment)
                    beside += [await self._state(first)] if self._overlapping else []
        self._overlapping = False
        if fresh is not UNSET:
            async with self._open() as last:
                starts.append(await self._state(last))
        played = answers.get("right")
        if played and not tests_the_case(self._truth, tools, fresh, played):
            del answers["right"]
        return Probe(
            tools=tuple(tool.name for tool in tools),
            fresh=fresh,
            answers=answers,
            # No call is made until after the second of `starts`.
            unsteady=_first_change(fresh, starts[:2]),
            inherited=_first_change(fresh, starts[2:]),
            shared=_first_change(fresh, beside),
        )

    def _open(self) -> AbstractAsyncContextManager[Environment]:
        suite = self._suite
        return open_environment(self._spec, self._truth.written, suite.folder, suite.callables)

    async def _play(self, agent: Agent, environment: Environment) -> Answer:
        """A simulated user is never asked: without `turns`, the first reply ends the episode."""
        turns = self._truth.case.turns

        async def ask(call: Call) -> Answer:
            return agent.step(call, len(turns))

        episode = Episode(self._suite.spec, self._opening, ask, Script(turns), is_model=False)
        return self._redactor().answer(await episode.play(environment, self._redactor()))

    async def _state(self, environment: Environment) -> Any:
        return self._redactor().answer(Answer(state=await environment.state())).state

    def _redactor(self) -> Redactor:
        return Redactor(environment_secrets(self._spec))


def _rows_overlap(suite: LoadedSuite) -> bool:
    """With no live target in the suite, one may be given for a run, and would make several."""
    targets = suite.spec.targets.values()
    return sum(each.concurrency for each in targets if not isinstance(each, RecordedTarget)) != 1


def _first_change(fresh: Any, states: Iterable[Any]) -> str | None:
    told = (state for state in states if UNSET not in (fresh, state))
    return next((place for state in told for place in differences(fresh, state)), None)
