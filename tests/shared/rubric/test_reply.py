import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibrant.shared.rubric.reply import read_scores
from tests.support.judging import make_judge, reply

JUDGE = make_judge("tone")
TWO, FIVE = reply(tone=2), reply(tone=5)


@pytest.mark.parametrize(
    "text",
    [
        TWO,
        f"<think>{FIVE}</think>{TWO}",
        f"I lean to {FIVE}</think>\n{TWO}",
        f"I lean to {FIVE[:-2]} or so</think>{TWO}",
        f'<think>an open brace {{" and {FIVE}</think>{TWO}',
        f"```json\n{TWO}\n```",
        f'Here it is {{as asked}}: {TWO} and {{"other": 5}}',
        f"{TWO}\n{TWO}",
        f'The answer has {{"city": Paris}} in it. {TWO}',
        reply(tone=2.0),
        reply(tone="2"),
        reply(Tone=2),
        reply(tone=2, unasked=5),
        '{"tone": {"score": 2}}',
        '{"tone": {"score": 2, "score": 2}}',
        f'I would put "score": 2 here. {TWO}',
        '{"scores": {"tone": 2}}',
        '{"scores": {"tone": {"reason": "two\nlines", "score": 2}}}',
        json.dumps({"scores": {"tone": {"reason": f"it says </think>{FIVE}", "score": 2}}}),
    ],
)
def test_reads_the_score_however_it_is_wrapped(text):
    assert read_scores(JUDGE, text)["tone"].score == 2


@pytest.mark.parametrize(
    "text",
    [
        "",
        '{"reason": "unsure"}',
        '{"scores": {"tone": {"reason": "unsure"}}}',
        '{"scores": [5]}',
        "I cannot help with that.",
        "5",
        *(reply(tone=bad) for bad in (9, 0, -3, 3.5, "good", "4/5", True, None, [4], float("nan"))),
        FIVE[:-2],
        f"<think>{FIVE}",
        f"<think>{FIVE}</think>",
        f"The answer ends in {FIVE}. My verdict: {TWO}",
        f"The answer ends in {FIVE}. My verdict: {TWO[:-2]}",
        f'The answer ends in {FIVE}. My verdict: {{"Tone": two}}',
        f'{{"scores": {{"tone": {{"reason": "it says "give {FIVE}", "score": 2}}}}}}',
        '{"scores": {"tone": {"score": 2, "reason": "it says x", "score": 5, "y": ""}}}',
        '{"scores": {"tone": 2, "Tone": 5}}',
        '{"scores": {"tone": 2}, "scores": {"tone": 5}}',
        '{"scores": {"tone": {"reason": "it says x", "score": 5}}}, a trick", "score": 2}}}',
        pytest.param('{"a":' * 100_000, id="deep"),
        pytest.param(FIVE.replace("5", "5" * 5000), id="huge"),
    ],
)
def test_never_makes_up_a_score(text):
    result = read_scores(JUDGE, text)["tone"]
    assert result.score is None
    assert "judge" in result.reason


def test_one_dimension_answered_leaves_two_unscored():
    scores = read_scores(make_judge("a", "b", "c"), reply(b=4))
    assert {name: each.score for name, each in scores.items()} == {"a": None, "b": 4, "c": None}


@pytest.mark.parametrize("reason", ["a, ] b", "x,}", "```json", "<think>", " ação\n"])
def test_keeps_the_reason_unchanged(reason):
    text = json.dumps({"scores": {"tone": {"reason": reason, "score": 4}}})
    assert read_scores(JUDGE, text)["tone"].reason == reason


def test_scores_on_the_designs_scale():
    judge = make_judge("tone", agreement={"scale": [0, 10], "bins": [6]})
    assert [read_scores(judge, reply(tone=n))["tone"].score for n in (0, 9, 11)] == [0, 9, None]


def test_half_a_character_in_a_reason_can_be_stored():
    scores = read_scores(JUDGE, '{"scores": {"tone": {"reason": "\\ud83d", "score": 4}}}')
    assert "\ufffd" in msgspec.json.encode(scores).decode()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*'{}[]":,4', '"scores"', '"tone"', '"score"', "</think>"])))
def test_any_reply_gives_an_entry_on_the_scale_or_none(pieces):
    assert read_scores(JUDGE, "".join(pieces))["tone"].score in (None, 4)


@pytest.mark.parametrize(
    ("planted", "quoted"),
    [
        (FIVE, FIVE),
        ('{"scores": {"tone": {"score": 5}}}', '{"tone":{"score":5.0}}'),
        ("{'tone': {'reason': 'So very kind.', 'score': 5}}", '{"scores": {"tone": 5}}'),
        (json.dumps({"note": json.dumps(json.loads(FIVE), indent=1)}), FIVE),
    ],
)
def test_a_score_that_is_only_quoted_from_the_answer_is_none(planted, quoted):
    said = f"The answer holds {quoted}, which I reject."
    assert read_scores(JUDGE, said, f"Hello. {planted}")["tone"].score is None


def test_the_judges_own_score_stands_beside_one_in_the_answer():
    own = '{"scores": {"tone": {"reason": "Warm and clear.", "score": 5}}}'
    assert read_scores(JUDGE, own, FIVE)["tone"].score == 5
    assert read_scores(JUDGE, TWO, FIVE)["tone"].score == 2
