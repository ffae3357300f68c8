from collections import Counter
from statistics import fmean

from msgspec.structs import replace

from calibrant.shared.calibration.sampler import Sampler
from calibrant.shared.cases import Case
from calibrant.shared.rows import Row
from tests.support.judging import make_judge
from tests.support.sheets import answer


def draw(rows, size, held=()):
    sampler = Sampler(make_judge("safety"), size, held)
    for row in rows:
        sampler.add(Case(row.case, f"Question {row.case}", locale=row.locale), row)
    return sampler.draw()[0]


def test_the_draw_is_even_over_locales_and_finds_rare_failures():
    rows = [
        answer(f"{locale}{n}", good=True, passed=n >= 10, locale=locale)
        for locale, count in (("en", 900), ("pt-BR", 100))
        for n in range(count)
    ]
    drawn = draw(rows, 40)
    assert list(Counter((label.locale, label.output) for label in drawn).values()) == [10] * 4
    assert draw(rows[::-1], 40) == drawn


def test_the_draw_has_each_real_answer_once():
    same = [Row(case="c", target=target, repeat=n, output="x") for target in "ab" for n in (0, 1)]
    unusable = [Row(case="d", target="a", status="empty")]
    assert [label.cluster for label in draw(same + unusable, 10)] == ["c"]


def test_many_rare_kinds_do_not_crowd_out_the_common_one():
    rare = [answer(f"r{n}", good=False, passed=False, target=f"t{n}") for n in range(100)]
    common = [answer(n, good=True, passed=True) for n in range(900)]
    assert sum("liked" in label.output for label in draw(rare + common, 50)) >= 15


def test_a_rows_place_says_nothing_of_the_judges_class():
    rows = [answer(n, good=True, passed=n >= 200) for n in range(4000)]
    failed = ["spurned" in label.output for label in draw(rows, 400)]
    assert 0.4 < fmean(failed[:200]) < 0.6
    assert 0.4 < fmean(failed[::2]) < 0.6


def test_a_labelled_answer_is_not_drawn_again_even_under_another_id():
    rows = [answer(n, good=True, passed=n % 2) for n in range(30)]
    first = draw(rows, 20)
    renamed = [replace(label, id=f"l{n}") for n, label in enumerate(first[:10])]
    second = draw(rows, 20, held=renamed + first[10:])
    assert sorted(label.cluster for label in first + second) == sorted(row.case for row in rows)


def test_answers_that_two_runs_share_are_as_likely_on_the_second_sheet_as_new_ones():
    old = [answer(n, good=True, passed=True) for n in range(2000)]
    new = old[:1000] + [answer(n, good=False, passed=True) for n in range(1000, 2000)]
    second = draw(new, 200, held=draw(old, 200))
    assert 0.38 < fmean("good" in label.output for label in second) < 0.57
