import random

import pytest
from sklearn.metrics import ndcg_score

from calibrant.shared.rows import Answer
from tests.support.checks import grade, problems


def retrieval(ids, expected, **options):
    answer = Answer(output="Here.", contexts=tuple({"id": each, "text": "…"} for each in ids))
    return grade({"kind": "retrieval", **options}, answer, expected)


@pytest.mark.parametrize(
    ("ids", "expected", "options", "score"),
    [
        ("xab", ["a", "b"], {}, 1),
        ("xab", ["a", "b"], {"k": 2}, 0.5),
        ("aab", ["a", "b"], {"k": 2}, 0.5),
        ("aa", ["a", "a", "b"], {}, 0.5),
        ("xab", ["b", "a"], {"metric": "mrr"}, 0.5),
        ("xab", "b", {"metric": "mrr", "k": 2}, 0),
        ("aa", ["a"], {"metric": "ndcg"}, 1),
        ("abc", list("edcba"), {"metric": "ndcg", "k": 3}, 1),
        ([7, "8"], ["7", 8], {}, 1),
        ([7, "8"], "[7, 8]", {}, 1),
        ([7], "7", {}, 1),
        ([7], "007", {}, 0),
        ("a", ["b"], {"value": "a"}, 1),
        ("", ["a"], {}, 0),
    ],
)
def test_scores(ids, expected, options, score):
    result = retrieval(ids, expected, **options)
    assert (result.score, result.scale) == (score, (0, 1))
    assert result.outcome == ("pass" if score == 1 else "fail")


@pytest.mark.parametrize("most_gain", [1, 3])
def test_ndcg_is_scikit_learns(most_gain):
    chance = random.Random(5)
    for _ in range(60):
        gains = [1, *(chance.randint(0, most_gain) for _ in range(11))]
        ranking, k = chance.sample(range(12), 12), chance.randint(1, 12)
        expected = {str(doc): gain for doc, gain in enumerate(gains) if gain}
        ours = retrieval(ranking, expected if most_gain > 1 else [*expected], metric="ndcg", k=k)
        theirs = ndcg_score([gains], [[-ranking.index(doc) for doc in range(12)]], k=k)
        assert ours.score == pytest.approx(theirs)


def test_the_reason_names_what_is_missing():
    result = retrieval("xa", ["a", "b"], k=5, min_score=0.5)
    assert result.reason == "recall@5 0.5, at least 0.5; missing “b”; retrieved “x, a”"


def test_a_context_with_no_id_goes_by_its_text():
    assert grade({"kind": "retrieval"}, Answer(output="Hi", contexts=("a",)), "a").score == 1


def test_no_contexts_reported_is_not_an_empty_list():
    check = {"kind": "retrieval", "min_score": 0}
    for each in (check, {"kind": "not", "check": check}):
        result = grade(each, "Here.", ["a"])
        assert (result.outcome, result.score) == ("error", None)


@pytest.mark.parametrize("expected", [None, [], "", "[a, b]", [{"id": "a"}], {"a": 0}, [True]])
def test_a_case_needs_relevant_ids(expected):
    assert "no relevant ids" in problems({"kind": "retrieval"}, expected)
