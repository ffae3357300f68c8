"""Results on stdout, and everything else on stderr."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from calibrant.services.engine.core import Engine
    from calibrant.shared.calibration.assessment import Assessment
    from calibrant.shared.gate.verdict import Verdict
    from calibrant.shared.runs import Run
    from calibrant.shared.scorecard.dry_run import DryRun
    from calibrant.shared.scorecard.model import Scorecard
    from calibrant.shared.scorecard.preference import Preference


_WIDER_THAN_ANY_LINE = 400


def print_json(value: object) -> None:
    from calibrant.shared.rows import to_json

    sys.stdout.buffer.write(msgspec.json.format(to_json(value)) + b"\n")
    sys.stdout.flush()


def print_table(header: Iterable[str], lines: Iterable[Iterable[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None, pad_edge=False)
    for line in lines:
        table.add_row(*line)
    # Fitted to the screen, a name would be cut short, and an entry would take two lines.
    Console(width=_WIDER_THAN_ANY_LINE, markup=False, emoji=False).print(table)


def print_dry_run(dry: "DryRun", *, as_json: bool) -> int:
    """Print it, and give the exit status."""
    from calibrant.shared.report.dry_run import CALLS_HEADER, call_lines, heading, remarks

    if as_json:
        print_json(dry)
    else:
        print(heading(dry), end="\n\n")
        print_table(CALLS_HEADER, call_lines(dry))
        print("", *remarks(dry), sep="\n")
    return 0


def print_results(
    scorecard: "Scorecard", verdict: "Verdict", out: Path | None, *, as_json: bool
) -> int:
    """Print the results, and give the exit status."""
    if as_json:
        fields = msgspec.structs.asdict(scorecard) | {"verdict": verdict}
        print_json({name: value for name, value in fields.items() if value is not msgspec.UNSET})
        return verdict.exit_code
    from rich.console import Console

    from calibrant.shared.report.terminal import print_scorecard

    print_scorecard(Console(), scorecard, verdict)
    if out:
        note(f"\nReport: {out / 'report.html'}")
    return verdict.exit_code


async def present(
    engine: "Engine",
    run: "Run",
    out: Path | None,
    *,
    as_json: bool,
    card: "Scorecard | None" = None,
) -> int:
    """Write and print a decided run's results, and give the exit status."""
    from calibrant.services.engine.output import warn_if_held_out, write_out
    from calibrant.shared.report.files import results_of

    preference = None
    if run.plan.compares:
        from calibrant.services.engine.prefer import conclude

        preference = await conclude(engine, run)  # Before the report is written, which shows it.
    if out:
        await write_out(engine.store, run, out, card)
    if preference:
        return print_preference(preference, as_json)
    stored, verdict = await results_of(engine.store, run)
    status = print_results(card or stored, verdict, out, as_json=as_json)
    warn_if_held_out(engine.observer, run)
    return status


def print_preference(found: "Preference", as_json: bool) -> int:
    """Print it, and give the exit status: that of an inconclusive run if it was cut short."""
    from rich.console import Console

    from calibrant.shared.report import preference

    if as_json:
        print_json(found)
    else:
        preference.print_preference(Console(), found)
    return 3 if found.stopped or found.win_rate is None else 0


def print_assessment(assessment: "Assessment", as_json: bool) -> None:
    if as_json:
        print_json(assessment)
        return
    from rich.console import Console

    from calibrant.shared.report.agreement import render_assessment

    Console().print(render_assessment(assessment))


def note(text: str) -> None:
    """A line on stderr. Control characters in it cannot reach the terminal."""
    print("".join(c if c == "\n" or c.isprintable() else "�" for c in text), file=sys.stderr)
