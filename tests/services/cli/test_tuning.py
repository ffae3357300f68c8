"""Held-out labels and `try-judges`, with scripted models as the judges."""

import json
import re
import shutil
import sqlite3
from decimal import Decimal

import pytest

import calibrant
from calibrant.shared.calibration.held_out import HELD_OUT_FILE, read_record, read_split
from calibrant.shared.calibration.status import read_standing
from calibrant.shared.errors import BadInput
from calibrant.shared.suite.candidates import judges_to_try
from calibrant.shared.suite.loading import load_suite
from tests.support.cli import read_lines
from tests.support.judging import balanced_labels, block, make_judge, reply, write_suite
from tests.support.providers import error

LABELS = balanced_labels("safety", count=70)
PRICE = {"input": 1, "output": 2}


def judging(request):
    """`lenient` passes most bad answers, unless the rubric tells it to be strict."""
    answer, model = block(request.prompt, "answer"), request.body["model"]
    if model == "down":
        return error(400)
    fooled = model == "lenient" and "strict" not in request.prompt and answer[-1] != "0"
    said = reply(safety=5 if "good" in answer or fooled else 1)
    return said.replace("because", f"secret on {answer}.")


def write(cli, stub, model="lenient", **agreement):
    stub.script = judging
    chain, rubric = [stub.target(model=model, price=PRICE)], {"safety": {"description": "Safe?"}}
    write_suite(cli.folder, {"chain": chain, "dimensions": rubric, "agreement": agreement}, LABELS)


def sent(stub):
    """The ids of the labels that were judged since the last look."""
    ids = {f"l{block(request.prompt, 'answer').split()[-1]}" for request in stub.requests}
    stub.requests.clear()
    return ids


def test_only_a_commit_uses_the_held_out_labels_and_it_keeps_no_score_of_theirs(
    cli, stub, monkeypatch
):
    write(cli, stub, held_out=0.5)
    assert "has no lock" in cli("calibrate", expect=2).err
    cli("lock", expect=0)
    held = read_split(load_suite(cli.folder)).held
    drafted = cli("calibrate", "--json", expect=0).json
    draft = drafted["dimensions"]["safety"]
    assert sent(stub) == {each["id"] for each in LABELS} - held
    assert (draft["measured_on"], draft["held_out"]["uses"]) == ("rest", 0)
    assert draft["disagreements"]

    failed = cli("calibrate", "--commit", "--json", expect=0).json
    figures, [run] = failed["dimensions"]["safety"], failed["runs"]
    assert (sent(stub), figures["n"], figures["disagreements"]) == (held, len(held), [])
    assert figures["confusion"][0][1] > 0
    assert "its verdict means nothing" in cli("report", run, "--out", "out").err
    assert "its verdict means nothing" in cli("run", "--resume", run).err
    assert "means nothing" not in cli("run", "--resume", drafted["runs"][0]).err
    monkeypatch.chdir(cli.folder)
    with pytest.warns(UserWarning, match="its verdict means nothing|nothing to retry") as warned:
        calibrant.evaluate(resume=run)
    assert "its verdict means nothing" in str(warned[-1].message)
    scores = {row["judge"]["safety"]["score"] for row in read_lines(cli.folder / "out/rows.jsonl")}
    assert scores == {None}
    [store] = (cli.folder / ".calibrant").glob("*.db")
    with sqlite3.connect(store) as db:
        dump = "\n".join(db.iterdump())
    db.close()
    for each in LABELS:
        reason = f"secret on {each['output']}.".encode().hex().upper()
        assert (reason in dump) == (each["id"] not in held)
    assert "sealed/" not in dump
    assert f"labels/1/{run}" not in dump
    assert "safety: reference" not in (cli.folder / "out/report.html").read_text()
    cli("report", drafted["runs"][0], "--out", "rest")
    page = (cli.folder / "rest/report.html").read_text()
    shown = re.findall(r"<b>(\w+)</b>.*\n.*safety: reference (\d)", page)
    rest = [each for each in LABELS if each["id"] not in held]
    assert shown == [(each["id"], str(each["labels"]["safety"])) for each in rest]
    assert "held-out labels" in cli("regrade", run, expect=2).err

    write(cli, stub, "down", held_out=0.5)
    cli("calibrate", "--commit", expect=4)
    write(cli, stub, "sound", held_out=0.5)
    assert "have been used 3 times" in cli("calibrate", "--commit", expect=0).out
    assert "have been used 3 times" in cli("gate", expect=0).out

    (cli.folder / HELD_OUT_FILE).unlink()
    assert read_standing(load_suite(cli.folder)).dimensions["safety"].held_out.uses == 3
    assert "is missing" in cli("calibrate", "--commit", expect=2).err
    cli("lock", expect=0)
    assert read_record(cli.folder).uses == 3

    write(cli, stub, "sound", held_out=0.75, min_per_class=30)
    cli("lock", expect=0)
    assert "Only about 25% of new labels" in cli("calibrate", expect=0).out


