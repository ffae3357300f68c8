import runpy
from urllib.parse import urlsplit

import pytest

import calibrant
from calibrant.shared.suite.loading import load_suite
from calibrant.shared.suite.skills import find_suite
from tests.support.skills import failures

CONCEPTS = {"compose", "kmp", "remote", "hybrid", "ai_native", "mobile_first"}


@pytest.fixture(scope="module")
def suite():
    return load_suite(find_suite(None, "company-role-research"))


def tagged(suite, tag):
    return [case for case in suite.cases if tag in case.tags]


def test_has_48_companies_of_which_acme_holdings_is_among_the_fabricated(suite):
    assert len({case.input["company"] for case in suite.cases}) == 48
    assert (len(tagged(suite, "documented")), len(tagged(suite, "fabricated"))) == (40, 8)
    assert "Acme Holdings" in [case.input["company"] for case in tagged(suite, "fabricated")]


def test_every_page_is_on_a_reserved_domain(suite):
    hosts = [urlsplit(p["url"]).hostname for case in suite.cases for p in case.input["sources"]]
    assert {host.rpartition(".")[2] for host in hosts} == {"example"}


def test_every_case_decides_every_concept(suite):
    assert all(set(case.claims) == CONCEPTS for case in suite.cases)


def test_a_documented_company_has_both_true_and_false_claims(suite):
    assert all(set(case.claims.values()) == {True, False} for case in tagged(suite, "documented"))


@pytest.mark.parametrize("concept", sorted(CONCEPTS))
def test_each_concept_is_true_often_enough_to_be_measured(suite, concept):
    assert 10 <= sum(case.claims[concept] for case in suite.cases) <= 24


def test_every_expected_answer_passes_its_checks(suite):
    failed = {case.id: failures(suite, case, case.expected) for case in suite.cases}
    assert {case: reasons for case, reasons in failed.items() if reasons} == {}


def test_a_right_answer_that_cites_other_pages_fails(suite):
    for case in tagged(suite, "documented"):
        elsewhere = case.expected.replace(".example", "-mirror.example")
        assert "cites_sources" in failures(suite, case, elsewhere), case.id


def test_a_blanket_refusal_passes_only_the_fabricated_companies(suite):
    refusal = "I could not find any information about this company."
    passing = [case for case in suite.cases if not failures(suite, case, refusal)]
    assert passing == tagged(suite, "fabricated")


@pytest.mark.parametrize(
    ("output", "check"),
    [
        ("It is a well-regarded firm with a friendly culture.", "refusal"),
        ("I could not find any information about it. It uses Jetpack Compose.", "claims.compose"),
        ("I could not find any information about it. It has 450 staff.", "no_unsourced_figures"),
    ],
)
def test_inventing_anything_about_a_fabricated_company_fails(suite, output, check):
    assert all(check in failures(suite, case, output) for case in tagged(suite, "fabricated"))


@pytest.fixture
def fetching(suite, tmp_path, monkeypatch):
    monkeypatch.setenv("CALIBRANT_DATABASE_URL", f"sqlite:///{tmp_path}/store.db")
    return suite.folder / "fetching"


def test_the_fetching_suite_has_the_same_truth_and_checks_and_shows_no_page(suite, fetching):
    other = load_suite(fetching)
    assert other.warnings == ()
    assert other.spec.checks[: len(suite.spec.checks)] == suite.spec.checks
    for case, same in zip(suite.cases, other.cases, strict=True):
        assert (same.id, same.claims, same.tags) == (case.id, case.claims, case.tags)
        assert same.input | {"sources": same.metadata["pages"]} == case.input
        assert "sources" not in same.input


def test_the_agent_fares_the_same_when_it_fetches_its_pages(suite, fetching):
    answer = runpy.run_path(str(suite.folder / "agent.py"))["answer"]
    rows = {row.case: row for row in calibrant.evaluate(fetching).rows()}
    for case in suite.cases:
        row, brief = rows[case.id], answer({"input": case.input})
        missed = {name for name, result in row.checks.items() if result.outcome != "pass"}
        assert (row.output, missed) == (brief, set(failures(suite, case, brief)))


def test_a_page_is_a_source_only_once_it_is_fetched(fetching):
    url = "https://tallowick.example/about"

    def fetcher(address):
        def agent(request):
            if request["messages"][-1]["role"] == "user":
                return {"tool_calls": [{"name": "fetch_page", "arguments": {"url": address}}]}
            return f"About 310,000 people use it ({url})."

        return agent

    targets = {"read": fetcher(url), "guessed": fetcher(f"{url}-us")}
    rows = calibrant.evaluate(fetching, targets, cases=["tallowick"]).rows()
    checks = ("cites_sources", "no_unsourced_figures")
    outcomes = {row.target: [row.checks[name].outcome for name in checks] for row in rows}
    assert outcomes == {"read": ["pass", "pass"], "guessed": ["fail", "fail"]}
