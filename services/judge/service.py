from functools import partial

from msgspec.structs import replace

from calibrant.services.judge.chain import score, unscored
from calibrant.shared.cases import Call
from calibrant.shared.pipeline.call_worker import CallWorker
from calibrant.shared.pipeline.job import Job
from calibrant.shared.pipeline.target_clients import TargetClient
from calibrant.shared.rows import Answer, JudgedBy, Row
from calibrant.shared.rubric.prompt import judge_call, prompt_of
from calibrant.shared.runs import Stage, judge_name
from calibrant.shared.store.work import Task
from calibrant.shared.suite.judge import Judge


class Judging(CallWorker):
    stage = Stage.JUDGE
    role = "judge"

    async def work(self, job: Job, tasks: list[Task]) -> None:
        members = [self.clients.get(job, m.model or m.kind, m) for m in _judge(job).chain]
        await members[0].run([partial(self._score, job, members, t) for t in tasks], job.stopped)

    def abandoned(self, job: Job, task: Task, reason: str) -> Row:
        scores = unscored(_judge(job), reason)
        by = JudgedBy(error=reason, prompt=prompt_of(_call(job, task)))
        return replace(task.answered, judge=scores, judged_by=by)

    async def _score(self, job: Job, members: list[TargetClient], task: Task) -> None:
        hold = self.hold(job, task)

        async def ask(position: int, call: Call) -> Answer:
            return await members[position].ask(job, judge_name(position), call, hold)

        judge, row = _judge(job), task.answered
        call = _call(job, task)
        judgement = await score(judge, job.suite.targets[row.target], row, call, ask)
        row = replace(row, judge=judgement.scores, judged_by=judgement.by)
        await self.finish(job, task.number, row, judgement.spent)


serve = Judging.serve


def _call(job: Job, task: Task) -> Call:
    row = task.answered
    asked = job.prompter(row.target).call(task.case)
    return judge_call(_judge(job), task.case, asked, row, as_reply=_keeps_to_replies(job))


def _keeps_to_replies(job: Job) -> bool:
    """What an agent reports beside its reply must not take it out of its judge's calibration."""
    standing, plays = job.snapshot.standing, job.suite.environment or job.suite.user
    return bool(job.plan.evaluates and not plays and standing and standing.knows_only_replies)


def _judge(job: Job) -> Judge:
    assert job.judge is not None, "only rows of a judged run reach this stage"
    return job.judge
