"""`calibrant approve`."""

import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import (
    registered_suites,
)
from calibrant.services.cli.options import (
    Skill,
    SuitePath,
)
from calibrant.shared.phrasing import counted

if TYPE_CHECKING:
    pass


def approve(
    by: Annotated[str, typer.Option(metavar="NAME", help="The person who reviewed the set.")],
    suite: SuitePath = None,
    skill: Skill = None,
) -> None:
    """Record a person's sign-off of a golden set's content."""
    from calibrant.services.engine import suites
    from calibrant.shared.suite.skills import find_suite

    path = find_suite(suite, skill, registered_suites())
    loaded, approval = suites.approve(path, by, datetime.datetime.now(datetime.UTC))
    cases = counted(len(loaded.cases), "case")
    print(f"{approval.by} approved {loaded.spec.name}: {cases}, content {approval.content[:12]}.")
