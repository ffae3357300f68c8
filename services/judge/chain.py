"""Scoring one answer: each member of the chain in turn, until one gives scores."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from decimal import Decimal

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from calibrant.shared.cases import Call
from calibrant.shared.rows import (
    ANSWERED,
    UNCOVERED,
    Answer,
    JudgedBy,
    Row,
    Score,
    Usage,
    hidden_by_masks,
)
from calibrant.shared.rubric.family import same_family
from calibrant.shared.rubric.limits import cannot_see, over_limit, overflowed
from calibrant.shared.rubric.prompt import material_of, prompt_of, retry_call
from calibrant.shared.rubric.reply import read_scores
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.targets import Target
from calibrant.shared.usage import why_unpriced

Ask = Callable[[int, Call], Awaitable[Answer]]
"""Puts a call to the member at that position of the chain."""

OWN_FAMILY = "the judge is of the target's own model family; see `allow_same_family`"


class Judgement(msgspec.Struct, frozen=True):
    scores: dict[str, Score]
    by: JudgedBy
    latency_ms: int = 0


def unscored(judge: Judge, reason: str) -> dict[str, Score]:
    return dict.fromkeys(judge.dimensions, Score(None, reason))


async def score(judge: Judge, target: Target, row: Row, call: Call, ask: Ask) -> Judgement:
    by = JudgedBy(prompt=prompt_of(call))
    if row.masked_parts:
        return _judgement(unscored(judge, hidden_by_masks(row.masked_parts)), [], by)
    episode = by.prompt is not UNSET
    if too_long := over_limit(judge, call, episode=episode):
        return _judgement(unscored(judge, too_long), [], replace(by, too_long=True))
    replies: list[Answer] = []
    shown = material_of(call)
    scores, outage = unscored(judge, OWN_FAMILY), None
    for position, member in enumerate(judge.chain):
        if not judge.allow_same_family and same_family(member, target, row.model):
            continue
        if blind := cannot_see(member, call):
            scores = scores if replies else unscored(judge, blind)
            continue
        replies.append(reply := await ask(position, call))
        scores = _read(judge, reply, shown)
        if reply.status not in UNCOVERED and any(s.score is None for s in scores.values()):
            retry = retry_call(call, reply.output)
            fits = not over_limit(judge, retry, episode=episode)
            replies.append(again := await ask(position, retry if fits else call))
            second = _read(judge, again, shown)
            scores = {
                name: second[name] if first.score is None else first
                for name, first in scores.items()
            }
        if refusal := overflowed(replies[-1]):
            too_long = refusal
        elif replies[-1].status in UNCOVERED:
            outage = replies[-1].error
        if any(s.score is not None for s in scores.values()):
            by = replace(by, member=position, model=reply.model, too_long=bool(refusal) or UNSET)
            return _judgement(scores, replies, by)
    if too_long and not outage:
        scores = unscored(judge, too_long)
    return _judgement(scores, replies, replace(by, error=outage, too_long=bool(too_long) or UNSET))


def _read(judge: Judge, reply: Answer, shown: str) -> dict[str, Score]:
    if reply.status in ANSWERED:
        return read_scores(judge, reply.output, shown)
    silent = f"the judge gave no reply: {reply.error or reply.status}"
    return unscored(judge, overflowed(reply) or silent)


def _judgement(scores: dict[str, Score], replies: list[Answer], by: JudgedBy) -> Judgement:
    billed = [r for r in replies if r.usage or r.status not in UNCOVERED or why_unpriced(r)]
    by = _with_spend(by, billed, map(why_unpriced, billed))
    return Judgement(scores, by, sum(reply.latency_ms or 0 for reply in replies))


def summed(parts: Mapping[str, JudgedBy]) -> JudgedBy:
    """Separate calls as one. It names the member farthest down the chain that gave a score."""
    each = parts.values()
    last = max(each, key=lambda by: -1 if by.member is None else by.member)
    whole = JudgedBy(
        member=last.member,
        model=last.model,
        error=next((by.error for by in each if by.error), None),
        prompt=next((by.prompt for by in each if by.prompt), UNSET),
        too_long=any(by.too_long for by in each) or UNSET,
        dimensions=dict(parts),
    )
    return _with_spend(whole, each, (by.unpriced for by in each))


def _with_spend(
    by: JudgedBy, calls: Collection[Answer | JudgedBy], unpriced: Iterable[str | UnsetType | None]
) -> JudgedBy:
    """The cost is known only if that of every call is."""
    usages = [call.usage for call in calls if call.usage]
    costs = [call.cost_usd for call in calls if call.cost_usd is not None]
    return replace(
        by,
        usage=sum(usages, Usage()) if usages else None,
        cost_usd=sum(costs, Decimal(0)) if len(costs) == len(calls) else None,
        unpriced=next((why for why in unpriced if why), UNSET),
    )
