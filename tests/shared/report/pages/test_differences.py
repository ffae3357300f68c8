import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibrant.shared.conversation import ChatMessage, Function, FunctionCall
from calibrant.shared.report.pages.cases import shown_answer
from calibrant.shared.report.pages.contrasts import contrast, gist_of, parting
from calibrant.shared.report.pages.differences import changed_words
from calibrant.shared.report.pages.excerpts import LONGEST, differing, opening
from calibrant.shared.report.selection import Facets
from tests.support.episode_rows import REFUND, calls, episode, result, said, user


def marked(old, new):
    found = changed_words(old, new)
    return [(old[slice(*a)], new[slice(*b)]) for a, b in zip(found.old, found.new, strict=True)]


def contrasted(old, new):
    return contrast(old, new, *(shown_answer(row, Facets(None)) for row in (old, new)))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("It is 142 in all.", "It is 143 in all.", [("142", "143")]),
        (
            "a big red bus, here",
            "a small blue bus, there",
            [("big red", "small blue"), ("here", "there")],
        ),
        ("yes", "yes sir", [("", " sir")]),
        ("今天下雨", "明天下雨", [("今", "明")]),
        ("הוא שָׁלוֹם כאן", "הוא שָׁלֵם כאן", [("שָׁלוֹם", "שָׁלֵם")]),
    ],
)
def test_whole_words_are_marked(old, new, words):
    assert marked(old, new) == words


@settings(derandomize=True, max_examples=100)
@given(*[st.text("ab \n.", max_size=300)] * 2)
def test_what_is_not_marked_is_the_same_on_both_sides(old, new):
    found = changed_words(old, new)
    sides = differing(old, found.old), differing(new, found.new)
    assert ["".join(piece.text for piece in side) for side in sides] == [old, new]
    one, other = ("".join(p.text for p in side if not p.differs) for side in sides)
    assert one == other


def test_one_word_is_found_in_a_huge_answer_and_stays_in_view():
    old, new = (f"{'word ' * 400_000}{word}{' more' * 400_000}" for word in ("old", "new"))
    pieces = differing(new, changed_words(old, new).new)
    assert [(piece.text, piece.folded) for piece in pieces if piece.differs] == [("new", False)]
    assert sum(len(piece.text) + piece.left_out for piece in pieces) == len(new)


@pytest.mark.parametrize("count", [5000, 300_000])
def test_answers_too_unlike_to_align_are_marked_roughly_and_say_so(count):
    old, new = (f"So: {f'{word} ' * count}end" for word in ("old", "new"))
    found = changed_words(old, new)
    assert (found.rough, found.new) == (True, [(4, len(new) - 4)])
    assert sum(len(piece.text) for piece in differing(new, found.new)) < LONGEST


@pytest.mark.parametrize("text", ["", "short", "word " * 300, "line\n" * 40, "x" * 9000])
def test_an_opening_shows_folds_or_counts_every_character(text):
    pieces = opening(text, 2000)
    assert "".join(piece.text for piece in pieces) == text[:2000]
    assert sum(piece.left_out for piece in pieces) == len(text[2000:])
    assert any(piece.folded for piece in pieces) == (len(text) > 100)


@pytest.mark.parametrize(
    ("messages", "where"),
    [
        ((*REFUND[:6], calls(("refund", {"id": 7})), *REFUND[7:]), "at step 3"),
        ((*REFUND[:2], result("7: a vase"), *REFUND[3:]), "at step 1"),
        ((*REFUND[:5], user("No."), *REFUND[6:]), "after step 2"),
        (REFUND[:8], "at step 4"),
        ((user("Hello."), *REFUND[1:]), "before step 1"),
    ],
)
def test_episodes_part_at_their_first_difference(messages, where):
    assert parting(episode(), episode(messages=messages)).where == where


def test_a_calls_id_its_spacing_and_the_blame_are_no_difference():
    respelled = FunctionCall(id="other", function=Function("refund", '{ "id":8 }'))
    messages = (*REFUND[:6], ChatMessage("assistant", None, (respelled,)), *REFUND[7:])
    old, new = (
        episode(state={"a": 1, "b": 2}),
        episode(messages=messages, step=3, state={"b": 2, "a": 1}),
    )
    found = contrasted(old, new)
    assert (found.parting, found.states, gist_of(old)) == (None, None, gist_of(new))
    assert not any(shown.differs for shown in found.new.episode)


def test_the_middle_of_a_long_episode_is_shown_where_it_differs():
    talks = [[user("Hi"), *(said(f"line {n}") for n in range(400))] for _ in range(2)]
    talks[1].insert(200, said("an aside"))
    found = contrasted(*(episode(messages=talk) for talk in talks))
    assert found.parting.where == "at step 200"
    assert [shown.pieces[0].text for shown in found.new.episode if shown.differs] == ["an aside"]
    assert not any(shown.differs for shown in found.old.episode)
