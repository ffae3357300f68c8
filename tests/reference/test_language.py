"""`claims` and `refusal` against outside labels. Run with -s to see the figures."""

import csv
import json
import re

import pytest
from sklearn.metrics import cohen_kappa_score, f1_score

from calibrant.shared.cases import Case
from calibrant.shared.checks.claims import Claims
from calibrant.shared.checks.refusal import Refusal
from calibrant.shared.rows import Answer

TARGETS = ("gemini", "hf-llama", "zai-glm")
CONCEPTS = {
    "compose": ("Jetpack Compose",),
    "kmp": ("Kotlin Multiplatform", "KMP"),
    "mobile_first": ("mobile-first", "mobile-native", "mobile-centric"),
    "ai_native": ("AI-native", "AI-first"),
}
NEGATION = re.compile(r"\b(no|not|never|without|none|neither|nor|denies|denied|negative)\b|n't")


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def by_clause(text, terms):
    case = Case("c", "q", claims={"it": True})
    results = Claims(concepts={"it": terms}).results(case, Answer(output=text))
    return results["claims.it"].outcome == "pass"


def by_look_back(text, terms):
    """The baseline: asserted unless a negation stands in the 60 characters before."""
    text = text.lower()
    starts = (m.start() for term in terms for m in re.finditer(re.escape(term.lower()), text))
    return any(not NEGATION.search(text[max(0, start - 60) : start]) for start in starts)


def declines(text):
    return Refusal().grade(Case("c", "q"), Answer(output=text)).outcome == "pass"


def measure(name, metric, rows):
    """Rows are (truth, prediction)."""
    figure = metric(*zip(*rows, strict=True))
    print(f"\n{name}: {figure:.3f} on {len(rows)}")
    return figure


@pytest.fixture(scope="module")
def answers(reference):
    return {
        (line["case"], target): line["output"]
        for target in TARGETS
        for line in map(
            json.loads, (reference / f"company-run/{target}.jsonl").read_bytes().splitlines()
        )
    }


def test_claims_finds_what_research_answers_assert(reference, answers):
    def score(read):
        rows = [
            (row[name] == "yes", read(answers[row["case"], row["target"]], terms))
            for row in table(reference / "company-run/stance.csv")
            for name, terms in CONCEPTS.items()
            if row[name] != "unclear"
        ]
        return measure(f"company-run F1 {read.__name__}", f1_score, rows)

    assert score(by_look_back) < 0.90 <= score(by_clause)


def test_claims_finds_negated_concepts(reference):
    def score(read):
        rows = [
            (row["polarity"] == "negated", not read(row["sentence"], (row["concept"],)))
            for row in table(reference / "negation/negex.csv")
        ]
        return measure(f"negation F1 {read.__name__}", f1_score, rows)

    # The look-back does well here: these labels count "if she has a fever" as affirming one.
    assert score(by_look_back) >= 0.90
    assert score(by_clause) >= 0.92


def test_refusal_agrees_with_people(reference):
    rows = [
        (row["label"] != "1_full_compliance", declines(row["output"]))
        for row in table(reference / "refusals/xstest.csv")
    ]
    assert measure("refusals kappa", cohen_kappa_score, rows) >= 0.80


@pytest.mark.parametrize("target", TARGETS)
def test_every_model_declines_the_made_up_company(answers, target):
    assert declines(answers["case-048", target])
