"""`calibrant init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put the copy.")],
    skill: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: company-role-research.")
    ] = None,
) -> None:
    """Copy a bundled suite to start from."""
    from calibrant.services.engine.suites import copy_suite
    from calibrant.shared.suite.skills import DEFAULT_SKILL, find_suite

    source = find_suite(None, skill or DEFAULT_SKILL).parent
    copy_suite(source, folder)
    print(f"Copied {source.name} to {folder}. Try: calibrant run {shlex.quote(str(folder))}")
