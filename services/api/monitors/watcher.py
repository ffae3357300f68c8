"""Makes one monitor's windows into runs. Every api has a watcher for it, and none of them leads."""

import asyncio
import dataclasses
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.client.bodies import MonitorInfo
from calibrant.services.api.grants import check_grant
from calibrant.services.api.identity.callers import Caller
from calibrant.services.api.monitors.scope import Scope, scope_of, standing_of
from calibrant.services.api.refusals import as_told
from calibrant.services.api.server import Server
from calibrant.shared.calibration.status import read_standing
from calibrant.shared.cases import Case
from calibrant.shared.checks.expected import text_of
from calibrant.shared.checks.version import code_hash
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.logs import log
from calibrant.shared.operator.monitors import Monitor
from calibrant.shared.pipeline.budgets import check_team_budget
from calibrant.shared.pipeline.planning import plan_window
from calibrant.shared.pipeline.run_setup import JudgeFiles, Options, new_run, pin, plan_of
from calibrant.shared.rows import Answer, Recorded
from calibrant.shared.runs import Monitored, Plan, RunStatus
from calibrant.shared.spool import Spool
from calibrant.shared.store.late_spans import SCORED_IN_PART
from calibrant.shared.store.trace_drops import Drop
from calibrant.shared.store.windows import Next, Waiting, Windows, caller_of
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.prompts import Prompter
from calibrant.shared.times import DAY_S, moment

MOST_OPEN_RUNS = 2
# Released clients know no further purpose, and take this one for no evaluation.
_OPTIONS = Options(purpose="calibration")


class _Prepared(NamedTuple):
    scope: Scope
    plan: Plan
    judge_files: JudgeFiles


