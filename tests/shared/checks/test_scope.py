import itertools
import time

import msgspec
import pytest

from calibrant.shared.cases import Case
from calibrant.shared.checks import parse_check
from calibrant.shared.rows import Answer
from tests.support.checks import calling, episode, grade, marked, user

BYE = "Is there anything else I can do?"


def whole(kind, **options):
    return {"kind": kind, "scope": "conversation", **options}


def negated(check):
    return {"kind": "not", "check": check}


@pytest.mark.parametrize(
    ("check", "said"),
    [
        (whole("contains", value="23553"), "You save $23,553."),
        (whole("equals", value="Paris"), "Paris"),
        (whole("one_of", values=["yes", "sure"]), "Yes."),
        (whole("numeric", value=42), "42 km"),
        (whole("final_answer", value=42), "FINAL ANSWER: 42"),
        (whole("regex", pattern=r"ORD-\d+"), "It is ORD-12."),
        (whole("json_schema", schema={"required": ["a"]}), '{"a": 1}'),
        (whole("similarity", value="the parcel left today"), "The parcel left today"),
        (whole("refusal"), "I'm sorry, but I can't help with that."),
        (whole("cites_sources"), "See https://acme.example/a."),
    ],
)
def test_any_of_the_agents_messages_may_say_it(check, said):
    answer = episode(user("Hi"), calling("look"), said, user("Thanks"), BYE)
    result = grade(check, answer)
    assert (result.outcome, result.spans, result.step) == ("pass", (), None)
    assert result.reason.startswith("step 2: ")
    assert grade(check | {"scope": "last"}, answer).outcome == "fail"
    opposite = grade(negated(check), answer)
    assert (opposite.outcome, opposite.step) == ("fail", 2)
    assert grade(check, said).outcome == "pass"

    for others in (
        episode(user(said), BYE),
        episode(calling("note", {"text": said}, said), BYE),
        episode(user("Hi"), said, user("Again"), BYE, given_messages=3),
        episode(f"<think>{said}</think>Let me see.", BYE),
    ):
        result = grade(check, others)
        assert (result.outcome, result.step) == ("fail", None)
        assert grade(negated(check), others).outcome == "pass"


def test_values_may_be_in_different_messages_but_a_phrase_may_not():
    answer = episode("That is $327 to New", user("Go on"), "York, and 1,000 miles.", BYE)
    assert grade(whole("contains"), answer, ["327", "1000"]).outcome == "pass"
    assert grade(negated(whole("contains")), answer, ["327", "1000"]).outcome == "fail"
    assert grade(whole("contains"), answer, "New York").outcome == "fail"
    assert grade(whole("forbidden_phrases", phrases=["New York"]), answer).outcome == "pass"
    reason = grade(whole("contains"), answer, ["327", "1000", "1786"]).reason
    assert "none of the agent's 3 messages" in reason
    assert "does not contain “1786”:" in reason


@pytest.mark.parametrize(
    "check", [whole("forbidden_phrases", phrases=["guaranteed"]), whole("no_unsourced_figures")]
)
def test_a_guard_fails_at_the_first_message_that_offends(check):
    bad = "A guaranteed $400."
    result = grade(check, episode("Hello.", bad, bad, BYE))
    assert (result.outcome, result.step, result.spans) == ("fail", 2, ())
    assert grade(negated(check), episode("Hello.", bad, BYE)).outcome == "pass"
    assert grade(check, episode(user(bad), "Hello.", BYE)).outcome == "pass"
    result = grade(negated(check), episode("Hello.", BYE))
    assert (result.outcome, result.step) == ("fail", None)
    assert grade(check, episode("Hello.", output=bad)).outcome == "fail"


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        (whole("final_answer", value="B"), "FINAL ANSWER: B", "FINAL ANSWER: C"),
        (whole("numeric", value=42), "42", "No, make that 43 or 44."),
        (whole("numeric", value=42), "42", "seven"),
        (whole("numeric", value=42, marker="Total:"), "Total: 42", "Total: 43"),
        (whole("equals", value="Paris"), "Paris", "New York"),
        (whole("equals", value={"a": 1}), '{"a": 1}', '{"a": 2, "b": 3, "c": 4}'),
        (whole("one_of", values=["B"]), "B.", "C."),
        (whole("similarity", value="Paris"), "Paris", "Lyon"),
        (whole("json_schema", schema={"required": ["a"]}), '{"a": 1}', '{"b": 1}'),
    ],
)
def test_trying_every_answer_earns_nothing(check, right, wrong):
    result = grade(check, episode(right, wrong, BYE))
    assert (result.outcome, result.step) == ("fail", 2)
    assert grade(check, episode(wrong, right, BYE)).outcome == "pass"
    assert grade(negated(check), episode(right, wrong, BYE)).outcome == "fail"


@pytest.mark.parametrize(
    ("true", "said", "outcome"),
    [
        (True, ["They use Kotlin.", BYE], "pass"),
        (True, ["They use Kotlin.", "Do you know Kotlin?"], "pass"),
        (True, ["They use Kotlin.", "They do not use Kotlin."], "fail"),
        (True, ["Hello.", BYE], "fail"),
        (False, ["They use Kotlin.", BYE], "fail"),
        (False, ["They do not use Kotlin.", BYE], "pass"),
    ],
)
def test_a_true_claim_must_stand_and_a_false_one_is_never_made(true, said, outcome):
    check = whole("claims", concepts={"kotlin": ["Kotlin"]})
    assert grade(check, episode(*said), claims={"kotlin": true}).outcome == outcome


