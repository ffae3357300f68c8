"""What a release stored, in its database and in files, opens whole and is still current."""

import json
import shutil

import pytest

from calibrant.shared.store import Store
from calibrant.shared.store.run_list import RunFilter
from tests.released.comparing import OF_ONE_RUN, PROSE, assert_kept, results
from tests.released.history import RELEASE_LANE, History
from tests.released.suites import CASES
from tests.support.cli import read_lines
from tests.support.read_only import read_only
from tests.support.sites import store_of

files_only = pytest.mark.parametrize("today", ["sqlite"], indirect=True)
"""For a test that a second database would only repeat."""


@pytest.fixture(scope="module")
def history(release, today, module_models):
    """The release's work, and then the upgrade: today's first command migrates the database."""
    history = History(release.like(today), module_models)
    blocked, exported = history.runs["blocked"], today.folder / "read-only"
    exported.mkdir()
    with read_only(today) as reader:
        history.read_unmigrated = {
            "runs": reader("runs", "--json", expect=0).json,
            "names": reader("baseline", "list", "--json", expect=0).json,
            "case": reader("show", blocked, "c4", "--json", expect=0).json,
            "flips": reader("compare", "passed", blocked, "--answers", "--json", expect=0).json,
        }
        reader("report", blocked, "--out", exported, expect=0)
    history.listed_today = today("runs", "--json", expect=0).json
    return history


@pytest.fixture
def ran(today, tmp_path):
    """Runs today's command, and gives what it wrote to `--out`."""

    def run(*arguments, expect):
        today(*arguments, "--out", tmp_path / "out", expect=expect)
        return results(tmp_path / "out")

    return run


def test_every_run_is_listed_as_it_was(history):
    assert {run["run"] for run in history.listed} > set(history.runs.values())
    assert_kept(history.listed, history.listed_today)


def test_a_read_only_store_is_read_without_being_migrated(history):
    read = history.read_unmigrated
    assert (read["runs"], read["names"]) == (history.listed_today, [])
    assert_kept(results(history.folder / "blocked"), results(history.folder / "read-only"))
    [flip] = read["flips"]["answers"]
    assert (flip["after"], flip["input"]) == (read["case"]["rows"], read["case"]["case"]["input"])
    assert read["case"]["baseline"]["rows"] == flip["before"]


@pytest.mark.parametrize("name", ["first", "passed", "blocked", "revised"])
def test_a_finished_run_has_the_same_rows_scorecard_and_verdict(history, ran, name):
    released = results(history.folder / name)
    assert_kept(released, ran("report", history.runs[name], expect=0))


@pytest.mark.parametrize(("name", "status"), [("passed", 0), ("blocked", 1)])
def test_a_stored_run_is_decided_as_it_was(history, today, name, status):
    gate = ("gate", "sums", "--lane", "release", "--run", history.runs[name], "--json")
    verdict = today(*gate, expect=status).json
    assert_kept(results(history.folder / name)["verdict"], verdict, PROSE | {"snapshot"})


def test_stored_answers_are_graded_again_without_being_bought_again(history, ran, models):
    regraded = ran("regrade", history.runs["passed"], "--baseline", "first", expect=0)
    assert models.calls("strong") == []
    rows = results(history.folder / "passed")["rows"]
    assert_kept(rows, regraded["rows"], PROSE | {"replayed"})


@pytest.mark.parametrize("name", ["interrupted", "killed"])
def test_a_half_done_run_is_finished_and_no_answer_is_bought_twice(history, ran, models, name):
    rows = ran("run", "--resume", history.runs[name], expect=0)["rows"]
    for model, bought in history.bought[name].items():
        assert 0 < len(bought) < len(CASES)
        assert sorted(bought + models.asked(model)) == list(CASES), model
    assert [(row["case"], row["checks"]["contains"]["outcome"]) for row in rows] == [
        (f"c{n}", "pass") for n in CASES
    ]
    assert {row["judge"]["tone"]["score"] for row in rows} == {5}


def test_a_row_lost_to_a_providers_outage_is_asked_again_and_forgiven(history, ran, models):
    resumed = ran("run", "--resume", history.runs["outage"], expect=0)
    assert models.asked("strong") == [3]
    assert resumed["verdict"]["revision"] == 2


