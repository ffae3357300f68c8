"""Seeded runs, labelled through the real sheet. `-m soak -s` prints the figures of the manual."""

import random
from statistics import fmean

import pytest

from calibrant.shared.calibration.shortfalls import shortfalls
from tests.support.sheets import LENIENT, Desk, World, corrected

GOOD = World(0.8, 0.96, 0.16)
BETTER = World(0.8, 0.98, 0.08)
RARELY_WRONG = World(0.95, 1, 0.56)
SPREAD = {"targets": ("agent", "other"), "locales": ("en", "es", "pt"), "cases": 500}


def simulate(folder, world, draws, size=100, filled=1, sheets=1, **run):
    """The mean kappa, the share of calibrations that hold, and of intervals that cover."""
    rng, desk = random.Random(0), Desk(folder)
    kappas, holds, covers = [], [], []
    for _ in range(draws):
        desk.labels, desk.draws = [], []
        rows = world.run(rng, **run)
        for _ in range(sheets):
            desk.take(desk.export(rows, size), lambda row: rng.random() < filled)
        figures = desk.calibrate()
        kappas.append(figures.kappa)
        holds.append(not shortfalls(figures, desk.judge.agreement, ()))
        low, high = corrected(rows, figures).interval
        covers.append(low <= world.right <= high)
    found = fmean(kappas), fmean(holds), fmean(covers)
    print("true {:.3f}, mean {:.3f}, holds {:.1%}, covers {:.1%}".format(world.kappa, *found))
    return found


def test_a_lenient_judge_is_not_flattered(tmp_path):
    kappa, holds, covers = simulate(tmp_path, LENIENT, draws=60, cases=500)
    assert kappa == pytest.approx(LENIENT.kappa, abs=0.04)
    assert holds <= 0.05
    assert covers >= 0.93


def test_a_good_judge_passes_on_one_sheet(tmp_path):
    assert simulate(tmp_path, BETTER, draws=20, cases=500)[1] >= 0.9


@pytest.mark.soak
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("world", "options"),
    [
        pytest.param(LENIENT, {}, id="one sheet"),
        pytest.param(LENIENT, {"filled": 0.5}, id="half filled"),
        pytest.param(LENIENT, {"sheets": 2}, id="two sheets"),
        pytest.param(LENIENT, SPREAD, id="targets and locales"),
        pytest.param(RARELY_WRONG, {}, id="rare failures"),
    ],
)
def test_a_judge_under_the_threshold_rarely_holds(tmp_path, world, options):
    _, holds, covers = simulate(tmp_path, world, draws=500, **options)
    assert holds <= 0.05
    assert covers >= 0.93


@pytest.mark.soak
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("world", "size", "least"), [(GOOD, 100, 0.7), (GOOD, 200, 0.9), (BETTER, 100, 0.95)]
)
def test_a_good_judge_usually_holds(tmp_path, world, size, least):
    _, holds, covers = simulate(tmp_path, world, draws=500, size=size)
    assert holds >= least
    assert covers >= 0.93
