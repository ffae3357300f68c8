"""A plug-in's kind is read as a `python` one, and whatever is wrong is said before any call."""

import json

import msgspec
import pytest

from calibrant.shared.checks import AnyCheck
from calibrant.shared.checks.python import PythonCheck
from calibrant.shared.errors import BadInput
from calibrant.shared.files.coercion import fit
from calibrant.shared.plugins.options import bound
from calibrant.shared.providers import target_problems
from calibrant.shared.suite.loading import load_suite
from calibrant.shared.suite.targets import PythonTarget
from tests.support.cli import numbered_cases, write_suite

TYPED = """
from __future__ import annotations
import datetime
from decimal import Decimal
from typing import Annotated, Literal
import msgspec

def typed(
    case: OnlyForMypy, answer, code: str = "", price: Decimal = 0, day: datetime.date | None = None,
    mode: Literal["lax", "strict"] = "lax", n: Annotated[int, msgspec.Meta(ge=1)] = 1, free=None,
    by_number: dict[int, str] = {}, share: float = 0, **more,
):
    return code, price, day, free, by_number

def wrapped(request, model: str):
    return model
"""


@pytest.fixture
def load(site, tmp_path):
    def load(*checks, target="{kind: faq, answers: {}}"):
        folder = write_suite(tmp_path / "suite", numbered_cases(1))
        lines = "".join(f"  - {check}\n" for check in checks or ["{kind: contains}"])
        text = f"name: s\ncases: cases.jsonl\ntargets:\n  t: {target}\nchecks:\n{lines}"
        (folder / "suite.yaml").write_text(text)
        return load_suite(folder)

    return load


def refusal(load, *checks, **target):
    with pytest.raises(BadInput) as caught:
        load(*checks, **target)
    return str(caught.value)


@pytest.mark.parametrize(
    ("check", "said"),
    [
        (
            "{kind: word_count, most: twenty}",
            "6: checks[0].most: should be a whole number",
        ),
        ("{kind: word_count}", "checks[0].most: is missing"),
        ("{kind: word_count, most: 2, lest: 1}", "unknown key. Did you mean `least`?"),
        ("{kind: word_count, most: 2, timeout_s: 0}", "checks[0].timeout_s: `0.0` is out of"),
        ("{kind: word_count, most: 2, function: 'a:b'}", "checks[0].function: unknown key"),
        ("{kind: not, check: {kind: word_count}}", "checks[0].check.most: is missing"),
        ("{kind: wordcount, most: 2}", "unknown kind `wordcount`. Did you mean `word_count`?"),
        ("{kind: faq, answers: {}}", "Or install the plug-in that offers it."),
        ("{kind: typed, mode: strct}", "Did you mean `strict`?"),
        ("{kind: typed, n: 0}", "checks[0].n: `0` is out of range"),
        ("{kind: typed, other: 0}", "checks[0].other: unknown key"),
        ("{kind: python, function: 'json:loads', options: {a: 1}}", "takes no `options`"),
        ("{kind: python, function: 'calibrant.checks:gone'}", "no installed package offers"),
    ],
)
def test_a_mistake_in_a_check_is_refused_with_its_place(site, load, check, said):
    site.add("typed", TYPED, checks=["typed"])
    assert said in refusal(load, check)


def test_a_mistake_in_a_target_or_in_a_cases_own_check_is_refused(load, tmp_path):
    assert "targets.t.answers: should be a mapping" in refusal(
        load, target="{kind: faq, answers: 3}"
    )
    cases = numbered_cases(1, checks=[{"kind": "word_count", "most": []}])
    assert "cases.jsonl:1: checks[0].most" in refusal(
        load_suite, write_suite(tmp_path / "own", cases)
    )


def test_a_stored_option_reaches_the_function_as_its_type(site, load):
    site.add("typed", TYPED, checks=["typed"])
    options = "code: 007, price: 0.10, day: 2026-01-31, free: 1.50, by_number: {1: a}"
    [check] = load(f"{{kind: typed, {options}}}").spec.checks
    stored = msgspec.json.decode(msgspec.json.encode(check), type=PythonCheck)
    code, price, day, free, by_number = bound(stored.function, stored.options)({}, {})
    assert (code, repr(price), day.month, free) == ("007", "Decimal('0.10')", 1, 1.5)
    assert by_number == {1: "a"}


