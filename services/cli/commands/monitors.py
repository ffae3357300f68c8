"""`calibrant monitors`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from calibrant.services.cli.environment import with_client
from calibrant.services.cli.options import AsJson, Server
from calibrant.services.cli.printing import print_json
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.phrasing import counted

if TYPE_CHECKING:
    from calibrant.client import MonitoredRate, MonitorInfo


def monitors(server: Server = None, as_json: AsJson = False) -> None:
    """Show what a server's monitors score, what waits, and their last runs."""
    from calibrant.shared.report.text import one_line

    if not server:
        raise BadInput(Problem("monitors run on a server", remedy="Name it with --server URL."))
    found = with_client(server, lambda client: client.monitors())
    if as_json:
        print_json(found)
        return
    if not found:
        print("No monitors. The operator adds them under `monitors:`.")
    for nth, each in enumerate(found):
        print("\n" * bool(nth) + one_line(f"{each.name}, with the suite {each.suite}"))
        for what, text in _facts(each):
            print(f"  {what:<9} {one_line(text)}")


def _facts(info: "MonitorInfo") -> Iterator[tuple[str, str]]:
    from calibrant.shared.gate.monitored import scored_in_part

    wanted = (f"{k}={v if isinstance(v, str) else '|'.join(v)}" for k, v in info.match.items())
    yield "takes", f"{info.sample * 100:g}% of {', '.join(wanted) or 'all traces'}"
    size = f"{counted(info.window_traces, 'trace')} or {info.window_minutes:g} min"
    yield "window", f"{size}, kept for {info.keep_days:g} days"
    yield "scores", ", ".join([*info.checks, *info.dimensions]) or "nothing"
    for name, why in info.left_out.items():
        yield "left out", f"{name}: {why}"
    yield "waiting", f"{counted(info.waiting, 'trace')}, and {counted(info.open_runs, 'open run')}"
    for reason, count in info.unread.items():
        yield "unread", f"{count:,} waiting ({reason}). {info.why_unread.get(reason, '')}"
    for unit, counts in info.dropped.items():
        yield "dropped", f"{unit}: " + ", ".join(f"{n:,} {reason}" for reason, n in counts.items())
    if in_part := info.dropped.get("traces", {}).get("scored_in_part"):
        yield "in part", scored_in_part(in_part)
    if (run := info.last_run) and (window := info.last_window):
        state = "finished" if run.verdict else f"{run.done:,} done"
        yield "last", f"window {window.window:,}: {run.run}, {counted(run.rows, 'trace')}, {state}"
        for reason, count in window.unread.items():
            yield "unread", f"{count:,} in it ({reason}). {window.why_unread.get(reason, '')}"
    elif info.windows:
        yield "last", f"window {info.windows:,}, whose run is no longer kept"
    for rate in info.rates:
        if rate.state != "removed":
            yield "drifted" if rate.state == "drifted" else "rate", _rate(rate)
    for measure in info.unknown_rates:
        yield "unknown", f"`drift:` names {measure}, which this monitor does not measure"
    if info.refusal:
        yield "stuck", info.refusal


def _rate(rate: "MonitoredRate") -> str:
    from calibrant.shared.report.pages.monitored import in_words
    from calibrant.shared.report.wording import TRUST, percent

    trust = rate.latest.calibration
    name = f"{rate.measure} (judge: {TRUST[trust]})" if trust else rate.measure
    facts = [f"{name}: {in_words(rate.latest)}"]
    if rate.reference is not None:
        facts.append(f"reference {percent(rate.reference)}")
    if rate.drifted_in:
        facts.append(f"alarm since window {rate.drifted_in:,}")
    if rate.state == "learning":
        facts.append(f"learning afresh, as {rate.afresh}" if rate.afresh else "learning")
    return "; ".join(facts)
