import json
import sys

import pytest

from calibrant.shared.errors import BadInput
from calibrant.shared.functions import function_problem, load_function


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def write(file, source):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(source)


@pytest.mark.parametrize("reference", ["checks:name", "checks.py:name"])
def test_two_suites_can_both_have_a_checks_file(tmp_path, reference):
    for suite in "ab":
        write(tmp_path / suite / "checks.py", f"def name(): return '{suite}'")
    assert [load_function(reference, tmp_path / suite)() for suite in "ab"] == ["a", "b"]


@pytest.mark.parametrize("reference", ["lib.rules:answer", "lib/rules.py:answer"])
def test_a_module_in_a_subfolder_can_import_its_neighbour(tmp_path, reference):
    write(tmp_path / "lib" / "facts.py", "ANSWER = 42")
    write(tmp_path / "lib" / "rules.py", "from .facts import ANSWER\ndef answer(): return ANSWER")
    assert load_function(reference, tmp_path)() == 42


def test_a_folder_of_data_does_not_hide_an_installed_module(tmp_path):
    (tmp_path / "json").mkdir()
    assert load_function("json:dumps", tmp_path) is json.dumps


@pytest.mark.parametrize(
    ("reference", "source", "message"),
    [
        ("absent.py:f", "", "absent.py"),
        ("absent:f", "", "No module named 'absent'"),
        ("checks.py:f", "f = 1", "no function `f`"),
        ("checks.py:f", "def f(:", "SyntaxError"),
        ("checks.py:f", "raise SystemExit(3)", "SystemExit"),
        ("checks", "", "names no function"),
    ],
)
def test_a_function_that_cannot_be_loaded_is_bad_input(tmp_path, reference, source, message):
    write(tmp_path / "checks.py", source)
    with pytest.raises(BadInput, match=message):
        load_function(reference, tmp_path)


@pytest.mark.parametrize(
    ("reference", "problem"),
    [
        ("checks.py:polite", None),
        ("checks:polite", None),
        ("json:dumps", None),
        ("checks.py:rude", "no function `rude`"),
        ("chekcs.py:polite", "cannot find"),
        ("chekcs:polite", "cannot find"),
        ("broken.py:polite", "line 1"),
    ],
)
def test_a_slip_is_found_without_running_the_module(tmp_path, reference, problem):
    write(tmp_path / "checks.py", "raise SystemExit\ndef polite(case, answer): ...")
    write(tmp_path / "broken.py", "def polite(:")
    found = function_problem(reference, tmp_path)
    assert problem in found if problem else found is None
