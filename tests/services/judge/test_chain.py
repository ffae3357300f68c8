import json
from decimal import Decimal

import pytest

from calibrant.services.judge.chain import score
from calibrant.shared.cases import Call
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.rows import Answer, Row, Usage
from calibrant.shared.suite.judge import Dimension, Judge
from calibrant.shared.suite.targets import OpenAITarget

CALL = Call(id="c", input="q", messages=(ChatMessage("user", "Score it."),))
OUTAGE = Answer(status="error", error="HTTP 503")


def said(text):
    return Answer(output=text, model="m", usage=Usage(output=1), cost_usd=Decimal("0.01"))


def scores(**given):
    return said(json.dumps({"scores": {k: {"reason": "r", "score": v} for k, v in given.items()}}))


async def judged(*scripts, target_family="llama", **settings):
    """The judgement, and which member each call went to."""
    chain = tuple(OpenAITarget(model="m", family=f"family{n}") for n in range(len(scripts)))
    dimensions = {name: Dimension(description=name) for name in ("tone", "facts")}
    replies, calls = [iter(script) for script in scripts], []

    async def ask(position, _):
        calls.append(position)
        return next(replies[position])

    judge = Judge(dimensions=dimensions, chain=chain, **settings)
    target = OpenAITarget(model="t", family=target_family)
    return await score(judge, target, Row("c", "t", output="a"), CALL, ask), calls


@pytest.mark.parametrize(
    ("scripts", "calls", "tone", "facts", "member"),
    [
        ([[scores(tone=4, facts=2)], []], [0], 4, 2, 0),
        ([[said("Looks fine!"), scores(tone=4, facts=2)]], [0, 0], 4, 2, 0),
        ([[said("No."), said("No.")]], [0, 0], None, None, None),
        ([[Answer(status="empty"), scores(tone=1, facts=1)]], [0, 0], 1, 1, 0),
        ([[scores(tone=4), scores(tone=1, facts=2)]], [0, 0], 4, 2, 0),
        ([[scores(tone=4), scores(tone=4, facts=9)], []], [0, 0], 4, None, 0),
        ([[OUTAGE], [scores(tone=3, facts=3)]], [0, 1], 3, 3, 1),
        ([[said("No."), said("No.")], [scores(tone=3, facts=3)]], [0, 0, 1], 3, 3, 1),
    ],
)
async def test_one_second_try_then_the_next_member_and_never_a_default(
    scripts, calls, tone, facts, member
):
    judgement, made = await judged(*scripts)
    assert made == calls
    assert (judgement.scores["tone"].score, judgement.scores["facts"].score) == (tone, facts)
    assert (judgement.by.member, judgement.by.error) == (member, None)


async def test_an_outage_of_the_whole_chain_is_marked_for_a_resume():
    judgement, _ = await judged([OUTAGE], [OUTAGE])
    assert judgement.by.error == "HTTP 503"
    assert all(s.score is None and "HTTP 503" in s.reason for s in judgement.scores.values())


async def test_every_call_is_paid_for_and_one_unknown_cost_makes_the_total_unknown():
    judgement, _ = await judged([said("No."), said("No.")], [scores(tone=3, facts=3)])
    assert (judgement.by.cost_usd, judgement.by.usage.output) == (Decimal("0.03"), 3)
    judgement, _ = await judged([Answer(output="No."), scores(tone=3, facts=3)])
    assert (judgement.by.cost_usd, judgement.spent) == (None, Decimal("0.01"))


async def test_a_model_does_not_judge_its_own_family_unless_the_suite_says_so():
    good = [scores(tone=5, facts=5)]
    judgement, calls = await judged(good, target_family="family0")
    assert (calls, judgement.scores["tone"].score) == ([], None)
    assert "own model family" in judgement.scores["tone"].reason
    assert (await judged([], good, target_family="family0"))[1] == [1]
    assert (await judged(good, target_family="family0", allow_same_family=True))[1] == [0]
