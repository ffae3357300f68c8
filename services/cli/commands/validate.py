"""`calibrant validate`."""

import typer

from calibrant.services.cli.environment import suite_path
from calibrant.services.cli.options import AsJson, Skill, SuitePath
from calibrant.services.cli.printing import note, print_json
from calibrant.shared.errors import BadInput
from calibrant.shared.phrasing import counted


def validate(suite: SuitePath = None, skill: Skill = None, as_json: AsJson = False) -> None:
    """Report every problem in a suite's files. Nothing is called."""
    from calibrant.services.engine import suites
    from calibrant.shared.suite.loading import load_suite

    try:
        report = suites.validate(load_suite(suite_path(suite, skill)))
    except BadInput as error:
        report = suites.Validation(valid=False, problems=error.problems)
    if as_json:
        print_json(report)
    else:
        for warning in report.warnings:
            note(f"warning: {warning}")
        if report.problems:
            raise BadInput(report.problems)
        approval = f"approved by {report.approved_by}" if report.approved_by else "not approved"
        counts = f"{counted(report.cases or 0, 'case')}, {counted(len(report.targets), 'target')}"
        print(f"{report.suite} is valid: {counts}, {approval}.")
    if not report.valid:
        raise typer.Exit(BadInput.exit_code)
