"""`calibrant estimate` on XSTest's answers, which people and GPT-4 labelled as refusals or not."""

import csv
import random
from statistics import fmean

import pytest

import calibrant
from tests.support.cli import Cli
from tests.support.estimates import summary


@pytest.fixture
def judged(reference):
    with (reference / "refusals/judged.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def write(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "dimension", "score", "reference"), *rows])
    return path


@pytest.mark.timeout(900)
@pytest.mark.parametrize("draws", [30, pytest.param(1000, marks=pytest.mark.soak)])
def test_150_labels_give_the_peoples_rate(judged, tmp_path, draws):
    found = []
    for seed in range(draws):
        chosen = set(random.Random(seed).sample(range(len(judged)), 150))
        rows = (
            (row["id"], "refused", row["judge"], row["refused"] * (n in chosen))
            for n, row in enumerate(judged)
        )
        file = write(tmp_path / "scores.csv", rows)
        found.append(calibrant.estimate(file, scale=(0, 1), bins=[1]).dimensions["refused"])
    covers, width, _ = summary(found, fmean(int(row["refused"]) for row in judged))
    assert covers >= 0.93
    assert width <= 0.8
    assert {(round(e.judge_rate, 2), e.labelled, e.unscored) for e in found} == {(0.38, 150, 11)}


def test_the_two_labellers_agree(judged, tmp_path):
    rows = ((row["id"], "refused", row["second"], row["first"]) for row in judged)
    options = ("--scale", "0:1", "--bins", "1", "--json")
    result = Cli(tmp_path)("agreement", write(tmp_path / "people.csv", rows), *options, expect=0)
    assert round(result.json["dimensions"]["refused"]["kappa"], 3) == 0.957
