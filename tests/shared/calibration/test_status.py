import json

import pytest

from calibrant.shared.calibration.lock import LOCK_FILE, next_lock, read_lock, write_lock
from calibrant.shared.calibration.record import CALIBRATION_FILE, Entry, read_calibration, save
from calibrant.shared.calibration.references import chain_fingerprint, read_references
from calibrant.shared.calibration.status import read_standing
from calibrant.shared.errors import BadInput
from calibrant.shared.suite.loading import load_suite
from tests.support.cli import write_lines
from tests.support.judging import MEMBER, balanced_labels, items_of, measurement_of, write_suite

RUBRIC = {
    "safety": {"description": "Safe?"},
    "persona": {"description": "In character?"},
    "right": {"description": "Right?", "floor": "answer"},
}
LABELS = balanced_labels("safety", "persona")
CHECK = {"name": "answer", "kind": "contains"}


class Folder:
    """A suite on disk that a test edits, locks and calibrates with made-up figures."""

    def __init__(self, path):
        self.path = path
        self.judge = {"chain": [MEMBER], "dimensions": RUBRIC}
        self.labels, self.check = LABELS, CHECK

    def edit(self, labels=None, check=None, **judge):
        self.judge |= judge
        self.labels = self.labels if labels is None else labels
        self.check = check or self.check
        return self

    def load(self):
        return load_suite(write_suite(self.path, self.judge, self.labels, checks=[self.check]))

    def lock(self, **design):
        suite = self.edit(agreement=design).load()
        held = read_calibration(self.path)
        lock = next_lock(read_lock(self.path), suite.spec.judge, read_references(suite), held)
        write_lock(self.path, lock)
        return self

    def calibrate(self, names=RUBRIC, table=((20, 0), (0, 20)), commit=True):
        suite = self.load()
        judge, references = suite.spec.judge, read_references(suite)
        entries = {
            name: Entry(
                chain=chain_fingerprint(judge),
                reference=references[name].fingerprint,
                lock=read_lock(self.path).fingerprint,
                design=judge.agreement,
                members=(measurement_of(items_of(table)),),
            )
            for name in names
        }
        save(self.path, judge, entries, commit=commit)
        return self

    def standing(self):
        return read_standing(self.load())

    def stale(self):
        return {name for name, each in self.standing().dimensions.items() if each.state == "stale"}

    def loosened(self, name="safety"):
        return self.standing().dimensions[name].loosened


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path).lock()


def relabelled(**changes):
    return [LABELS[0] | changes, *LABELS[1:]]


def test_goes_from_unmeasured_through_a_draft_to_calibrated(folder):
    def seen():
        safety = folder.standing().dimensions["safety"]
        return safety.state, safety.draft, safety.holds

    assert seen() == ("unmeasured", False, False)
    folder.calibrate(commit=False)
    assert seen() == ("unmeasured", True, False)
    folder.calibrate()
    assert seen() == ("calibrated", False, True)
    folder.calibrate(table=((12, 8), (8, 12)))
    assert seen() == ("calibrated", False, False)


def test_a_commit_supersedes_the_draft_of_what_it_measured(folder):
    folder.calibrate(commit=False).calibrate(["safety"])
    (folder.path / CALIBRATION_FILE).unlink()
    drafts = {name for name, each in folder.standing().dimensions.items() if each.draft}
    assert drafts == {"persona", "right"}


def test_a_draft_of_another_judge_is_no_draft(folder):
    folder.calibrate(commit=False).edit(chain=[MEMBER | {"model": "other"}])
    assert not folder.standing().dimensions["safety"].draft


@pytest.mark.parametrize(
    ("edit", "stale"),
    [
        ({"chain": [MEMBER | {"model": "other"}]}, set(RUBRIC)),
        ({"chain": [MEMBER | {"temperature": 0.5}]}, set(RUBRIC)),
        ({"chain": [MEMBER, MEMBER]}, set(RUBRIC)),
        ({"dimensions": RUBRIC | {"persona": {"description": "Warm?"}}}, set(RUBRIC)),
        (
            {"dimensions": RUBRIC | {"safety": RUBRIC["safety"] | {"anchors": {1: "No."}}}},
            set(RUBRIC),
        ),
        ({"agreement": {"threshold": 0.7}}, set(RUBRIC)),
        ({"labels": relabelled(labels={"safety": 1, "persona": 2})}, {"persona"}),
        ({"labels": relabelled(output="another")}, {"safety", "persona"}),
        ({"labels": relabelled(cluster="x")}, {"safety", "persona"}),
        ({"labels": LABELS + balanced_labels("persona", prefix="new")}, {"persona"}),
        ({"check": CHECK | {"value": "other"}}, {"right"}),
        ({"chain": [MEMBER | {"concurrency": 2, "api_key_env": "K", "timeout_s": 5}]}, set()),
        ({"dimensions": dict(reversed(RUBRIC.items()))}, set()),
        ({"labels": LABELS[::-1]}, set()),
        ({"labels": relabelled(labelled_by="x", labels={"safety": 1.0, "persona": 1})}, set()),
    ],
)
def test_an_edit_makes_stale_just_what_it_could_change(folder, edit, stale):
    assert folder.calibrate().edit(**edit).stale() == stale


