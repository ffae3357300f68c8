from hypothesis import given, settings
from hypothesis import strategies as st

from calibrant.shared.report.pages.excerpts import LONGEST, pieces_of
from calibrant.shared.rows import CheckResult
from tests.support.scoring import row


def pieces(output, **checks):
    results = {name: CheckResult(outcome, "", spans) for name, (outcome, *spans) in checks.items()}
    return pieces_of(row("c", output=output, checks=results))


def test_where_spans_overlap_the_failure_shows():
    found = pieces("🙂 abcdef", good=("pass", (2, 6)), bad=("fail", (4, 8)))
    assert [(piece.text, piece.mark, piece.checks) for piece in found] == [
        ("🙂 ", None, ""),
        ("ab", "pass", "good"),
        ("cd", "fail", "good, bad"),
        ("ef", "fail", "bad"),
    ]


def test_the_deciding_words_of_a_huge_answer_stay_in_view():
    found = pieces("word " * 40_000 + "42", answer=("pass", (200_000, 200_002)))
    assert (found[-1].text, found[-1].mark, found[-1].folded) == ("42", "pass", False)
    assert sum(len(piece.text) for piece in found) < 1000


@settings(derandomize=True, max_examples=50)
@given(st.integers(0, 60_000), st.lists(st.tuples(*[st.integers(-5, 70_000)] * 2), max_size=80))
def test_every_character_is_shown_or_counted_as_left_out(length, spans):
    found = pieces(("some words " * 6000)[:length], answer=("fail", *spans))
    shown = sum(len(piece.text) for piece in found)
    assert shown + sum(piece.left_out for piece in found) == length
    assert shown < LONGEST + 1000
