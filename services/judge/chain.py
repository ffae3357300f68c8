"""Scoring one answer: each member of the chain in turn, until one gives scores."""

from collections.abc import Awaitable, Callable
from decimal import Decimal

import msgspec

from calibrant.shared.cases import Call
from calibrant.shared.rows import ANSWERED, UNCOVERED, Answer, JudgedBy, Row, Score, Usage
from calibrant.shared.rubric.family import same_family
from calibrant.shared.rubric.prompt import material_of, retry_call
from calibrant.shared.rubric.reply import read_scores
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.targets import Target
from calibrant.shared.usage import why_unpriced

Ask = Callable[[int, Call], Awaitable[Answer]]
"""Puts a call to the member at that position of the chain."""

_OWN_FAMILY = "the judge is of the target's own model family; see `allow_same_family`"


class Judgement(msgspec.Struct, frozen=True):
    scores: dict[str, Score]
    by: JudgedBy
    spent: Decimal
    """The known part of the cost. `by.cost_usd` is None unless all of it is known."""


def unscored(judge: Judge, reason: str) -> dict[str, Score]:
    return dict.fromkeys(judge.dimensions, Score(None, reason))


async def score(judge: Judge, target: Target, row: Row, call: Call, ask: Ask) -> Judgement:
    replies: list[Answer] = []
    shown = material_of(call)
    scores, outage = unscored(judge, _OWN_FAMILY), None
    for position, member in enumerate(judge.chain):
        if not judge.allow_same_family and same_family(member, target, row.model):
            continue
        replies.append(reply := await ask(position, call))
        scores = _read(judge, reply, shown)
        if reply.status not in UNCOVERED and any(s.score is None for s in scores.values()):
            replies.append(again := await ask(position, retry_call(call, reply.output)))
            second = _read(judge, again, shown)
            scores = {
                name: second[name] if first.score is None else first
                for name, first in scores.items()
            }
        if any(s.score is not None for s in scores.values()):
            return _judgement(scores, replies, member=position, model=reply.model)
        if replies[-1].status in UNCOVERED:
            outage = replies[-1].error
    return _judgement(scores, replies, error=outage)


def _read(judge: Judge, reply: Answer, shown: str) -> dict[str, Score]:
    if reply.status in ANSWERED:
        return read_scores(judge, reply.output, shown)
    return unscored(judge, f"the judge gave no reply: {reply.error or reply.status}")


def _judgement(
    scores: dict[str, Score],
    replies: list[Answer],
    member: int | None = None,
    model: str | None = None,
    error: str | None = None,
) -> Judgement:
    billed = [r for r in replies if r.usage or r.status not in UNCOVERED or why_unpriced(r)]
    usages = [reply.usage for reply in billed if reply.usage]
    costs = [reply.cost_usd for reply in billed if reply.cost_usd is not None]
    spent = sum(costs, Decimal(0))
    by = JudgedBy(
        member=member,
        model=model,
        usage=sum(usages, Usage()) if usages else None,
        cost_usd=spent if len(costs) == len(billed) else None,
        unpriced=next(filter(None, map(why_unpriced, billed)), msgspec.UNSET),
        error=error,
    )
    return Judgement(scores, by, spent)
