"""No edit to the cases or the checks lets a worse agent past its baseline."""

import pytest

from calibrant.shared.checks.version import GRADER_VERSION
from tests.support.cli import read_lines, write_lines
from tests.support.gated import CONTAINS, NO_NEW_FAILURES, Project, codes

HALF = range(20)
AGAINST = ("run", "--baseline", "base")
EQUALS = {"name": "answer", "kind": "equals"}
IN_PYTHON = {"name": "answer", "kind": "python", "function": "checks.py:right"}


@pytest.fixture
def worse(cli):
    project = Project(cli)
    cli("run", "--out", "base", expect=0)
    project.behave("no", HALF)
    return project


def rewrite_rows(folder, *without):
    rows = read_lines(folder / "rows.jsonl")
    kept = ({key: row[key] for key in row if key not in without} for row in rows)
    write_lines(folder / "rows.jsonl", kept)


@pytest.mark.parametrize("label", [{"tags": ["hard"]}, {"locale": "pt-BR"}, {"cluster": "one"}])
def test_a_label_does_not_unpair_a_case(worse, label):
    worse.edit_cases(HALF, lambda _: label)
    card = worse.scorecard(*AGAINST, "--out", "new", expect=1)
    assert "20 new failures" in card["verdict"]["reasons"][0]["detail"]
    assert (card["comparison"]["changed"]["count"], card["verdict"]["notes"]) == (0, [])
    assert worse.cli("compare", "base", "new", "--json").json["changed"]["count"] == 0


def test_rows_without_a_pairing_hash_still_pair_when_their_tags_change(cli):
    project = Project(cli)
    project.edit_cases(HALF, lambda _: {"tags": ["easy"], "locale": "en"})
    cli("run", "--out", "base", expect=0)
    rewrite_rows(cli.folder / "base", "pair_hash", "graded_by")
    project.edit_cases(HALF, lambda _: {"tags": ["hard"], "locale": "fr"})
    assert not project.verdict(*AGAINST, expect=0)["advisories"]
    project.behave("no", HALF)
    assert codes(project.verdict(*AGAINST, expect=1)) == {"regression"}


@pytest.mark.parametrize(
    "change",
    [
        lambda case: {"id": f"new-{case['id']}"},
        lambda case: {"input": f"{case['input']}?"},
        lambda _: {"expected": "no"},
    ],
    ids=["renamed", "reworded", "new truth"],
)
def test_too_few_pairs_are_inconclusive(worse, change):
    worse.edit_cases(HALF, change)
    [reason] = worse.verdict(*AGAINST, expect=3)["reasons"]
    assert reason["code"] == "insufficient_evidence"
    assert "pairs only 20 of the baseline's 40" in reason["detail"]


def test_deleting_the_failing_cases_is_inconclusive_unless_the_suite_allows_it(worse):
    del worse.cases[:20]
    worse.edit()
    worse.verdict(*AGAINST, expect=3)
    worse.edit(gate=NO_NEW_FAILURES | {"min_paired": 0.5})
    assert codes(worse.verdict(*AGAINST, expect=0), "advisories") == {"cases_changed"}


def test_a_baseline_of_two_cases_does_not_speak_for_forty(cli):
    project = Project(cli)
    cli("run", "--limit", 2, "--out", "base", expect=3)
    project.behave("no", range(2, 40))
    assert codes(project.verdict(*AGAINST, expect=3)) == {"insufficient_evidence"}


@pytest.mark.parametrize(
    "change", [lambda case: {"id": f"new-{case['id']}"}, lambda _: {"tags": []}]
)
def test_a_check_on_a_few_cases_must_pair_most_of_its_own(cli, change):
    checks = [CONTAINS | {"tags": ["vital"]}, {"kind": "regex", "pattern": "."}]
    project = Project(cli, NO_NEW_FAILURES | {"min_coverage": 0.1}, checks=checks)
    project.edit_cases(range(4), lambda _: {"tags": ["vital"]})
    cli("run", "--out", "base", expect=0)
    project.behave("no", range(3))
    project.edit_cases(range(3), change)
    assert "insufficient_evidence" in codes(project.verdict(*AGAINST, expect=3))


