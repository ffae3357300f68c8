"""The `calibrant` command: its subcommands, and how an error reaches a person."""

import gc
import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from calibrant.services.cli.commands import (
    accept_level,
    agreement,
    approve,
    audit,
    audit_log,
    baseline,
    calibrate,
    cancel,
    cases,
    compare,
    dlq,
    estimate,
    gate,
    imports,
    init,
    label,
    labels,
    lock,
    monitors,
    plugins,
    prune,
    push,
    regrade,
    report,
    run,
    runs,
    serve,
    show,
    spend,
    try_judges,
    validate,
    view,
)
from calibrant.services.cli.encoding import naming_undecodable, use_utf8
from calibrant.services.cli.printing import note
from calibrant.shared.errors import CalibrantError

_Command = Callable[..., None]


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

    To start: `calibrant init DIR`, `calibrant run DIR`, and then `calibrant view`.

    Exit status: 0 passed, 1 blocked, 2 bad input, 3 inconclusive, 4 could not do the job.
    """


def application(called: str = "") -> typer.Typer:
    """If `called` is a command, it has only that one, since Typer prepares the options of all."""
    app = typer.Typer(
        callback=_root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )

    def panel(title: str, *commands: _Command) -> None:
        for command in commands:
            app.command(command.__name__.replace("_", "-"), rich_help_panel=title)(command)

    def group(title: str, name: str, purpose: str, commands: dict[str, _Command]) -> None:
        under = typer.Typer(help=purpose, no_args_is_help=True)
        for subname, command in commands.items():
            under.command(subname)(command)
        app.add_typer(under, name=name, rich_help_panel=title)

    panel("Evaluate", run.run, regrade.regrade, gate.gate, compare.compare)
    panel("Results", runs.runs, show.show, report.report, view.view)
    panel("Suites", init.init, validate.validate, audit.audit, approve.approve, plugins.plugins)
    panel(
        "The judge",
        lock.lock,
        label.label,
        calibrate.calibrate,
        try_judges.try_judges,
        estimate.estimate,
        agreement.agreement,
    )
    panel("Publish", push.push, push.versions, accept_level.accept_level)
    panel(
        "Operate",
        serve.serve,
        monitors.monitors,
        spend.spend,
        cancel.cancel,
        prune.prune,
        audit_log.audit_log,
    )
    importers: dict[str, _Command] = {
        "chessqa": imports.import_chessqa,
        "promptfoo": imports.import_promptfoo,
        "traces": imports.import_traces,
    }
    group(
        "Evaluate",
        "baseline",
        "Names for the runs that later ones are compared with.",
        {"set": baseline.set_baseline, "list": baseline.list_baselines},
    )
    group(
        "Suites",
        "import",
        "Turn a benchmark into cases, or a promptfoo file into a suite.",
        importers,
    )
    group("Suites", "cases", "Feed a golden set from traces.", {"add": cases.add_cases})
    group(
        "The judge",
        "labels",
        "Label in a spreadsheet instead, or fetch the labels given on a server.",
        {
            "export": labels.export_labels,
            "import": labels.import_labels,
            "fetch": labels.fetch_labels,
        },
    )
    group(
        "Operate",
        "dlq",
        "Messages that were parked in the dead-letter queue.",
        {
            "list": dlq.list_dead_letters,
            "replay": dlq.replay_dead_letters,
            "discard": dlq.discard_dead_letters,
        },
    )
    if own := [each for each in app.registered_commands if each.name == called]:
        app.registered_commands, app.registered_groups = own, []
    return app


def main() -> None:
    use_utf8()
    # Imports make fewer objects than this, and next to no garbage. `run_async` lowers it.
    gc.set_threshold(300_000)
    # A thread waits this long for the GIL: a commit before it starts, or a timed call's reply.
    sys.setswitchinterval(0.0005)
    # A command's results and errors say all that a person needs. `serve` sets up its own log.
    logging.basicConfig(handlers=[logging.NullHandler()])
    try:
        with naming_undecodable():
            application(*sys.argv[1:2])(prog_name="calibrant")
    except Exception as error:
        if os.environ.get("CALIBRANT_DEBUG"):
            raise
        if isinstance(error, CalibrantError):
            note(f"error: {error}")
            sys.exit(error.exit_code)
        # Python's own status for this would be 1, which a pipeline reads as "blocked".
        note(f"error: {type(error).__name__}: {error}\nCALIBRANT_DEBUG=1 shows the traceback.")
        sys.exit(CalibrantError.exit_code)
    finally:
        gc.freeze()  # Or Python walks every imported module several times on its way out.
