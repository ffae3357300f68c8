"""Seeded runs, labelled through the real sheet. `-m soak -s` prints the figures of the manual."""

import random
from itertools import count
from statistics import fmean

import pytest
from msgspec.structs import replace

from calibrant.shared.calibration.cells import LONGEST_CELL
from calibrant.shared.calibration.shortfalls import shortfalls
from tests.support.sheets import LENIENT, Desk, World, corrected

PERFECT = World(0.7, 1, 0)
FOOLED = World(0.7, 1, 2 / 3)
GOOD = World(0.8, 0.96, 0.16)
BETTER = World(0.8, 0.98, 0.08)
RARELY_WRONG = World(0.95, 1, 0.56)
SPREAD = {"others": [LENIENT], "locales": ("en", "es", "pt"), "cases": 500}


def missed(output):
    return output.startswith("bad liked")


def top_half(rng):
    place = count()
    return lambda row: next(place) < 50


def random_half(rng):
    return lambda row: rng.random() < 0.5


def all_but_two(rng):
    place, left = count(), rng.sample(range(100), 2)
    return lambda row: next(place) not in left


def easy_rows(rng):
    return lambda row: not missed(row["output"])


def other_targets(rng):
    return lambda row: "agent" not in row["output"]


def short_answers(rng):
    return lambda row: not row.get("output.2")


def simulate(
    folder, world, draws, size=100, labeller=None, sheets=1, others=(), long=False, **options
):
    """The mean kappa, the share of calibrations that hold, and of intervals that cover.

    `world` is that of the target whose rate is corrected, and `others` those of the rest.
    With `long`, the bad answers that the judge passes are too long for a cell.
    """
    rng, desk = random.Random(0), Desk(folder)
    worlds = {"agent": world} | {f"other{n}": each for n, each in enumerate(others)}
    padding = "." * LONGEST_CELL * long
    kappas, holds, covers = [], [], []
    for _ in range(draws):
        desk.labels, desk.draws = [], []
        runs = [each.run(rng, target=name, **options) for name, each in worlds.items()]
        rows = [row for case in zip(*runs, strict=True) for row in case]
        rows = [replace(r, output=r.output + padding) if missed(r.output) else r for r in rows]
        for _ in range(sheets):
            desk.take(desk.export(rows, size), labeller(rng) if labeller else bool)
        figures = desk.calibrate()
        kappas.append(figures.kappa)
        holds.append(not shortfalls(figures, desk.judge.agreement, ()))
        # A judge that seems no better than chance on a target gives it no corrected rate.
        if rate := corrected(rows, figures):
            covers.append(rate.interval[0] <= world.right <= rate.interval[1])
    found = fmean(kappas), fmean(holds), fmean(covers)
    shown = "true {:.3f}, mean {:.3f}, holds {:.1%}, covers {:.1%}".format(world.kappa, *found)
    print(f"{shown} of {len(covers)}")
    return found


def test_a_lenient_judge_is_not_flattered(tmp_path):
    kappa, holds, covers = simulate(tmp_path, LENIENT, draws=60, cases=500)
    assert kappa == pytest.approx(LENIENT.kappa, abs=0.04)
    assert holds <= 0.05
    assert covers >= 0.93


def test_a_judge_that_is_lenient_on_one_target_is_not_flattered_by_another(tmp_path):
    _, holds, covers = simulate(tmp_path, FOOLED, draws=20, others=[PERFECT], cases=300)
    assert holds <= 0.05
    assert covers >= 0.93


def test_a_good_judge_passes_on_one_sheet(tmp_path):
    assert simulate(tmp_path, BETTER, draws=20, cases=500)[1] >= 0.9


def beside(*others, **options):
    return {"others": others, "cases": 1000 // (1 + len(others)), **options}


@pytest.mark.soak
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("world", "options"),
    [
        pytest.param(LENIENT, {}, id="one sheet"),
        pytest.param(LENIENT, {"labeller": top_half}, id="top half"),
        pytest.param(LENIENT, {"labeller": random_half}, id="random half"),
        pytest.param(LENIENT, {"sheets": 2}, id="two sheets"),
        pytest.param(LENIENT, SPREAD, id="targets and locales"),
        pytest.param(RARELY_WRONG, {}, id="rare failures"),
        pytest.param(FOOLED, beside(PERFECT), id="fooled by one target"),
        pytest.param(FOOLED, beside(PERFECT, size=300), id="fooled by one target, 300"),
        pytest.param(LENIENT, beside(PERFECT), id="lenient on one target"),
        pytest.param(LENIENT, beside(PERFECT, PERFECT, size=300), id="one of three targets, 300"),
        pytest.param(FOOLED, beside(PERFECT, labeller=other_targets), id="a target left blank"),
        pytest.param(LENIENT, {"long": True}, id="long answers"),
        pytest.param(LENIENT, {"long": True, "labeller": short_answers}, id="long left blank"),
        pytest.param(LENIENT, {"labeller": easy_rows}, id="hard rows skipped"),
    ],
)
def test_a_judge_under_the_threshold_rarely_holds(tmp_path, world, options):
    _, holds, covers = simulate(tmp_path, world, draws=300, **options)
    assert holds <= 0.05
    assert covers >= 0.93


@pytest.mark.soak
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("world", "options", "least"),
    [
        pytest.param(GOOD, {}, 0.7, id="good"),
        pytest.param(GOOD, {"size": 200}, 0.9, id="good, 200"),
        pytest.param(GOOD, beside(GOOD), 0.55, id="good, two targets"),
        pytest.param(GOOD, beside(GOOD, size=200), 0.8, id="good, two targets, 200"),
        pytest.param(BETTER, {}, 0.95, id="better"),
        pytest.param(BETTER, {"labeller": top_half}, 0.6, id="better, top half"),
        pytest.param(BETTER, {"labeller": all_but_two}, 0.8, id="better, two skipped"),
        pytest.param(BETTER, beside(BETTER), 0.85, id="better, two targets"),
        pytest.param(BETTER, beside(*[BETTER] * 4), 0.7, id="better, five targets"),
    ],
)
def test_a_good_judge_usually_holds(tmp_path, world, options, least):
    _, holds, covers = simulate(tmp_path, world, draws=300, **options)
    assert holds >= least
    assert covers >= 0.93