@pytest.mark.parametrize("source", ["base", "latest"])
def test_a_regrade_keeps_the_baseline(worse, source):
    worse.verdict("run", "--baseline", source, expect=1)
    for _ in range(2):
        assert codes(worse.verdict("regrade", "latest", expect=1)) == {"regression"}


def test_a_regrade_does_not_take_an_overwritten_folder_for_its_baseline(worse):
    worse.verdict(*AGAINST, "--out", "base", expect=1)
    worse.verdict("regrade", "latest", expect=1)
    worse.edit(checks=[EQUALS])
    verdict = worse.verdict("regrade", "latest", expect=3)
    assert codes(verdict, "notes") == {"checks_changed"}


@pytest.mark.parametrize("source", ["base", "latest", "rows alone"])
def test_a_looser_check_finds_what_the_baselines_old_failures_would_hide(cli, source):
    project = Project(cli, checks=[EQUALS])
    project.behave("It is 42.", HALF)
    cli("run", "--out", "base", expect=0)
    if source == "rows alone":
        (cli.folder / "base/scorecard.json").unlink()
    project.edit(checks=[CONTAINS])
    project.behave("no", HALF)
    verdict = project.verdict("run", "--baseline", source.replace("rows alone", "base"), expect=1)
    assert (codes(verdict), codes(verdict, "notes")) == ({"regression"}, {"checks_changed"})


def test_a_stricter_check_is_not_the_agents_regression_and_every_report_says_why(cli):
    project = Project(cli)
    project.behave("It is 42.", HALF)
    cli("run", "--out", "base", expect=0)
    first = project.scorecard(*AGAINST, expect=0)["run"]
    project.edit(checks=[EQUALS])
    assert "checks_changed" in cli("regrade", first, "--out", "out", expect=0).out
    for name in ("report.html", "scorecard.md", "junit.xml"):
        assert "checks_changed" in (cli.folder / "out" / name).read_text()
    verdict = project.verdict("gate", "--run", "latest", "--baseline", "base", expect=0)
    assert codes(verdict, "notes") == {"checks_changed"}
    assert "different checks" in cli("compare", "base", "out", expect=0).out


def test_a_changed_check_is_inconclusive_against_outcomes_alone(cli):
    project = Project(cli)
    cli("run", "--out", "base", expect=0)
    rewrite_rows(cli.folder / "base", "output")
    project.verdict(*AGAINST, expect=0)
    project.edit(checks=[EQUALS])
    verdict = project.verdict(*AGAINST, expect=3)
    assert codes(verdict, "notes") == {"checks_changed"}
    assert "other checks" in verdict["reasons"][0]["detail"]


@pytest.mark.parametrize("folder", [".", "lib"])
def test_the_code_of_a_python_check_and_of_its_imports_is_part_of_its_definition(cli, folder):
    (cli.folder / folder).mkdir(exist_ok=True)
    (cli.folder / "checks.py").write_text(
        f"import os, sys\nsys.path.append(os.path.join(os.path.dirname(__file__), {folder!r}))\n"
        "from rules import holds\ndef right(case, answer):\n    return holds(answer['output'])\n"
    )
    rules = cli.folder / folder / "rules.py"
    rules.write_text("def holds(text):\n    return text == '42'\n")
    project = Project(cli, checks=[IN_PYTHON])
    project.behave("It is 42.", HALF)
    cli("run", "--out", "base", expect=0)
    rules.write_text(f"# A comment changes nothing.\n{rules.read_text()}")
    assert project.verdict("gate", "--run", "latest", expect=0)["notes"] == []

    rules.write_text("def holds(text):\n    return '42' in text\n")
    assert codes(project.verdict("gate", "--run", "latest", expect=1)) == {"stale"}
    project.behave("no", HALF)
    assert codes(project.verdict(*AGAINST, expect=1), "notes") == {"checks_changed"}


