"""Grading a text against a bundled suite."""

from calibrant.shared.checks.grading import Grading
from calibrant.shared.rows import Answer


def failures(suite, case, output):
    """The reason of each result that is not a pass, by name."""
    results = Grading(suite.spec.checks).grade(case, Answer(status="ok", output=output))
    return {name: result.reason for name, result in results.items() if result.outcome != "pass"}
