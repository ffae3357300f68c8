from collections.abc import Awaitable
from functools import partial
from weakref import WeakKeyDictionary, WeakSet

import msgspec
from msgspec.structs import replace

from calibrant.services.runner.late_spans import LateSpans
from calibrant.services.runner.playing import Episodes
from calibrant.shared.agent_reports import with_given_messages
from calibrant.shared.caching import answerer, may_answer, may_be_kept
from calibrant.shared.cases import Call, Case
from calibrant.shared.hashing import digest
from calibrant.shared.pipeline.batching import Batcher
from calibrant.shared.pipeline.call_worker import CallWorker
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.worker import together
from calibrant.shared.providers import import_code
from calibrant.shared.providers.base import to_keep
from calibrant.shared.providers.pricing import with_cost
from calibrant.shared.providers.traced.watch import WATCH
from calibrant.shared.reasoning import without_reasoning
from calibrant.shared.rows import (
    NO_FAULTS,
    Answer,
    Faults,
    Row,
    decode_row,
    not_asked,
    with_faults,
)
from calibrant.shared.runs import Stage
from calibrant.shared.store.work import Task
from calibrant.shared.suite.targets import PythonTarget, Target

_NOT_RECORDED = not_asked("the recording has no answer to this case")


class Runner(CallWorker):
    stage = Stage.ANSWER
    role = "target"

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._episodes = Episodes(node)
        self._imported: WeakSet[Job] = WeakSet()
        self._late: WeakKeyDictionary[Job, dict[str, LateSpans]] = WeakKeyDictionary()
        self._cache: Batcher[None, tuple[str, Answer]] = Batcher(
            lambda _, entries: node.store.content.cache(entries)
        )

    async def close(self) -> None:
        await super().close()
        await self._episodes.close()

    async def work(self, job: Job, tasks: list[Task]) -> None:
        # The rows of one message are all of one target.
        index = job.plan.locate(tasks[0].number)[1]
        if job.plan.targets[index] in job.snapshot.recordings:
            await self._replay(job, index, tasks)
        else:
            await self._answer(job, index, tasks)

    def abandoned(self, job: Job, task: Task, reason: str) -> Row:
        return decode_row(_row(_opening(job, task), not_asked(reason)))

    async def _replay(self, job: Job, index: int, tasks: list[Task]) -> None:
        name, target = job.plan.targets[index], job.targets[index]
        recording = job.snapshot.recordings[name]
        wanted = [(task.case.id, job.plan.locate(task.number)[2]) for task in tasks]

        def completed(answer: Answer | None, case: Case) -> Answer:
            if answer is None:
                return _NOT_RECORDED
            if answer.messages:
                answer = with_given_messages(job.prompter(name).messages(case), answer)
            model = answer.model or target.model
            return with_cost(replace(without_reasoning(answer), model=model, replayed=True), target)

        answers = await self.node.store.content.recorded(recording, wanted)
        await together(
            self.move(
                job,
                task.number,
                Stage.GRADE,
                _row(_opening(job, task), completed(answer, task.case)),
            )
            for task, answer in zip(tasks, answers, strict=True)
        )

    async def _answer(self, job: Job, index: int, tasks: list[Task]) -> None:
        name, target = job.plan.targets[index], job.targets[index]
        client = self.clients.get(job, name, target)
        prompter = job.prompter(name)
        calls = {task.number: prompter.call(task.case) for task in tasks}
        openings = {task.number: _opening(job, task) for task in tasks}
        keys, cached = await self._look_up(job, target, tasks, calls)
        if name in job.plan.fresh:
            cached = {}
        # An earlier release may have cached an answer with its reasoning, and any run
        # may have cached one before there was a price.
        cached = {
            n: replace(with_cost(without_reasoning(hit), target), cached_from=answerer(target))
            for n, hit in cached.items()
        }
        earlier = await self.node.store.faults.of(job.run, list(calls))
        late = self._late.setdefault(job, {}).setdefault(name, LateSpans(self.node, name))

        def store(task: Task, answer: Answer) -> Awaitable[None]:
            if faults := earlier.get(task.number):
                answer = with_faults(faults, answer)
            row = _row(openings[task.number], answer)
            return self.move(job, task.number, Stage.GRADE, row, task.to_charge())

        async def keep(number: int, faults: Faults) -> None:
            # Should this process end before the retry does, the agent's record is not wiped.
            if faults.crashes or faults.timeouts:
                so_far = earlier.get(number, NO_FAULTS) + faults
                await self.node.store.faults.keep(job.run, number, so_far)

        async def ask(task: Task) -> None:
            hold, on_retry = self.hold(job, task), partial(keep, task.number)
            WATCH.set(late.watch)  # Of this slot's task, until its next step.
            if job.suite.plays_episode(task.case):
                answer = await self._episodes.play(job, name, client, task.case, hold, on_retry)
            else:
                answer = to_keep(await client.ask(job, name, calls[task.number], hold, on_retry))
            await late.before_storing(job, task.number)
            await store(task, answer)
            if not keys:
                return
            entry = None
            if may_be_kept(with_faults(earlier.get(task.number, NO_FAULTS), answer)):
                entry = keys[task.number], replace(answer, replayed=True)
            for due in late.to_cache(entry):
                await self._cache.put(None, due, len(due[1].output))

        hits = [task for task in tasks if task.number in cached]
        await together(store(task, cached[task.number]) for task in hits)
        misses = [partial(ask, task) for task in tasks if task.number not in cached]
        if misses:
            await self._import_code(job)
        numbers = {task.number for task in tasks} - cached.keys()
        late.unanswered |= numbers
        try:
            await client.run(job, misses, job.why_stopped(name))
        finally:
            late.unanswered -= numbers

    async def _import_code(self, job: Job) -> None:
        """Before the run's first call, since a slow import would hold up others' replies."""
        if job not in self._imported and not job.stale_code:
            self._imported.add(job)
            judges = job.judge.chain if job.judge and self.node.only else ()
            users = [job.suite.user.model] if job.suite.user else []
            await import_code([*job.targets, *judges, *users], job.folder)

    async def _look_up(
        self, job: Job, target: Target, tasks: list[Task], calls: dict[int, Call]
    ) -> tuple[dict[int, str], dict[int, Answer]]:
        """Each row's key in the cache, and the answers that the cache has."""
        if not (job.plan.cache and may_answer(job.suite)):
            return {}, {}
        who: tuple[object, ...] = target.identity(), job.place_of(target)
        if job.plan.team:
            who += (("team", job.plan.team),)
        if isinstance(target, PythonTarget) and target.function in self.node.callables:
            fingerprint = self.node.callables.fingerprint(target.function)
            if fingerprint.unseen:
                return {}, {}
            who += (fingerprint.digest,)
        keys = {
            task.number: digest(
                (
                    who,
                    calls[task.number],
                    job.plan.locate(task.number)[2],
                    *_turns_key(job, task.case),
                )
            )
            for task in tasks
        }
        found = await self.node.store.content.cached(keys.values())
        return keys, {number: found[key] for number, key in keys.items() if key in found}


serve = Runner.serve


def _turns_key(job: Job, case: Case) -> tuple[object, ...]:
    """What a scripted episode adds to a cache key. A single reply keeps the key that it had."""
    return (case.turns, job.suite.max_steps) if case.turns else ()


class _Place(msgspec.Struct):
    """What a `Row` has at this stage beside its answer."""

    case: str
    target: str
    repeat: int
    tags: tuple[str, ...]
    locale: str | None
    cluster: str | None
    case_hash: str
    pair_hash: str | msgspec.UnsetType


def _opening(job: Job, task: Task) -> bytes:
    """A row's JSON up to its answer. Making a `Row` of each reply would cost four times as much."""
    _, target, repeat = job.plan.locate(task.number)
    case = task.case
    place = _Place(
        case=case.id,
        target=job.plan.targets[target],
        repeat=repeat,
        tags=case.tags,
        locale=case.locale,
        cluster=case.cluster,
        case_hash=case.content_hash(),
        pair_hash=case.pair_hash(),
    )
    return msgspec.json.encode(place)[:-1] + b","


def _row(opening: bytes, answer: Answer) -> bytes:
    return opening + msgspec.json.encode(answer)[1:]
