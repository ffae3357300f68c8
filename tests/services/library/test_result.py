"""What a `Result` gives a test, a data frame and a notebook."""

import itertools

import pytest

import calibrant
from calibrant.client import Conflict
from calibrant.shared.report.files import OUT_FILES
from tests.support.library import ALL_RIGHT, add, sums, wrong_on
from tests.support.providers import error


def objection(result):
    assert not result
    with pytest.raises(AssertionError) as raised:
        result.assert_passed()
    return str(raised.value)


def test_a_block_is_an_assertion_error_with_its_reasons_and_first_cases():
    wrong = wrong_on(*(f"c{n}" for n in range(3, 20)))
    result = calibrant.evaluate(sums(20, gate=ALL_RIGHT), {"mine": wrong})
    text = objection(result)
    assert text.startswith("Blocked: sums.")
    assert result.verdict.reasons[0].detail in text
    assert "c3 (mine)  contains: " in text
    assert "and 7 more" in text


def test_a_gate_that_allows_some_failures_passes_with_them():
    gate = {"checks": {"contains": {"min_rate": 0.75}}}
    result = calibrant.evaluate(sums(gate=gate), {"mine": wrong_on("c1")})
    result.assert_passed()
    assert result


def test_too_little_evidence_is_no_pass():
    crashed = calibrant.evaluate(sums(gate=ALL_RIGHT), {"mine": lambda request: 1 / 0})
    text = objection(crashed)
    assert "ZeroDivisionError" in crashed._repr_html_()
    assert text.startswith("Inconclusive")
    assert "ZeroDivisionError" in text
    assert "Inconclusive" in objection(
        calibrant.evaluate(sums(gate=ALL_RIGHT), {"a": add}, limit=2)
    )


def test_with_no_gate_every_check_has_to_pass(stub):
    calibrant.evaluate(sums(), {"mine": add}).assert_passed()
    assert "1 row did not" in objection(calibrant.evaluate(sums(), {"mine": wrong_on("c1")}))

    stub.script = ['{"tone": {"reason": "Rude.", "score": 1}}']
    judge = {"chain": [stub.target()], "dimensions": {"tone": {"description": "Is it kind?"}}}
    assert "Untested" in objection(calibrant.evaluate(sums(checks=[], judge=judge), {"mine": add}))


@pytest.mark.parametrize("gate", [{}, {"max_p95_latency_ms": 50_000}, {"checks": {"contains": {}}}])
def test_a_gate_with_no_rule_on_the_answers_does_not_excuse_them(gate):
    assert "1 row did not" in objection(
        calibrant.evaluate(sums(1, gate=gate), {"a": wrong_on("c0")})
    )


def test_a_rule_that_waits_for_a_baseline_is_warned_of():
    with pytest.warns(UserWarning, match="baseline"):
        calibrant.evaluate(sums(1, gate={"checks": {"contains": {"max_drop": 0}}}), {"a": add})


def test_records_are_flat_and_keep_their_text():
    [record] = calibrant.evaluate(sums(1), {"mine": lambda request: "=100"}).records()
    wanted = {"case": "c0", "input": "0 + 100", "expected": "100", "output": "=100", "repeat": 0}
    assert record.items() >= (wanted | {"checks.contains": "pass"}).items()
    assert not any(isinstance(value, dict | list) for value in record.values())


def test_a_result_outlives_a_change_of_folder(tmp_path, monkeypatch):
    result = calibrant.evaluate(sums(), {"mine": add})
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    result.write("out")
    assert {path.name for path in tmp_path.glob("elsewhere/*/*")} == set(OUT_FILES)


def test_a_result_keeps_its_own_rows_when_the_run_is_resumed(stub):
    stub.script = [error(500), "100"]
    first = calibrant.evaluate(sums(1), {"model": stub.target(retries=0)})
    second = calibrant.evaluate(resume=first)
    assert [row.status for row in itertools.chain(first.rows(), second.rows())] == ["error", "ok"]
    with pytest.raises(Conflict, match="resumed since"):
        first.write("out")


def test_models_text_stays_text_wherever_a_result_is_shown():
    def repeats_it(case, answer):
        return False, answer["output"]

    nasty = "<script>alert(1)</script> [bold]x[/bold] \x1b[2J"
    result = calibrant.evaluate(sums(1, checks=[repeats_it]), {"mine": lambda request: nasty})
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<script" not in result._repr_html_()
    for text in (str(result), objection(result)):
        assert "[bold]x[/bold]" in text
        assert "\x1b" not in text
    assert repr(result) == f"<calibrant.Result no gate: sums, 1 case × 1 target, run {result.run}>"


def test_a_notebook_warns_of_a_field_that_is_not_read():
    with pytest.warns(UserWarning, match="colour"):
        result = calibrant.evaluate(sums(), {"mine": lambda _: {"output": "1", "colour": "red"}})
    assert result._repr_html_().count("colour") == 1
