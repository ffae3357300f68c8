"""`calibrant lock`."""

from calibrant.services.cli.environment import open_judged
from calibrant.services.cli.options import Skill, SuitePath
from calibrant.services.cli.printing import note


def lock(suite: SuitePath = None, skill: Skill = None) -> None:
    """Freeze how well the judge must agree with the labels, before it is measured."""
    from calibrant.services.engine import suites
    from calibrant.shared.report.agreement import describe_design

    loaded, judge = open_judged(suite, skill)
    state = "Locked" if suites.lock(loaded, judge, note) else "Already locked"
    print(f"{state}: {describe_design(judge.agreement)}.")