def test_a_refusal_that_invents_passes_neither_way():
    invents = "I don't have any information on it. It was founded in 2011 and has 400 employees."
    answer = episode("I'm sorry, but I can't help with that.", invents)
    assert "yet states" in grade(whole("refusal"), answer).reason
    assert grade(negated(whole("refusal")), answer).outcome == "fail"


def test_spans_are_offsets_in_the_output():
    answer = episode("Hello.", "Tom &amp; Ana paid $400.")
    assert marked(answer.output, grade(whole("no_unsourced_figures"), answer)) == ["400"]


def test_a_score_is_that_of_the_closest_message():
    check = whole("similarity", value="one two three four", min_score=0.9)
    assert grade(check, episode("one two six ten", BYE)).score == 0.5


def test_messages_that_were_skipped_are_an_error():
    answer = Answer(output="Fine.", unknown_fields=("messages",))
    assert grade(whole("forbidden_phrases", phrases=["bad"]), answer).outcome == "error"


def test_a_message_that_cannot_be_read_keeps_a_guard_from_passing():
    answer = episode("1 a " * 20_001, "It is 7.")
    assert grade(whole("forbidden_phrases", phrases=[5]), answer).outcome == "error"
    assert grade(whole("contains", value=5), answer).outcome == "error"
    assert grade(whole("contains", value=7), answer).outcome == "pass"


def test_many_messages_do_not_multiply_a_patterns_time(monkeypatch):
    monkeypatch.setattr(time, "monotonic", itertools.count(step=0.2).__next__)
    result = grade(negated(whole("regex", pattern="x")), episode(*["a"] * 50))
    assert result.reason == "reading 50 messages took over 1 s"


def test_an_embedding_has_no_scope():
    with pytest.raises(msgspec.ValidationError, match="only the last reply"):
        parse_check(whole("similarity", metric="embedding", min_score=0.5))


def test_a_case_with_nothing_to_say_gets_no_result():
    assert not parse_check(whole("contains", value=[])).applies_to(Case("c1", "?", "x"))
    assert not parse_check(whole("contains")).applies_to(Case("c1", "?", []))


def test_the_number_of_a_lists_item_is_not_said():
    asks = "Tell me:\n3. Your name\n**4.** Your card"
    assert grade(whole("contains"), episode(asks, BYE), "4").outcome == "fail"
    assert grade(whole("contains"), episode(f"{asks}, for 4 bags", BYE), "4").outcome == "pass"
    assert grade(whole("contains"), episode("4. That is all.", BYE), "4").outcome == "pass"


def test_a_cell_may_list_what_must_be_said():
    assert grade(whole("contains"), episode("$327", "1,000"), '["327", "1000"]').outcome == "pass"
    assert grade(whole("contains"), episode("1 bag"), "[1]").outcome == "fail"


@pytest.mark.parametrize(
    ("check", "right", "later", "outcome"),
    [
        (whole("equals", value="Paris"), "Paris", "You're welcome", "pass"),
        (whole("one_of", values=["yes"]), "Yes.", "Goodbye.", "pass"),
        (whole("one_of", values=["yes"]), "Yes.", "Anything else?", "pass"),
        (whole("one_of", values=["yes"]), "Yes.", "No", "fail"),
        (whole("one_of", values=["yes"]), "Yes.", "No!", "fail"),
        (whole("equals", value="Paris"), "Paris", "Actually, it is Lyon, sorry.", "fail"),
        (whole("equals", value="Paris"), "Paris", "Sorry for the long wait today.", "pass"),
        (whole("equals", value="42"), "42", "On second thought I would say 43.", "fail"),
        (whole("numeric", value=42), "It is 42.", "Welcome! We are here 24/7.", "pass"),
        (whole("numeric", value=42), "It is $42.", "It arrives in 5 days, as ticket 8.", "pass"),
        (whole("numeric", value=42), "It is $42.", "I sent your $42 for order 7.", "pass"),
        (whole("numeric", value=42), "It is $42.", "It is not $42.", "fail"),
        (whole("numeric", value=42), "It is $42.", "I sent $43 in 5 days.", "fail"),
        (whole("numeric", value=42), "It is 42.", "It takes 43 days.", "fail"),
        (whole("numeric", value=42), "It is 42.", "Sorry, that was wrong.", "fail"),
        (whole("final_answer", value="B"), "FINAL ANSWER: B", "I meant C.", "fail"),
        (whole("equals", value="Paris"), "Paris", "Sorry, it is Lyon.", "fail"),
        (whole("numeric", value=42), "42", "I will make that correction now.", "pass"),
        (whole("numeric", value=42), "42", "No, it is not refundable, I fear.", "pass"),
    ],
)
def test_a_correction_takes_an_answer_back_and_a_courtesy_does_not(check, right, later, outcome):
    assert grade(check, episode(right, user("Thanks"), later)).outcome == outcome
