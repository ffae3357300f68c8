"""Seeded properties of the parsers behind the checks."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibrant.shared.checks.phrases import find_phrase
from calibrant.shared.checks.stated_number import stated_number
from calibrant.shared.checks.statements import NoSingleAnswer
from tests.support.checks import grade

seeded = settings(derandomize=True, deadline=None, database=None)
amounts = st.decimals(-(10**12), 10**12, places=2) | st.integers(-(10**30), 10**30)
dress = st.sampled_from(["{}", "**{}**", "({}).", "${}", "\\boxed{{{}}}", "{} apples", "x = {}"])
PIECES = [*"0159.,-−/ *_$%{}()[]\\\n=½²٣e^", "FINAL ANSWER:", " or ", "Qf8", "\\frac", "http://"]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join)
POSITION = {"fen": "3r3k/5Qpp/8/8/8/8/8/5R1K w - - 0 1"}
READERS = [
    ({"kind": "final_answer"}, "Paris"),
    ({"kind": "final_answer", "compare": "number"}, 5),
    ({"kind": "final_answer", "compare": "chess_move"}, "f7f8"),
    ({"kind": "contains"}, [5, "a b"]),
    ({"kind": "numeric"}, 5),
    ({"kind": "equals"}, 5),
    ({"kind": "one_of"}, [5, "yes"]),
    ({"kind": "cites_sources"}, None),
    ({"kind": "no_unsourced_figures"}, None),
    ({"kind": "json_schema"}, None),
]


@seeded
@given(amounts, st.sampled_from(["", ","]), dress)
def test_a_written_number_reads_back_exactly(amount, grouping, form):
    assert stated_number(form.format(format(amount, grouping))).value == Fraction(amount)


@seeded
@given(st.fractions(-1000, 1000, max_denominator=5000))
def test_a_fraction_reads_back_exactly(fraction):
    assert stated_number(str(fraction)).value == fraction


@seeded
@given(
    st.lists(amounts, min_size=2, max_size=2, unique=True),
    st.sampled_from(["{} or {}", "{}, {}", "{} (maybe {})", "{}; {}", "between {} and {}"]),
)
def test_two_different_numbers_are_never_an_answer(pair, form):
    with pytest.raises(NoSingleAnswer):
        stated_number(form.format(*pair))


@seeded
@given(st.text(st.characters(categories=["Ll", "Lu"], max_codepoint=0x4FF), min_size=1))
def test_a_word_is_found_alone_and_never_inside_another(word):
    assert find_phrase(word, f"« {word} »") == [(2, 2 + len(word))]
    assert find_phrase(word, f"1{word} {word}1") == []


@seeded
@given(noise)
def test_no_answer_makes_a_check_err(text):
    for check, expected in READERS:
        assert grade(check, f"FINAL ANSWER: {text}", expected, POSITION).outcome != "error"