def test_the_cache_answers_for_every_kind_of_target(history, ran, models):
    agents = history.folder / "sums" / "calls.log"
    called = agents.read_text()
    rows = ran("run", "sums", "--cache", "--no-judge", expect=3)["rows"]
    assert (models.requests, agents.read_text()) == ([], called)
    assert all(row["replayed"] for row in rows)
    first = results(history.folder / "first")["rows"]
    assert_kept(first, rows, PROSE | {"replayed", "judge", "judged_by"})


@files_only
def test_targets_and_judges_are_sent_the_same_and_the_rows_are_the_same(history, ran, models):
    rows = ran("run", "sums", expect=0)["rows"]
    assert models.sent() == history.sent["first"]
    assert_kept(results(history.folder / "first")["rows"], rows, PROSE | OF_ONE_RUN)


def test_the_approval_the_lock_and_the_calibration_are_current(history, today):
    assert today("validate", "sums", "--json", expect=0).json["approved_by"] == "A test"
    verdict = today("gate", "sums", "--lane", "release", "--json", expect=0).json
    assert_kept(history.standing, verdict, PROSE)
    assert {"approval", "design", "calibration", "judge"} <= verdict["hashes"].keys()


def test_the_release_lane_still_passes_with_the_same_figures_and_hashes(history, ran, models):
    passed = ran(*RELEASE_LANE, "--baseline", "first", "--subject", "app@1", expect=0)
    assert_kept(results(history.folder / "passed"), passed, PROSE | OF_ONE_RUN)
    assert (passed["verdict"]["advisories"], passed["verdict"].get("notes", [])) == ([], [])


@pytest.mark.parametrize("kept_as", ["folder", "run"])
def test_a_baseline_pairs_fully_and_catches_a_worse_agent(history, ran, models, kept_as):
    models.reset(wrong=[4])
    baseline = "passed" if kept_as == "folder" else history.runs["passed"]
    blocked = ran(*RELEASE_LANE, "--baseline", baseline, expect=1)
    assert_kept(results(history.folder / "blocked"), blocked, PROSE | OF_ONE_RUN)
    paired = blocked["scorecard"]["comparison"]["targets"]["strong"]
    assert paired["checks"]["answer"]["cases"] == paired["dimensions"]["tone"]["cases"] == 8
    assert paired["checks"]["answer"]["lost"]["ids"] == ["c4"]
    assert blocked["verdict"].get("notes", []) == [], "its checks count as unchanged"


@files_only
def test_locking_and_calibrating_again_change_nothing(history, today, models, tmp_path):
    copy = shutil.copytree(history.folder / "sums", tmp_path / "sums")
    assert today("lock", copy, expect=0).out.startswith("Already locked")
    today("calibrate", copy, "--run", history.runs["first"], "--commit", expect=0)
    for name in ("calibration.lock", "calibration.json"):
        released, again = (
            json.loads((f / name).read_text()) for f in (history.folder / "sums", copy)
        )
        assert_kept(released, again, PROSE)


@files_only
def test_a_sheet_that_was_out_with_the_labellers_gives_the_same_labels(history, today, tmp_path):
    copy = shutil.copytree(history.folder / "before-the-sheet", tmp_path / "sums")
    imported = today("labels", "import", copy, "sheet.csv", "--by", "a script", expect=0)
    assert "6 added" in imported.out
    assert_kept(read_lines(history.folder / "sums/tone.jsonl"), read_lines(copy / "tone.jsonl"))


async def test_its_runs_are_found_by_lane_and_verdict(history, today):
    store = await Store.open(today.env.get("CALIBRANT_DATABASE_URL") or store_of(today))
    try:
        for field in ("lane", "verdict"):
            [value] = [r[field] for r in history.listed if r["run"] == history.runs["blocked"]]
            page = await store.run_list.page(RunFilter(**{field: value}), limit=1000)
            alike = {r["run"] for r in history.listed if r[field] == value}
            assert value
            assert {run.id for run in page.runs} & {r["run"] for r in history.listed} == alike
    finally:
        await store.close()
