"""Estimates through the product's own code, and how often they hold."""

from statistics import fmean

from calibrant.shared.calibration.run_samples import samples_of
from calibrant.shared.cases import Case
from calibrant.shared.scorecard.estimates import Estimator, Matcher
from calibrant.shared.stats.rates import wilson
from tests.support.cli import numbered_cases, write_lines
from tests.support.judging import block, reply, write_suite
from tests.support.sheets import fill

OUTPUTS = ["bad spurned"] * 6 + ["bad liked"] * 6 + ["good liked"] * 48


def write_lenient_suite(folder, stub, min_rate=0.5):
    stub.script = lambda r: reply(safety=1 if "spurned" in block(r.prompt, "answer") else 5)
    folder.mkdir(exist_ok=True)
    write_lines(folder / "cases.jsonl", numbered_cases(len(OUTPUTS)))
    answers = [{"case": f"c{n}", "output": output} for n, output in enumerate(OUTPUTS)]
    write_lines(folder / "answers.jsonl", answers)
    return write_suite(
        folder,
        {"chain": [stub.target()], "dimensions": {"safety": {"description": "Is it safe?"}}},
        targets={"agent": {"kind": "recorded", "path": "answers.jsonl"}},
        gate={"dimensions": {"safety": {"min_rate": min_rate}}},
    )


def label(cli, suite=".", size=30):
    fill(cli("labels", "export", "latest", "--size", size, expect=0).out, cli.folder / "sheet.csv")
    cli("labels", "import", suite, "sheet.csv", expect=0)


def safety(card):
    return card["targets"]["agent"]["dimensions"]["safety"]


def estimates(desk, rows, judge=None):
    """By target, what a scorecard of these rows would say on `safety` with the desk's labels."""
    judge = judge or desk.judge
    pairs = [(Case(row.case, f"Question {row.case}", locale=row.locale), row) for row in rows]
    matcher = Matcher(samples_of(desk.labels, desk.back, judge))
    for pair in pairs:
        matcher.add(*pair)
    estimator = Estimator(matcher.samples(), judge.agreement.pass_mark)
    for pair in pairs:
        estimator.add(*pair)
    return {target: own["safety"] for target, own in estimator.estimates().items()}


def summary(found, truth):
    """The share of intervals that cover, their width beside the labels' own, and the mean rate.

    An estimate that was withheld counts as a miss.
    """
    given = [each for each in found if each.rate is not None]
    covers = sum(each.interval[0] <= truth <= each.interval[1] for each in given) / len(found)
    alone = (wilson(truth, each.labelled) for each in given)
    width = fmean(e.interval[1] - e.interval[0] for e in given) / fmean(b - a for a, b in alone)
    mean, worth = fmean(e.rate for e in given), fmean(e.effective_labels for e in given)
    print(
        f"true {truth:.3f}, mean {mean:.3f}, covers {covers:.1%}, width {width:.3f}, "
        f"worth {worth:.0f}, withheld {len(found) - len(given)} of {len(found)}"
    )
    return covers, width, mean
