"""The `calibrant` command: its subcommands, and how an error reaches a person."""

import gc
import os
import sys
from typing import Annotated

import typer

from calibrant.services.cli import calibration, dlq, history, running, serving, suites, verdicts
from calibrant.services.cli.options import note
from calibrant.shared.errors import CalibrantError

_PANELS = {
    "Evaluate": [running.run, running.regrade, verdicts.gate, verdicts.compare],
    "Suites": [suites.init, suites.validate, suites.approve],
    "The judge": [calibration.lock, calibration.calibrate, calibration.agreement],
    "Results": [history.runs, history.report],
    "Operate": [serving.serve, history.cancel, history.prune],
}
_GROUPS = {
    "import": (
        "Suites",
        "Turn a published benchmark into cases.",
        {"chessqa": suites.import_chessqa},
    ),
    "labels": (
        "The judge",
        "A sheet of answers for people to label, and back.",
        {"export": calibration.export_labels, "import": calibration.import_labels},
    ),
    "dlq": (
        "Operate",
        "Messages that were parked in the dead-letter queue.",
        {"list": dlq.list_dead_letters, "replay": dlq.replay_dead_letters},
    ),
}


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("calibrant"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Evaluate LLM agents, with graders and judges that are themselves tested.

    Exit status: 0 passed, 1 blocked, 2 bad input, 3 inconclusive, 4 could not do the job.
    """


def application() -> typer.Typer:
    app = typer.Typer(
        callback=_root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for panel, commands in _PANELS.items():
        for command in commands:
            app.command(rich_help_panel=panel)(command)
    for name, (panel, purpose, subcommands) in _GROUPS.items():
        group = typer.Typer(help=purpose, no_args_is_help=True)
        for subname, subcommand in subcommands.items():
            group.command(subname)(subcommand)
        app.add_typer(group, name=name, rich_help_panel=panel)
    return app


def main() -> None:
    # By default the collector runs every 700 allocations, which is several times for each row.
    gc.set_threshold(50_000)
    try:
        application()(prog_name="calibrant")
    except Exception as error:
        if os.environ.get("CALIBRANT_DEBUG"):
            raise
        if isinstance(error, CalibrantError):
            note(f"error: {error}")
            sys.exit(error.exit_code)
        # Python's own status for this would be 1, which a pipeline reads as "blocked".
        note(f"error: {type(error).__name__}: {error}\nCALIBRANT_DEBUG=1 shows the traceback.")
        sys.exit(CalibrantError.exit_code)
