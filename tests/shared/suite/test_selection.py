from collections import Counter

import pytest

from calibrant.shared.cases import Case
from calibrant.shared.spool import Spool
from calibrant.shared.suite.selection import CaseSelection, choose
from tests.support.suite_files import refusal

CASES = [Case(f"c{n}", "?", tags=("even" if n % 2 == 0 else "odd", f"t{n % 5}")) for n in range(20)]


def chosen(among=CASES, failures=(), **selection):
    return [c.id for c in choose(Spool(Case, among), CaseSelection(**selection), failures).cases]


@pytest.mark.parametrize(
    ("selection", "numbers"),
    [
        ({"cases": ("c7", "c2")}, [2, 7]),
        ({"tags": ("t1", "t2"), "limit": 4}, [1, 2, 6, 7]),
        ({"cases": ("c1", "c2"), "tags": ("even",)}, [2]),
        ({"failed": "r", "failures": {"c3", "c4"}, "tags": ("odd",)}, [3]),
        ({"tags": ("t0",), "sample": 99, "seed": 0, "limit": 10**30}, [0, 5, 10, 15]),
    ],
)
def test_each_option_narrows_the_cases_and_keeps_their_order(selection, numbers):
    assert chosen(**selection) == [f"c{n}" for n in numbers]


def test_a_sample_depends_only_on_the_seed_and_the_ids():
    five = chosen(sample=5, seed=1)
    assert len(five) == 5
    assert five != chosen(sample=5, seed=2)
    assert chosen(CASES[::-1], sample=5, seed=1) == five[::-1]
    assert set(five) < set(chosen(sample=6, seed=1))


def test_every_case_is_as_likely_to_be_drawn():
    drawn = Counter(case for seed in range(400) for case in chosen(sample=5, seed=seed))
    # 100 each is expected, with a standard deviation of 8.7.
    assert len(drawn) == 20
    assert 65 < min(drawn.values()) <= max(drawn.values()) < 135


def test_an_unknown_id_or_tag_is_refused_even_beside_known_ones():
    problems = refusal(lambda: chosen(cases=("c1", "C12"), tags=("odd", "evn")))
    assert list(map(str, problems)) == [
        "no case has the id `C12`. Did you mean `c12`?",
        "no case has the tag `evn`. Did you mean `even`?",
    ]
    *_, rest = refusal(lambda: chosen(cases=tuple("abcdefgh")))
    assert str(rest) == "… and 3 more unknown ids"


def test_options_that_leave_no_case_are_refused():
    [problem] = refusal(lambda: chosen(cases=("c1", "c3"), tags=("even",)))
    assert "after choosing by the id c1 or c3, then the tag even" in problem.message


def test_failed_cases_that_the_suite_has_lost_are_counted():
    part = choose(Spool(Case, CASES), CaseSelection(failed="r1"), {"c1", "old"})
    assert str(part.selection) == "not passing in run r1 (1 case no longer in the suite)"