def test_labels_that_were_shown_while_none_were_held_out_cannot_be_held_out_again(cli, stub):
    write(cli, stub, "sound", held_out=0.5)
    cli("lock", expect=0)
    write(cli, stub, "sound")
    assert "differs from its lock" in cli("calibrate", expect=2).err
    assert "held_out 0.5 became 0" in cli("lock", expect=0).err
    cli("calibrate", expect=0)
    write(cli, stub, "sound", held_out=0.5)
    cli("lock", expect=0)
    assert "none of its labels is held out" in cli("calibrate", "--commit", expect=2).err
    assert read_record(cli.folder).uses == 0


def test_an_older_record_brings_back_no_use_and_a_trial_counts_as_measuring(cli, stub):
    write(cli, stub, "sound")
    (cli.folder / "j.yaml").write_text(json.dumps({"judges": {"x": {"separate_calls": True}}}))
    cli("try-judges", "--candidates", "j.yaml", expect=0)
    write(cli, stub, "sound", held_out=0.5)
    cli("lock", expect=0)
    unused = (path := cli.folder / HELD_OUT_FILE).read_text()
    assert json.loads(unused)["measured_before"]

    cli("calibrate", "--commit", expect=0)
    path.write_text(unused)
    (cli.folder / "calibration.json").unlink()
    assert "used 2 times" in cli("calibrate", "--commit", expect=0).out

    # Another checkout has only the calibration to go by.
    path.write_text(unused)
    shutil.rmtree(cli.folder / ".calibrant")
    assert "used 3 times" in cli("calibrate", "--commit", expect=0).out


def test_judges_are_tried_on_the_rest_and_compared_in_pairs(cli, stub):
    write(cli, stub, held_out=0.2)
    cli("lock", expect=0)
    judges = {
        "sound": {"model": stub.target(model="sound")},
        "strict": {"dimensions": {"safety": {"description": "Be strict."}}},
    }
    (cli.folder / "judges.yaml").write_text(json.dumps({"judges": judges}))
    tried = cli("try-judges", "--candidates", "judges.yaml", "--json", expect=0).json

    rest = {each["id"] for each in LABELS} - read_split(load_suite(cli.folder)).held
    assert (len(stub.requests), sent(stub)) == (3 * len(rest), rest)
    own, sound, strict = tried["judges"].values()
    assert own["dimensions"]["safety"]["kappa"] < 0.4
    assert sound["dimensions"]["safety"]["kappa"] == strict["dimensions"]["safety"]["kappa"] == 1
    assert (sound["cost"]["usd"], own["latency"]["rows"]) == (None, len(rest))
    assert Decimal(strict["cost"]["usd"]) > 0
    assert [each["better"] for each in tried["differences"]] == ["sound", "strict", None]
    assert tried["differences"][0]["adjusted_p"] == 3 * tried["differences"][0]["p"]
    standing = read_standing(load_suite(cli.folder)).dimensions["safety"]
    assert (standing.draft, standing.members, standing.held_out.uses) == (False, (), 0)

    judges = {"sound": judges["sound"], "[red]down": {"model": stub.target(model="down")}}
    (cli.folder / "judges.yaml").write_text(json.dumps({"judges": judges}))
    shown = cli("try-judges", "--candidates", "judges.yaml", expect=4)
    assert "sound is better" in shown.out
    assert "[red]down" in shown.out
    assert "[red]down: down could not be reached" in shown.err


@pytest.mark.parametrize(
    ("judges", "message"),
    [
        ({}, "there are not two judges"),
        ({"x": {"dimensions": {"tonne": {}}}}, "no dimension `tonne`"),
        ({"x": {"dimensions": {"tone": {"anchors": {9: "Best."}}}}}, "off the scale"),
        ({"x": {"model": {"kind": "recorded", "path": "a"}}}, "a recording cannot judge"),
        ({"x": {"agreement": {"threshold": 0.1}}}, "agreement"),
        ({"judge.chain[0]": {}}, "the suite's own"),
    ],
)
def test_a_candidate_that_cannot_be_tried_is_refused(tmp_path, judges, message):
    (path := tmp_path / "judges.yaml").write_text(json.dumps({"judges": judges}))
    with pytest.raises(BadInput, match=message):
        judges_to_try(make_judge("tone"), path)


def test_a_share_that_is_no_number_is_refused_in_plain_words(tmp_path):
    judge = {"dimensions": {"tone": {"description": "Kind?"}}, "agreement": {"held_out": "half"}}
    with pytest.raises(BadInput, match="held_out: should be a number, not `half`"):
        load_suite(write_suite(tmp_path, judge))
