"""`calibrant audit-log`."""

from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import with_client, with_engine
from calibrant.services.cli.options import AsJson, Server
from calibrant.services.cli.printing import note, print_json, print_table

if TYPE_CHECKING:
    from calibrant.shared.audit_entries import AuditEntry

Only = Annotated[str, typer.Option(help="Only the entries with this one.", show_default=False)]


def audit_log(
    action: Only = "",
    caller: Only = "",
    suite: Only = "",
    run: Only = "",
    after: Annotated[str, typer.Option(metavar="ID", help="Go on after this entry.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 50,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """List who did what and when, newest first."""
    from calibrant.shared.audit_entries import AuditQuery

    wanted = AuditQuery(
        action=action, caller=caller, suite=suite, run=run, after=after, limit=limit
    )

    if server:
        page = with_client(server, lambda client: client.audit_log(wanted))
    else:
        page = with_engine(lambda engine: engine.store.audit_log.page(wanted), reading=True)
    if as_json:
        print_json(page)
        return
    print_table(("when", "action", "caller", "suite", "run", "detail"), map(_line, page.entries))
    if page.next:
        note(f"There are more: add --after {page.next}")


def _line(entry: "AuditEntry") -> list[str]:
    from calibrant.shared.report.text import plain

    detail = ", ".join(f"{key}: {value}" for key, value in entry.detail.items() if value)
    when = f"{entry.at.astimezone():%Y-%m-%d %H:%M:%S}"
    cells = when, entry.action, entry.person or entry.caller, entry.suite, entry.run, detail
    # A refusal quotes whatever was sent, which must not reach the terminal or start a line.
    return [plain(cell or "") for cell in cells]