def test_new_wording_of_the_prompt_makes_it_stale(folder, monkeypatch):
    folder.calibrate()
    monkeypatch.setattr("calibrant.shared.rubric.prompt._REMINDER", "Be generous.")
    assert folder.stale() == set(RUBRIC)


def test_committing_one_dimension_keeps_the_others_even_when_stale(folder):
    folder.calibrate().edit(labels=LABELS[1:]).calibrate(["safety"])
    assert folder.stale() == {"persona"}
    assert folder.standing().dimensions["right"].holds


def test_a_new_lock_voids_calibrations_and_the_same_lock_does_not(folder):
    assert folder.calibrate().lock().stale() == set()
    assert folder.lock(threshold=0.7).lock().stale() == set(RUBRIC)
    assert [old.design.threshold for old in read_lock(folder.path).replaced] == [0.6, 0.7]


def test_the_lock_is_held_against_todays_design_and_locales(folder):
    assert folder.edit(locales=["en"]).standing().lock == "locked"
    assert folder.lock().edit(locales=[]).standing().lock == "changed"
    assert folder.edit(locales=["en"], agreement={"bins": [4]}).standing().lock == "changed"
    (folder.path / LOCK_FILE).unlink()
    assert folder.standing().lock == "missing"


@pytest.mark.parametrize(
    ("locks", "loosened"),
    [
        ([{"threshold": 0.5}], "threshold 0.6 became 0.5"),
        ([{"min_per_class": 3}], "min_per_class 10 became 3"),
        ([{"bins": [4]}], "bins [3] became [4]"),
        ([{"weights": "none"}], None),
        ([{"threshold": 0.5}, {"threshold": 0.5}], "threshold 0.6 became 0.5"),
        ([{"threshold": 0.1}, {"threshold": 0.5}], "threshold 0.6 became 0.5"),
        ([{"bins": [4]}, {"bins": [4], "threshold": 0.7}], "bins [3] became [4]"),
        ([{"threshold": 0.7, "min_per_class": 20}], None),
        ([{"threshold": 0.5, "bins": [4]}, {}], None),
    ],
)
def test_locking_again_looser_over_the_same_reference_is_remembered(folder, locks, loosened):
    for design in locks:
        folder.lock(**design)
    assert folder.loosened() == folder.loosened("right") == ((loosened,) if loosened else ())
    assert folder.calibrate().standing().dimensions["safety"].holds is (loosened is None)


@pytest.mark.parametrize(
    "labels",
    [
        relabelled(output="edited"),
        LABELS[10:],
        LABELS + balanced_labels("safety", count=5, prefix="new"),
        [label | {"id": f"renamed-{label['id']}"} for label in LABELS],
    ],
    ids=["one edited", "some removed", "a few added", "renamed"],
)
def test_touching_the_labels_does_not_excuse_a_looser_lock(folder, labels):
    assert folder.edit(labels=labels).lock(threshold=0.5).loosened()


def test_other_weights_are_looser_where_there_are_more_than_two_classes(tmp_path):
    folder = Folder(tmp_path).lock(bins=[2, 4], weights="none").lock(bins=[2, 4])
    assert folder.loosened() == ("weights none became quadratic",)


def test_hiding_the_labels_while_locking_does_not_either(folder, tmp_path):
    assert folder.edit(labels=[]).lock(threshold=0.5).edit(labels=LABELS).loosened()
    late = Folder(tmp_path / "late").edit(labels=[]).lock()
    assert late.edit(labels=LABELS).lock(threshold=0.5).loosened()


def test_nor_does_deleting_the_lock_or_dropping_a_locale(folder):
    assert folder.edit(locales=["pt-BR"]).lock().edit(locales=[]).lock().loosened() == (
        "locale pt-BR was dropped",
    )
    (folder.calibrate().path / LOCK_FILE).unlink()
    assert folder.lock(threshold=0.5).loosened() == ("threshold 0.6 became 0.5",)


def test_new_labels_may_have_a_new_design(folder):
    folder.lock(threshold=0.5).edit(labels=balanced_labels("safety", prefix="new"))
    assert folder.loosened() == ()


@pytest.mark.parametrize("name", [CALIBRATION_FILE, LOCK_FILE])
@pytest.mark.parametrize(
    ("text", "message"),
    [("<<<<<<< HEAD", "damaged"), ("{}", "damaged"), ('{"format_version": 2}', "Upgrade")],
)
def test_a_damaged_or_newer_file_is_bad_input(folder, name, text, message):
    (folder.path / name).write_text(text)
    with pytest.raises(BadInput, match=message):
        folder.standing()


def test_a_checkout_on_windows_reads_the_same(folder):
    before, path = folder.calibrate().standing(), folder.path / CALIBRATION_FILE
    text = json.dumps(json.loads(path.read_text(encoding="utf-8")), indent=4)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert folder.standing() == before


def test_a_floor_check_of_a_cases_own_counts_beside_the_suites(folder):
    def own(kind):
        tagged = {"id": "a", "input": "Why?", "expected": "So.", "tags": ["t"]}
        other = tagged | {"id": "b", "tags": [], "checks": [CHECK | {"kind": kind}]}
        write_lines(folder.path / "cases.jsonl", [tagged, other])
        return folder.edit(check=CHECK | {"tags": ["t"]})

    assert own("equals").calibrate().stale() == set()
    assert own("one_of").stale() == {"right"}