@pytest.mark.parametrize("options", [{"share": float("inf")}, {"free": object()}])
def test_an_option_that_cannot_be_stored_is_refused(site, options):
    site.add("typed", TYPED, checks=["typed"])
    fit({"kind": "typed", **options}, AnyCheck, misfits := [])
    assert ["cannot be stored" in misfit.message for misfit in misfits] == [True]


def test_a_key_of_every_target_keeps_its_meaning_and_can_be_an_option_too(site, load):
    site.add("typed", TYPED, targets=["wrapped"])
    target = load(target="{kind: wrapped, model: m1, concurrency: 2}").spec.targets["t"]
    assert (target.kind, target.model, target.concurrency) == ("wrapped", "m1", 2)
    assert bound(target.function, target.options)({}) == "m1"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed", "ModuleNotFoundError: No module named 'not_installed'"),
        ("raise SystemExit(0)", "SystemExit"),
        ("def (", "SyntaxError"),
        ("", "has no attribute 'bad'"),
        ("bad = 3", "is not a function"),
        ("def bad(answer): ...", "must take (case, answer) first"),
        ("def bad(case, answer, n, /): ...", "`n` cannot be passed by name"),
        ("def bad(case, answer, n: 'Nowhere'): ...", "the type of its option `n`"),
    ],
)
def test_a_broken_plugin_is_named_and_stops_only_the_suites_that_use_it(site, load, source, cause):
    site.add("shoddy", source, checks=["bad"])
    said = refusal(load, "{kind: bad}")
    assert "the plug-in `bad` of shoddy 1.0 is broken" in said
    assert cause in said
    assert load("{kind: word_count, most: 2}").spec.checks[0].label == "word_count"


def test_each_call_gets_options_of_its_own(site):
    site.add("pops", "def pops(request, texts): return texts.pop()", targets=["pops"])
    agent = bound("calibrant.targets:pops", {"texts": ["a", "b"]})
    assert [agent({}), agent({})] == ["b", "b"]


def test_two_packages_cannot_offer_one_kind(site, load):
    site.add("rival", "def word_count(case, answer, most): ...", checks=["word_count"])
    said = refusal(load, "{kind: word_count, most: 2}")
    assert "`word_count` is offered by calibrant-example 1.0 and rival 1.0" in said


def test_a_plugin_cannot_replace_a_built_in_kind_and_the_listing_says_so(site, load, cli):
    site.add("usurper", "raise SystemExit", checks=["contains", "bad"], targets=["command"])
    spec = load("{kind: contains}", target="{kind: command, argv: [x]}").spec
    assert [type(part).__name__ for part in (*spec.checks, *spec.targets.values())] == [
        *("Contains", "CommandTarget")
    ]
    listed = cli("plugins", expect=0)
    assert "word_count calibrant.checks calibrant-example 1.0 most, least" in " ".join(
        listed.out.split()
    )
    assert "`contains` is a built-in kind" in listed.err
    assert "`bad` of usurper 1.0 is broken" in listed.err


def test_a_package_that_prints_on_import_does_not_spoil_json(site, cli):
    site.add("loud", "print('Hello')\ndef loud(case, answer): ...", checks=["loud"])
    write_suite(cli.folder, numbered_cases(1), checks=[{"kind": "loud"}])
    assert cli("validate", "--json", expect=0).json["valid"]


def test_a_process_refuses_to_answer_for_a_release_that_it_has_not_loaded(site, load, tmp_path):
    site.add("agent", "def agent(request): ...", targets=["agent"])
    before = load(target="{kind: agent}").spec.targets["t"]
    assert list(target_problems(before, tmp_path)) == []
    site.upgrade("agent", "2.0")
    [problem] = target_problems(load(target="{kind: agent}").spec.targets["t"], tmp_path)
    assert all(part in problem for part in ("agent 2.0", "agent 1.0", "Restart this process"))


def test_a_target_cannot_leave_its_release_out(site, tmp_path):
    [problem] = target_problems(PythonTarget(function="calibrant.targets:faq"), tmp_path)
    assert "`kind: faq`" in problem


def test_a_plain_python_check_or_target_is_stored_as_before():
    for struct in (PythonCheck, PythonTarget):
        stored = json.loads(msgspec.json.encode(struct(function="a.py:f")))
        assert stored == {"kind": "python", "function": "a.py:f"}
