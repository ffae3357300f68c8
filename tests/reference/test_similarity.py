"""chrF and ROUGE-L against their libraries, on three models' answers to chess puzzles."""

from itertools import permutations

import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

from tests.support.checks import grade
from tests.support.cli import read_lines

ROUGE = RougeScorer(["rougeL"])
LIBRARIES = {
    "chrf": lambda answer, wanted: sacrebleu.sentence_chrf(answer, [wanted]).score / 100,
    "rouge_l": lambda answer, wanted: ROUGE.score(wanted, answer)["rougeL"].fmeasure,
}


@pytest.mark.parametrize("metric", LIBRARIES)
def test_each_answer_scores_as_in_the_library(reference, metric):
    """Against the case's expected move, and against each other model's answer."""
    folder = reference / "chess-run"
    expected = {case["id"]: case["expected"] for case in read_lines(folder / "cases.jsonl")}
    models = [
        {line["case"]: line.get("output") or "" for line in read_lines(folder / f"{name}.jsonl")}
        for name in ("gemini", "hf-llama", "zai-glm")
    ]
    sides = [*permutations(models, 2), *((model, expected) for model in models)]
    pairs = [(said[c], wanted[c]) for said, wanted in sides for c in said if wanted[c].strip()]
    ours = [grade({"kind": "similarity", "metric": metric}, *pair).score for pair in pairs]
    print(f"{metric}: {len(pairs)} pairs, {len(set(ours))} different scores")
    assert len(set(ours)) > 50
    assert ours == pytest.approx([LIBRARIES[metric](*pair) for pair in pairs], abs=1e-12)
