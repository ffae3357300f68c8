from pathlib import Path

from calibrant.shared.suite.skills import find_suite, skills
from tests.support.suite_files import refusal, write_suite


def test_the_default_is_the_suite_at_hand_or_else_the_research_skill(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert find_suite(None, None).parent.name == "company-role-research"
    write_suite(tmp_path)
    assert find_suite(None, None) == Path("suite.yaml")
    assert find_suite(None, "chess-opening-coach").parent.name == "chess-opening-coach"


def test_a_registered_suite_is_known_by_the_name_in_its_file(tmp_path):
    path = write_suite(tmp_path)
    assert find_suite(None, "demo", [tmp_path]) == path
    assert skills([tmp_path]).keys() == {"demo", *skills()}


def test_two_registered_suites_cannot_share_a_name(tmp_path):
    (tmp_path / "other").mkdir()
    paths = [write_suite(tmp_path), write_suite(tmp_path / "other")]
    assert "is named `demo`, and so is" in refusal(skills, paths)[0].message


def test_a_suite_that_is_not_found_gets_a_suggestion(tmp_path):
    assert "`chess-opening-coach`?" in refusal(find_suite, None, "chess-coach")[0].remedy
    assert "--skill" in refusal(find_suite, Path("chess-opening-coach"), None)[0].remedy
    assert "calibrant init" in refusal(find_suite, tmp_path, None)[0].remedy
    assert "not both" in refusal(find_suite, tmp_path, "demo")[0].message