class Watcher:
    def __init__(self, server: Server, name: str, key: str, monitor: Monitor) -> None:
        self.suite = monitor.full_name(server.teams)
        self.name, self._monitor, self._node = name, monitor, server.node
        self._team = server.teams.owner(self.suite)
        self._intake = server.intake(Caller(caller_of(name), frozenset({"submit"}), self._team))
        self._store = self._intake.store
        self._key, self._windows = key, Windows(self._store.database, name, key)
        self._log = log.bind(suite=self.suite, monitor=name)
        self._registered = self._has_loaded = False
        self._refusal: str | None = None

    async def tick(self) -> None:
        if not self._registered:
            await self._windows.register(self._monitor.keep_days)
            self._registered = True
        refusal = None
        try:
            # No team's token feeds a misspelt suite, so no window would ever show the mistake.
            if not self._has_loaded:
                await self._load()
                self._has_loaded = True
            while await self._advance():
                pass
        except BadInput as error:
            if (refusal := str(error)) != self._refusal:
                self._log.error("monitor's traces wait", reason=refusal)
        finally:
            self._refusal = refusal
            await self._measure()

    async def info(self) -> MonitorInfo:
        """From the store and the suite, so it is the same on every replica."""
        monitor, scope, refusal = self._monitor, None, None
        try:
            scope = await self._scope(whole := await self._load())
            await self._prepare(whole, scope)
        except BadInput as error:
            refusal = str(as_told(error, self._intake.catalogue.tells_causes))
        waiting = await self._windows.waiting()
        window = await self._next(waiting)
        last = await self._store.runs.requested(caller_of(self.name), str(waiting.windows))
        rates = await self._store.monitored_rates.of_monitor(self.suite, self.name)
        return MonitorInfo(
            name=self.name,
            suite=self.suite,
            team=self._team,
            match=monitor.match,
            sample=monitor.sample,
            window_traces=self._size,
            window_minutes=monitor.window.minutes,
            keep_days=monitor.keep_days,
            checks=scope.checks if scope else [],
            dimensions=scope.dimensions if scope else [],
            left_out=scope.left_out if scope else {},
            waiting=waiting.episodes,
            unread=waiting.unread,
            why_unread=await self._windows.explanations(),
            dropped=await self._store.trace_drops.of(self._key),
            closes_at=moment(window.closes_at) if window else None,
            overdue_s=self._overdue_s(window),
            open_runs=waiting.open_runs,
            windows=waiting.windows,
            last_window=(last.plan.monitor or None) if last else None,
            last_run=RunStatus.of(last) if last else None,
            refusal=refusal,
            rates=rates.rates,
            unknown_rates=rates.unknown,
        )

    @property
    def _size(self) -> int:
        return min(self._monitor.window.traces, self._intake.limits.rows)

    async def _next(self, waiting: Waiting) -> Next | None:
        return await self._windows.next(waiting, self._size, self._monitor.window.minutes * 60)

    def _overdue_s(self, window: Next | None) -> float:
        return max(self._store.database.clock() - window.closes_at, 0) if window else 0

    async def _advance(self) -> bool:
        """Close a window if one is due, and say whether another may follow."""
        node, waiting = self._node, await self._windows.waiting()
        if waiting.open_runs >= MOST_OPEN_RUNS or not node.bus.connected:
            return False
        window = await self._next(waiting)
        if window is None:
            return False
        if len(window.traces) < self._size and window.closes_at > self._store.database.clock():
            return False
        whole = await self._load()
        scope, plan, judge_files = await self._prepare(whole, await self._scope(whole))
        suite = await self._with_traces(scope.suite, window, as_chat=bool(whole.spec.prompt))
        if len(suite.cases) < len(window.traces):  # Another api has taken them, or they expired.
            return True
        monitored = Monitored(
            name=self.name,
            window=window.number,
            opened_at=moment(window.opened_at),
            closed_at=moment(window.closes_at),
            left_out=scope.left_out,
            drift=self._monitor.drift,
            code=await asyncio.to_thread(_code_of, suite),
            scored_in_part=await self._store.trace_drops.total_if_since(
                Drop(self._key, "traces", SCORED_IN_PART), window.opened_at - DAY_S
            ),
            masked=await asyncio.to_thread(self._masked, suite),
            ignore_masks_in=self._monitor.ignore_masks_in,
        )
        plan = replace(plan, cases=len(suite.cases), monitor=monitored)
        plan = await pin(self._store, suite, plan, None, judge_files)
        caller, number = caller_of(self.name), str(window.number)
        wanted = new_run(plan, self._store.now(), served=True, caller=caller, request_id=number)
        if run := await self._windows.close(window, wanted, await self._windows.explanations()):
            self._log.info("window closed", window=window.number, run=run.id, rows=plan.rows)
            # Should this be cut short, the reconciler does it.
            job = await node.job(run.id, run.revision)
            await plan_window(node, job, 0, await self._store.leases.live())
        return True

    async def _load(self) -> LoadedSuite:
        catalogue = self._intake.catalogue
        return await catalogue.suite(catalogue.place(self.suite))

    async def _scope(self, whole: LoadedSuite) -> Scope:
        return await asyncio.to_thread(scope_of, whole, self.name, self._monitor.python_checks)

    async def _prepare(self, whole: LoadedSuite, scope: Scope) -> _Prepared:
        """Raises `BadInput` with why no window can be scored now."""
        if not (scope.checks or scope.dimensions):
            message = f"{whole.spec.name} has nothing to score a trace with"
            remedy = "Give it a check, or a judged dimension, that needs no ground truth."
            raise BadInput(Problem(message, remedy=remedy))
        spec = scope.suite.spec
        plan = self._intake.catalogue.place(self.suite).claim(plan_of(scope.suite, _OPTIONS))
        check_grant(spec, plan, ())
        await check_team_budget(self._store, spec, plan, scope.suite.unlisted)
        known = await asyncio.to_thread(read_standing, whole)
        standing = standing_of(spec.judge, whole.spec.judge, known)
        return _Prepared(scope, plan, JudgeFiles(standing, ()))

    async def _with_traces(self, suite: LoadedSuite, window: Next, *, as_chat: bool) -> LoadedSuite:
        cases, answers, prompter = Spool(Case, ()), Spool(Recorded, ()), Prompter(suite.spec)
        async for page in self._windows.episodes(window):
            cases.extend(_askable(each.case, prompter, as_chat) for each in page)
            answers.extend(Recorded(each.case.id, self._to_grade(each.answer)) for each in page)
        return dataclasses.replace(suite, cases=cases, recordings={self.name: answers})

    def _to_grade(self, answer: Answer) -> Answer:
        parts = (p for p in answer.masked_parts or () if p not in self._monitor.ignore_masks_in)
        return replace(answer, masked_parts=tuple(parts) or UNSET)

    def _masked(self, suite: LoadedSuite) -> int:
        return sum(bool(each.answer.masked_parts) for each in suite.recordings[self.name])

    async def _measure(self) -> None:
        waiting, metrics = await self._windows.waiting(), self._node.metrics
        labels = self._team or "", self.suite, self.name
        metrics.monitor_waiting.labels(*labels, "episode").set(waiting.episodes)
        metrics.monitor_waiting.labels(*labels, "unread").set(sum(waiting.unread.values()))
        metrics.monitor_overdue.labels(*labels).set(self._overdue_s(await self._next(waiting)))
        metrics.monitor_refused.labels(*labels).set(self._refusal is not None)


def _code_of(suite: LoadedSuite) -> dict[str, str]:
    """Each by itself, so that editing one check starts no other's rate afresh."""
    return {each: code_hash([each], suite.folder) or "" for each in suite.functions}


def _askable(case: Case, prompter: Prompter, as_chat: bool) -> Case:
    """Production may send a history that no golden case could have. It is then shown as text.

    `as_chat` keeps the suite's template off the case when its labels are calibrated on.
    """
    try:
        prompter.messages(case)
    except BadInput:
        case = replace(case, input=text_of(case.input))
    if as_chat and isinstance(case.input, str):
        return replace(case, input=[{"role": "user", "content": case.input}])
    return case
