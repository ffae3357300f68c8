"""What every api reads anew for dashboards and alerts: judges' health, monitored rates, spend."""

import asyncio
from pathlib import Path

from calibrant.services.api.server import Server
from calibrant.shared.calibration.status import DimensionStanding, Standing, read_standing
from calibrant.shared.pipeline.node import Node
from calibrant.shared.store.ledger import NO_TEAM
from calibrant.shared.suite.loading import load_spec, load_suite
from calibrant.shared.suite.spec import Suite
from calibrant.shared.telemetry.metrics import MOST_SERIES, Metrics

_STATES = ("calibrated", "failed", "stale", "unmeasured")


async def measure_judges(metrics: Metrics, folders: list[Path]) -> None:
    found = [await asyncio.to_thread(_read, folder) for folder in folders]
    # A suite or a dimension that has gone must not go on showing its last value.
    for gauge in (metrics.judge_kappa, metrics.judge_threshold, metrics.judge_state):
        gauge.clear()
    for spec, standing in filter(None, found):
        assert spec.judge
        metrics.judge_threshold.labels(spec.name).set(spec.judge.agreement.threshold)
        for name, dimension in standing.dimensions.items():
            for state in _STATES:
                metrics.judge_state.labels(spec.name, name, state).set(state == _state(dimension))
            kappas = [member.kappa for member in dimension.members]
            if kappas and None not in kappas:
                metrics.judge_kappa.labels(spec.name, name).set(min(k or 0 for k in kappas))


def _state(dimension: DimensionStanding) -> str:
    return "failed" if dimension.state == "calibrated" and not dimension.holds else dimension.state


def _read(folder: Path) -> tuple[Suite, Standing] | None:
    try:
        if load_spec(folder).judge is None:
            return None
        suite = load_suite(folder)
        standing = read_standing(suite)
    except Exception:  # `SuiteWatch` reports it, and the other suites keep their gauges.
        return None
    return (suite.spec, standing) if standing else None


async def measure_rates(server: Server) -> None:
    """Of the operator's monitors, so that one which was taken out alerts no more."""
    rates, metrics = server.node.store.monitored_rates, server.node.metrics
    monitors = server.operator.monitors.items()
    found = [await rates.of_monitor(each.full_name(server.teams), name) for name, each in monitors]
    gauges = (
        metrics.monitor_rate,
        metrics.monitor_coverage,
        metrics.monitor_reference,
        metrics.monitor_drifted,
    )
    for gauge in gauges:
        gauge.clear()
    for each in found:
        team = server.teams.owner(each.suite) or ""
        for rate in (rate for rate in each.rates if rate.state != "removed"):
            last = rate.latest
            labels = team, each.suite, each.monitor, rate.measure, last.calibration or "not_judged"
            scored = last.passed + last.failed
            coverage = scored / (scored + last.unscored) if scored else 0
            values = last.rate, coverage, rate.reference, rate.state == "drifted"
            for gauge, value in zip(gauges, values, strict=True):
                if value is not None:
                    gauge.labels(*labels).set(value)


async def measure_spend(node: Node) -> None:
    ledger, metrics = node.store.ledger, node.metrics
    lines = await ledger.lines(ledger.month, full_names=True)
    budgets, totals = await ledger.budgets(), await ledger.totals()
    # A new month, or a budget that has gone, must not go on showing its last value.
    for gauge in (metrics.month_spend, metrics.month_budget):
        gauge.clear()
    # Series that start at zero let an increase see the first spend too.
    for team in {NO_TEAM, *budgets, *totals}:
        metrics.ledger.labels(team).set(float(totals.get(team, 0)))
        metrics.month_unpriced.labels(team).set(sum(e.unpriced_calls for e in lines.get(team, ())))
        if (usd := budgets.get(team)) is not None:
            metrics.month_budget.labels(team).set(float(usd))
    known = [(t, e) for t in lines for e in lines[t] if e.usd or e.unpriced_calls < e.calls]
    for rank, (team, line) in enumerate(sorted(known, key=lambda each: -each[1].usd)):
        names = (line.suite, line.model) if rank < MOST_SERIES else ("other", "other")
        metrics.month_spend.labels(team, *names, line.role).inc(float(line.usd))
