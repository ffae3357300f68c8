"""`calibrant push` and `calibrant versions`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import suite_path, with_client
from calibrant.services.cli.options import AsJson, Skill, SuitePath
from calibrant.services.cli.printing import note, print_json, print_table
from calibrant.shared.errors import BadInput
from calibrant.shared.phrasing import counted

if TYPE_CHECKING:
    from calibrant.client import Pushed, SuiteVersion

_Server = Annotated[str, typer.Option(metavar="URL", help="The Calibrant API.")]


def push(
    server: _Server,
    suite: SuitePath = None,
    skill: Skill = None,
    use: Annotated[
        list[str] | None,
        typer.Option(
            metavar="YOURS=THEIRS",
            help="Have one of the operator's models stand in for yours. Repeatable.",
        ),
    ] = None,
    keep_local: Annotated[
        list[str] | None,
        typer.Option(metavar="TARGET", help="Leave out a target that answers here. Repeatable."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Publish a suite on a server, with its approval, lock, labels and calibration."""
    from calibrant.shared.suite.skills import SUITE_FILE

    # With no suite here, the other commands fall back on a bundled one. Nobody means to push that.
    path = suite_path(suite or (None if skill else Path(SUITE_FILE)), skill)
    chosen = dict(map(_pair, use or ()))
    local = keep_local or ()
    pushed = with_client(server, lambda client: client.push(path, use=chosen, keep_local=local))
    for warning in pushed.warnings:
        note(f"warning: {warning}")
    if as_json:
        print_json(pushed)
    else:
        print(*_told(pushed), sep="\n")


def versions(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A pushed suite's name.")],
    server: _Server,
    show: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Print that version as it was pushed.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the versions of a pushed suite, newest first, or print one."""
    if show:
        print_json(with_client(server, lambda client: client.version(name, show)))
        return
    found = with_client(server, lambda client: client.versions(name))
    if as_json:
        print_json(found)
    elif found:
        print_table(("version", "pushed", "by", "content"), map(_line, found))
    else:
        print(f"{name} is in the operator's files, and has no versions.")


def _pair(text: str) -> tuple[str, str]:
    yours, _, theirs = text.partition("=")
    if not (yours and theirs):
        raise BadInput(f"--use takes YOURS=THEIRS, as in mine=small, not `{text}`.")
    return yours, theirs


def _told(pushed: "Pushed") -> list[str]:
    about = f"version {pushed.version} of {pushed.name}, with {counted(pushed.cases, 'case')}"
    lines = [f"Pushed {about}." if pushed.new else f"Nothing has changed: the server has {about}."]
    for name, target in pushed.targets.items():
        if not target.shared:
            lines.append(f"Target {name}: {target.model or target.kind}")
    lines.append(f"Approval: {'covers what was pushed' if pushed.approved else 'none holds'}")
    for name, holds in pushed.calibrated.items():
        lines.append(
            f"Calibration of {name}: {'holds' if holds else 'does not hold'} on the server"
        )
    return lines


def _line(each: "SuiteVersion") -> tuple[str, ...]:
    when = f"{each.pushed_at.astimezone():%Y-%m-%d %H:%M}" if each.pushed_at else "-"
    return str(each.version), when, each.pushed_by or "-", each.content[:12]
