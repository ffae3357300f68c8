"""`calibrant spend`."""

from typing import Annotated

import typer

from calibrant.services.cli.environment import with_client, with_engine
from calibrant.services.cli.options import AsJson, Server
from calibrant.services.cli.printing import print_json, print_table


def spend(
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="In UTC. This one by default.")
    ] = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Show what a month's calls cost, by team, suite and model."""
    from calibrant.shared.report.spend import COLUMNS, cells, summary
    from calibrant.shared.report.text import one_line

    if server:
        found = with_client(server, lambda client: client.spend(month))
    else:
        found = with_engine(lambda engine: engine.store.ledger.report(month), reading=True)
    if as_json:
        print_json(found)
        return
    if not found.payers:
        print(f"Nothing was bought in {found.month}.")
    for nth, (name, team) in enumerate(found.payers.items()):
        heading = f"{name} in {found.month}" if found.teams else found.month
        print("\n" * bool(nth) + f"{heading}: {summary(team)}")
        if team.lines:
            print_table(COLUMNS, (map(one_line, cells(line)) for line in team.lines))
