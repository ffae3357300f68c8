"""`calibrant agreement` on other people's judges and labels."""

import pytest

from tests.support.cli import Cli


def test_a_chess_judge_against_its_answer_check(reference, tmp_path):
    result = Cli(tmp_path)("agreement", reference / "chess-run/agreement.csv", "--json", expect=0)
    figures = result.json["dimensions"]["factual_correctness"]
    assert round(figures["kappa"], 4) == 0.4681
    assert figures["pass_rate_when_right"] == pytest.approx(13 / 18)
    assert figures["pass_rate_when_wrong"] == pytest.approx(15 / 102)
    assert figures["clusters"] == 40


def test_chatgpt_against_hannas_raters(reference, tmp_path):
    options = ("--scale", "1:5", "--bins", "2,3,4,5", "--weights", "quadratic", "--json")
    result = Cli(tmp_path)("agreement", reference / "hanna/agreement.csv", *options, expect=0)
    found = result.json["dimensions"]
    assert {name: (round(each["kappa"], 4), each["unscored"]) for name, each in found.items()} == {
        "coherence": (0.1887, 0),
        "complexity": (0.2644, 0),
        "empathy": (0.2649, 3),
        "engagement": (0.1951, 0),
        "relevance": (0.3621, 0),
        "surprise": (0.2042, 0),
    }
