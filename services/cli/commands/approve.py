"""`calibrant approve`."""

import datetime
from typing import Annotated

import typer

from calibrant.services.cli.environment import suite_path
from calibrant.services.cli.options import Skill, SuitePath
from calibrant.shared.phrasing import counted


def approve(
    by: Annotated[str, typer.Option(metavar="NAME", help="The person who reviewed the set.")],
    suite: SuitePath = None,
    skill: Skill = None,
) -> None:
    """Record a person's sign-off of a golden set's content."""
    from calibrant.services.engine import suites

    path = suite_path(suite, skill)
    loaded, approval = suites.approve(path, by, datetime.datetime.now(datetime.UTC))
    cases = counted(len(loaded.cases), "case")
    print(f"{approval.by} approved {loaded.spec.name}: {cases}, content {approval.content[:12]}.")
