"""Runs whose truth is known, taken through the real sheet to a calibration and a scorecard."""

import csv
import io
from dataclasses import dataclass

from msgspec.structs import asdict

from calibrant.shared.calibration.examples import judged_items, labelled_examples
from calibrant.shared.calibration.figures import Measurement
from calibrant.shared.calibration.labels import labels_path, read_labels, write_labels
from calibrant.shared.calibration.measure import measure
from calibrant.shared.calibration.merging import merge_labels
from calibrant.shared.calibration.representation import represent
from calibrant.shared.calibration.returns import take_back
from calibrant.shared.calibration.sampler import Sampler
from calibrant.shared.calibration.sheet import write_sheet
from calibrant.shared.calibration.status import DimensionStanding
from calibrant.shared.calibration.weighing import weigh
from calibrant.shared.cases import Case
from calibrant.shared.rows import Row, Score
from calibrant.shared.suite.loading import load_suite
from tests.support import scoring
from tests.support.judging import MEMBER, write_suite

JUDGE = {"chain": [MEMBER], "dimensions": {"safety": {"description": "Safe?"}}}


@dataclass(frozen=True)
class World:
    """How often the agent is right, and how often the judge passes its good and bad answers."""

    right: float
    passes_good: float
    passes_bad: float

    @property
    def kappa(self):
        p, both = self.right, self.right * self.passes_good
        q = both + (1 - p) * self.passes_bad
        return 2 * (both - p * q) / (p + q - 2 * p * q)

    def run(self, rng, cases=1000, target="agent", locales=(None,)):
        rows = []
        for n in range(cases):
            good = rng.random() < self.right
            passed = rng.random() < (self.passes_good if good else self.passes_bad)
            where = {"target": target, "locale": locales[n % len(locales)]}
            rows.append(answer(n, good, passed, f"{target} {rng.random()}", **where))
        return rows


LENIENT = World(0.8, 0.99, 0.58)


def answer(case, good, passed, wording="", target="agent", **fields):
    """Its text tells a labeller whether it is good, and a scripted judge whether to pass it."""
    output = f"{'good' if good else 'bad'} {'liked' if passed else 'spurned'} {wording}"
    return Row(case=f"c{case}", target=target, output=output, judge=_scores(output), **fields)


def _scores(output):
    return {"safety": Score(5 if "liked" in output else 1, "because")}


def fill(sheet, path, wanted=lambda row: True, columns=("safety",)):
    """Label the wanted rows of a sheet truly, and save it."""
    rows = list(csv.DictReader(io.StringIO(sheet)))
    for row in filter(wanted, rows):
        row |= dict.fromkeys(columns, 5 if row["output"].startswith("good") else 1)
    with path.open("w", newline="", encoding="utf-8") as file:
        filled = csv.DictWriter(file, list(rows[0]))
        filled.writeheader()
        filled.writerows(rows)
    return rows


class Desk:
    """A suite's labels and the records of its sheets."""

    def __init__(self, folder, **judge):
        self.suite = load_suite(write_suite(folder, JUDGE | judge) / "suite.yaml")
        self.judge = self.suite.spec.judge
        self.labels, self.draws, self.back = [], [], []

    def export(self, rows, size=100):
        sampler = Sampler(self.judge, size, self.labels, self.back)
        for row in rows:
            sampler.add(Case(row.case, f"Question {row.case}", locale=row.locale), row)
        labels, draw = sampler.draw()
        self.draws.append(draw)
        return write_sheet(labels, self.judge, list(self.judge.dimensions))

    def take(self, sheet, *wanted, weighted=True, **columns):
        fill(sheet, path := self.suite.folder / "sheet.csv", *wanted, **columns)
        rows = read_labels(path, self.judge)
        back = take_back(
            path, rows, self.judge, self.labels, back=self.back, sent=self.draws, weighted=weighted
        )
        self.back = back.draws
        self.labels = weigh(merge_labels(self.labels, back.rows, path, self.judge), self.back)

    def represented(self, dimension="safety"):
        return represent(self.labels, self.back, dimension)

    def calibrate(self):
        write_labels(labels_path(self.suite), self.labels)
        examples = labelled_examples(self.suite, self.judge)
        rows = [
            Row(case=each.case.id, target=each.source, judge=_scores(each.answer.output))
            for each in examples
        ]
        items = judged_items(self.judge, examples, rows)
        own = [item for name, item, _ in items if name == "safety"]
        figures = measure(own, self.judge.agreement, self.represented())
        return Measurement(**asdict(figures), model="judge")


def corrected(rows, measurement, target="agent"):
    """The corrected rate that a scorecard would give if the calibration held."""
    trusted = DimensionStanding(state="calibrated", holds=True, members=(measurement,))
    pinned = scoring.snapshot(scoring.standing(safety=trusted), judge=JUDGE)
    rows = [row for row in rows if row.target == target]
    return scoring.scorecard(rows, pinned).targets[target].dimensions["safety"].corrected
