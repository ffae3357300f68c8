"""Telling callables apart: in the cache, on a resume and against a baseline."""

import socket

import pytest

import calibrant
from calibrant.client import BadInput
from tests.support.library import ALL_RIGHT, add, outputs, sums, wrong_on

NO_NEW_FAILURES = {"checks": {"check": {"max_new_failures": 0}}}


def saying(text, asked):
    def agent(request):
        asked.append(request["id"])
        return text

    return agent


def among(*allowed):
    def check(case, answer):
        return answer["output"] in allowed

    return check


def test_the_cache_serves_the_same_closure_and_never_its_sibling():
    asked = []
    yes, no = saying("yes", asked), saying("no", [])
    said = [outputs(calibrant.evaluate(sums(1), {"a": f}, cache=True)) for f in (yes, no, yes)]
    assert (said, asked) == ([["yes"], ["no"], ["yes"]], ["c0"])


def test_a_setting_changed_between_runs_makes_another_function():
    settings = {"say": "yes"}
    suite = sums(1, targets={"a": lambda request: settings["say"]}, cache=True)
    calibrant.evaluate(suite)
    settings["say"] = "no"
    assert outputs(calibrant.evaluate(suite)) == ["no"]


def test_a_function_that_cannot_be_looked_into_is_not_cached_and_says_so():
    def with_(client):
        return lambda request: str(client.fileno())

    with socket.socket() as one, socket.socket() as other:
        for client in (one, other):
            with pytest.warns(UserWarning, match="cache is not used for a. It holds a socket"):
                result = calibrant.evaluate(sums(1), {"a": with_(client)}, cache=True)
            assert outputs(result) == [str(client.fileno())]


def test_a_resume_needs_the_functions_again_and_says_so(cli):
    suite = sums(checks=[among("100")])
    first = calibrant.evaluate(suite, {"mine": lambda request: 1 / 0})

    told = cli("run", "--resume", first.run, expect=2).err
    assert "needs them again: <callable target mine>, <callable check>" in told
    with pytest.raises(BadInput, match="needs them again: <callable check>"):
        calibrant.evaluate(targets={"mine": add}, resume=first)
    with pytest.raises(BadInput, match="not started with this <callable check>"):
        calibrant.evaluate(sums(checks=[among("101")]), {"mine": add}, resume=first)
    assert outputs(calibrant.evaluate(suite, {"mine": add}, resume=first))[0] == "100"


def test_a_resume_does_not_ignore_a_function_given_for_a_model(stub):
    first = calibrant.evaluate(sums(1), {"mine": stub.target()})
    with pytest.raises(BadInput, match="not started with this <callable target mine>"):
        calibrant.evaluate(sums(1), {"mine": add}, resume=first)


@pytest.mark.parametrize(
    ("keys", "part"),
    [
        ({"name": "other"}, "name"),
        ({"count": 2}, "cases"),
        ({"checks": [{"kind": "equals"}]}, "checks"),
        ({"gate": ALL_RIGHT}, "gate"),
        ({"system": "Be brief."}, "prompt"),
    ],
)
def test_a_resume_does_not_ignore_another_suite(keys, part):
    first = calibrant.evaluate(sums(1), {"mine": add})
    with pytest.raises(BadInput, match=f"differs in its {part}"):
        calibrant.evaluate(sums(**{"count": 1} | keys), {"mine": add}, resume=first)


def test_a_resume_with_nothing_to_do_says_that_the_answers_are_old():
    first = calibrant.evaluate(sums(1), {"mine": add})
    with pytest.warns(UserWarning, match="no target was asked again"):
        calibrant.evaluate(sums(1), {"mine": wrong_on("c0")}, resume=first)


def test_a_mended_agent_neither_hides_its_crashes_nor_fills_the_old_ones_cache():
    def crashes(request):
        raise RuntimeError

    suite = sums(gate=ALL_RIGHT, cache=True)
    first = calibrant.evaluate(suite, {"mine": crashes})
    assert calibrant.evaluate(suite, {"mine": add}, resume=first).verdict.verdict == "inconclusive"
    assert {row.status for row in calibrant.evaluate(suite, {"mine": crashes}).rows()} == {"error"}


def test_a_changed_check_grades_the_baseline_again():
    def suite(*allowed):
        return sums(2, checks=[among(*allowed)], gate=NO_NEW_FAILURES)

    before = calibrant.evaluate(suite("100"), {"mine": add})
    same = calibrant.evaluate(suite("100"), {"mine": add}, baseline=before).verdict
    assert (same.verdict, same.notes) == ("pass", ())
    worse = calibrant.evaluate(suite("100", "101"), {"mine": wrong_on("c1")}, baseline=before)
    assert (worse.verdict.verdict, worse.verdict.notes[0].code) == ("blocked", "checks_changed")


def test_so_does_a_check_that_changed_where_nothing_can_see_it(tmp_path):
    def check(case, answer):
        return answer["output"] in (tmp_path / "allowed").read_text()

    suite = sums(2, checks=[check], gate=NO_NEW_FAILURES)
    (tmp_path / "allowed").write_text("100")
    before = calibrant.evaluate(suite, {"mine": add})
    (tmp_path / "allowed").write_text("100 101")
    worse = calibrant.evaluate(suite, {"mine": wrong_on("c1")}, baseline=before)
    assert worse.verdict.verdict == "blocked"
