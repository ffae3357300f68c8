"""Seeded coverage of the estimate. `-m soak -s` prints the figures of the manual."""

import random
from itertools import count

import pytest
from msgspec.structs import replace

from calibrant.shared.scorecard.estimates import estimate
from calibrant.shared.stats.prediction_powered import Observation
from tests.support.estimates import estimates, summary
from tests.support.sheets import LENIENT, Desk, World, answer

pytestmark = pytest.mark.timeout(900)

JUDGES = {
    "perfect": (1, 0),
    "good": (0.96, 0.08),
    "lenient": (0.99, 0.58),
    "harsh": (0.6, 0.02),
    "coin": (0.5, 0.5),
    "backwards": (0.2, 0.8),
}


def observe(rng, world, cluster, labelled, luck=None):
    good = (luck or rng.random()) < world.right
    passed = rng.random() < (world.passes_good if good else world.passes_bad)
    return Observation("pass" if passed else "fail", cluster, good if labelled else None)


@pytest.mark.soak
@pytest.mark.parametrize("labels", [10, 30, 150])
@pytest.mark.parametrize("rate", [0.1, 0.5, 0.8, 0.97])
@pytest.mark.parametrize("judge", JUDGES)
def test_a_plain_random_sample(judge, rate, labels):
    rng, world = random.Random(f"{judge}{rate}{labels}"), World(rate, *JUDGES[judge])
    runs = ([observe(rng, world, n, n < labels) for n in range(4 * labels)] for _ in range(500))
    covers, _, mean = summary(list(map(estimate, runs)), rate)
    assert covers >= 0.92
    # The judge's weight is tuned on the same labels, which biases PPI++ in a small sample.
    assert mean == pytest.approx(rate, abs=0.005 + 0.5 / labels)


@pytest.mark.soak
@pytest.mark.parametrize("clusters", [5, 10, 30])
@pytest.mark.parametrize("judge", ["good", "lenient", "coin"])
def test_labels_on_whole_clusters_whose_answers_are_right_together(judge, clusters):
    rng, world = random.Random(f"{judge}{clusters}"), World(0.7, *JUDGES[judge])

    def run():
        lucks = enumerate(rng.random() for _ in range(120))
        return [observe(rng, world, n, n < clusters, luck) for n, luck in lucks for _ in range(5)]

    assert summary([estimate(run()) for _ in range(600)], 0.7)[0] >= 0.92


def run_of(world):
    return lambda rng: world.run(rng, 400)


def top_half(rng):
    place = count()
    return lambda row: next(place) < 50


def easy_rows(rng):
    return lambda row: not row["output"].startswith("bad liked")


def repeated(rng):
    """Each case is right or wrong in all its repeats, and half of those are word for word."""
    rows = []
    for row in LENIENT.run(rng, 100):
        good = row.output.startswith("good")
        for repeat in range(4):
            passed = rng.random() < (LENIENT.passes_good if good else LENIENT.passes_bad)
            rows.append(answer(row.case[1:], good, passed, str(repeat // 2), repeat=repeat))
    return rows


def unscored_when_bad(rng):
    return [
        replace(row, judge={}) if row.output.startswith("bad") and rng.random() < 0.4 else row
        for row in LENIENT.run(rng, 400)
    ]


def two_targets(rng):
    worlds = {"other": World(0.4, 1, 0), "agent": LENIENT}
    runs = (world.run(rng, 200, name, ("en", "es", "pt")) for name, world in worlds.items())
    return [row for case in zip(*runs, strict=True) for row in case]


def through_sheets(folder, run, truth, draws, size=100, sheets=1, labeller=None):
    rng, desk, found = random.Random(0), Desk(folder), []
    for _ in range(draws):
        desk.labels, desk.draws, rows = [], [], run(rng)
        for _ in range(sheets):
            desk.take(desk.export(rows, size), labeller(rng) if labeller else bool)
        found.append(estimates(desk, rows)["agent"])
    return summary(found, truth)


def test_a_lenient_judge_is_corrected_through_the_weighted_draw(tmp_path):
    covers, _, mean = through_sheets(tmp_path, run_of(LENIENT), 0.8, 20, 60)
    assert covers >= 0.85  # Twenty draws can show no more. The long run below asks for 93%.
    assert mean == pytest.approx(0.8, abs=0.03)


@pytest.mark.soak
@pytest.mark.parametrize(
    ("run", "truth", "options"),
    [
        pytest.param(run_of(LENIENT), 0.8, {}, id="lenient"),
        pytest.param(run_of(LENIENT), 0.8, {"size": 20}, id="20 labels"),
        pytest.param(run_of(LENIENT), 0.8, {"labeller": top_half}, id="top half"),
        pytest.param(run_of(LENIENT), 0.8, {"sheets": 2}, id="two sheets"),
        pytest.param(run_of(LENIENT), 0.8, {"labeller": easy_rows}, id="hard rows skipped"),
        pytest.param(repeated, 0.8, {}, id="repeats"),
        pytest.param(unscored_when_bad, 0.8, {}, id="unscored"),
        pytest.param(two_targets, 0.8, {}, id="targets and locales"),
        pytest.param(run_of(World(0.5, *JUDGES["good"])), 0.5, {}, id="good"),
        pytest.param(run_of(World(0.95, 1, 0.56)), 0.95, {}, id="rare failures"),
    ],
)
def test_the_sheets_of_a_run(tmp_path, run, truth, options):
    assert through_sheets(tmp_path, run, truth, 200, **options)[0] >= 0.93
