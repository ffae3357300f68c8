import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from calibrant.shared.checks import parse_check, similarity
from calibrant.shared.checks.overlap import rouge_l
from calibrant.shared.rows import Answer, ToolCall
from tests.support.checks import grade, problems

METRICS = ("token_f1", "rouge_l", "chrf", "edit")
ROUGE = RougeScorer(["rougeL"])


def check(metric, **options):
    return {"kind": "similarity", "metric": metric, **options}


@pytest.mark.parametrize(
    ("metric", "answer", "expected", "score"),
    [
        ("token_f1", "Sat, the CAT!", "the cat sat down", 6 / 7),
        ("token_f1", "cat cat cat", "cat", 0.5),
        ("token_f1", "-5", "5", 0),
        ("token_f1", "−5.", -5, 1),
        ("token_f1", "14.3", "3.14", 0),
        ("token_f1", "pages 3-5", "pages 3 to 5", 6 / 7),
        ("token_f1", "the", "A", 0),
        ("token_f1", "?!", "yes", 0),
        ("token_f1", "mà", "má", 0),
        ("rouge_l", "Sat, the CAT!", "the cat sat down", 4 / 7),
        ("rouge_l", "GPT4模型", "gpt4 模 型", 1),
        ("edit", "kitten", "sitting", 4 / 7),
        ("edit", " cafe\u0301\r\nnoir\n", "café\nnoir", 1),
        *((metric, "Lima", ["Paris", "Lima"], 1) for metric in METRICS),
    ],
)
def test_scores(metric, answer, expected, score):
    result = grade(check(metric), answer, expected)
    assert (result.score, result.scale) == (pytest.approx(score), (0, 1))
    assert result.outcome == ("pass" if score >= 0.5 else "fail")


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("reference", "close", "unrelated"),
    [
        ("Кошка спит на диване", "Кошка спит на полу", "Завтра будет дождь"),
        ("猫在沙发上睡觉。", "猫在沙发上玩。", "明天会下雨。"),
        ("ねこがソファでねている", "ねこがソファであそぶ", "明日は雨"),
        ("고양이가 소파에서 잔다", "고양이가 소파에서 논다", "내일 비 온대"),
        ("แมวนอนบนโซฟา", "แมวนอนบนพื้น", "พรุ่งนี้ฝนตก"),
        ("बिल्ली सोफ़े पर सो रही है", "बिल्ली ज़मीन पर सो रही है", "कल बारिश होगी"),
        ("القطة نائمة على الأريكة", "القطة نائمة على الأرض", "ستمطر غدا"),
    ],
)
def test_every_script_is_scored_by_degree(metric, reference, close, unrelated):
    same, near, far = (
        grade(check(metric), a, reference).score for a in (reference, close, unrelated)
    )
    assert far < 0.25 < near < same == 1


@given(*[st.text("ab1 .,_-'’—\nAB", max_size=40)] * 2)
def test_rouge_l_is_rouge_scores_where_the_letters_are_ascii(answer, reference):
    theirs = ROUGE.score(reference, answer)["rougeL"].fmeasure
    assert rouge_l(answer, [reference]) == pytest.approx(theirs)


@pytest.mark.parametrize("metric", [*METRICS, "embedding"])
@pytest.mark.parametrize(
    ("answer", "outcome", "score"),
    [
        (Answer(status="empty"), "fail", 0),
        (Answer(status="blocked", output="yes"), "fail", 0),
        (Answer(tool_calls=(ToolCall("search"),)), "fail", 0),
        (Answer(status="timeout"), "error", None),
        (Answer(output="yes " * 30_000), "error", None),
    ],
)
def test_saying_nothing_scores_zero_and_what_was_not_measured_has_no_score(
    metric, answer, outcome, score
):
    result = grade(check(metric, min_score=0.5), answer, "yes")
    assert (result.outcome, result.score) == (outcome, score)


def test_under_not_there_is_no_score_as_higher_would_be_worse():
    result = grade({"kind": "not", "check": check("edit")}, "yes", "yes")
    assert (result.outcome, result.score) == ("fail", None)


def test_a_reference_that_cannot_be_scored_is_refused(monkeypatch):
    assert "nothing to compare" in problems(check("edit"))
    assert "has no words" in problems(check("rouge_l"), ["yes", "👍"])
    assert "too much" in problems(check("edit"), "x" * 100_001)
    monkeypatch.setattr(similarity, "find_spec", lambda _: None)
    assert "calibrant[chrf]" in problems(check("chrf"), "yes")


@pytest.mark.parametrize("written", [check("chrf", min_score=60), check("embedding")])
def test_a_min_score_in_percent_or_none_for_an_embedding_is_refused(written):
    with pytest.raises(msgspec.ValidationError, match="min_score"):
        parse_check(written)