def test_another_graders_mistakes_are_not_the_agents_regressions(worse):
    cli, base = worse.cli, worse.folder / "base"
    cli("run", "--out", "base", expect=0)
    assert cli.scorecard("base")["hashes"]["grader"] == str(GRADER_VERSION)
    lenient = {"answer": {"outcome": "pass", "reason": "a bug"}}
    rows = read_lines(base / "rows.jsonl")
    write_lines(
        base / "rows.jsonl",
        (row | {"checks": lenient, "graded_by": row["graded_by"] | {"version": 0}} for row in rows),
    )
    assert codes(worse.verdict(*AGAINST, expect=0), "notes") == {"checks_changed"}
    # One that does not say who graded it counts as unchanged, and is graded again with no note.
    rewrite_rows(base, "graded_by")
    assert worse.verdict(*AGAINST, expect=0)["notes"] == []
    # Without its answers it is taken at its word.
    write_lines(
        base / "rows.jsonl", (row | {"output": ""} for row in read_lines(base / "rows.jsonl"))
    )
    assert worse.verdict(*AGAINST, expect=1)["notes"] == []


def test_an_answer_that_the_first_release_failed_wrongly_hides_no_regression(worse):
    rows = worse.folder / "base" / "rows.jsonl"
    harsh = {"answer": {"outcome": "fail", "reason": "a bug"}}
    write_lines(rows, (row | {"checks": harsh} for row in read_lines(rows)))
    rewrite_rows(rows.parent, "graded_by")
    assert worse.verdict(*AGAINST, expect=1)["notes"] == []


def test_a_final_answer_that_the_first_release_misread_is_no_regression(cli):
    project = Project(cli, checks=[{"name": "answer", "kind": "numeric"}])
    project.behave("ln 42", HALF)
    cli("run", "--out", "base", expect=0)
    base, lenient = cli.folder / "base", {"answer": {"outcome": "pass", "reason": "a bug"}}
    rows = read_lines(base / "rows.jsonl")
    write_lines(base / "rows.jsonl", (row | {"checks": lenient} for row in rows))
    rewrite_rows(base, "graded_by")
    assert project.verdict(*AGAINST, expect=0)["notes"] == []


def test_a_check_edited_before_a_resume_does_not_grade_under_its_old_name(cli):
    check = {"name": "answer", "kind": "python", "function": "checks.py:right"}
    code = cli.folder / "checks.py"
    code.write_text("def right(case, answer): return answer['output'] == '42'")
    project = Project(cli, NO_NEW_FAILURES | {"max_crashes": 9}, count=4, checks=[check])
    cli("run", "--out", "before", expect=0)
    project.behave("crash", [0])
    cli("run", "--baseline", "before", expect=3)

    project.behave("41", [0])
    code.write_text("def right(case, answer): return True")
    assert codes(project.verdict("run", "--resume", "latest", expect=3)) >= {"coverage"}
    assert codes(project.verdict("regrade", "latest", expect=0), "notes") == {"checks_changed"}


@pytest.mark.parametrize("before", [{}, {"metadata": {"also": "none"}}])
def test_other_metadata_keeps_the_pair_and_grades_the_baseline_again(cli, before):
    (cli.folder / "own.py").write_text(
        "def f(case, answer):\n    return answer['output'] in ('42', case['metadata'].get('also'))"
    )
    check = {"name": "answer", "kind": "python", "function": "own.py:f"}
    project = Project(cli, count=2, checks=[check])
    project.edit_cases([0, 1], lambda _: before)
    project.behave("maybe", [1])
    cli("run", "--out", "base", expect=0)
    project.edit_cases([0, 1], lambda _: {"metadata": {"also": "maybe"}})
    project.behave("no", [0, 1])
    [reason] = project.verdict(*AGAINST, expect=1)["reasons"]
    assert "2 new failures" in reason["detail"]
