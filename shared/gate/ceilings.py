"""Ceilings on one target's latency, cost and faults. An unknown figure is under none."""

from collections.abc import Iterator
from decimal import Decimal

from calibrant.shared.gate.verdict import Code, Finding
from calibrant.shared.phrasing import counted
from calibrant.shared.scorecard.model import Cost, Latency, TargetCard
from calibrant.shared.suite.gate import Gate

Breach = tuple[str, Code, str, str]
"""The rule, the code, the detail and the remedy."""


def ceiling_findings(gate: Gate, name: str, card: TargetCard) -> Iterator[Finding]:
    for rule, code, detail, remedy in _breaches(gate, card):
        yield Finding(code, f"{name}: {detail}", remedy, target=name, rule=rule)


def _breaches(gate: Gate, card: TargetCard) -> Iterator[Breach]:
    if gate.max_p95_latency_ms is not None:
        yield from _latency(card.latency, gate.max_p95_latency_ms)
    if gate.max_cost_usd is not None:
        yield from _cost(card.cost, gate.max_cost_usd)
    if gate.max_timeouts is not None and (count := card.faults.timeouts) > gate.max_timeouts:
        detail = f"{counted(count, 'attempt')} timed out, with {gate.max_timeouts} allowed."
        yield "max_timeouts", "over_limit", detail, "Find why they were slow, then start a new run."
    if gate.max_crashes is not None and (count := card.faults.crashes) > gate.max_crashes:
        detail = f"{counted(count, 'attempt')} crashed, with {gate.max_crashes} allowed."
        yield "max_crashes", "over_limit", detail, "Mend the agent, then start a new run."


def _latency(latency: Latency | None, most: int) -> Iterator[Breach]:
    rule = "max_p95_latency_ms"
    remedy = "Give recorded answers their `latency_ms`, or call the target without being suspended."
    if latency is None:
        yield rule, "coverage", "no answer has a latency to hold to the ceiling.", remedy
    elif latency.p95_ms > most:
        detail = f"p95 latency is {latency.p95_ms} ms, above the ceiling of {most} ms."
        remedy = "Speed the target up, or check whether its provider was slow."
        yield rule, "over_limit", detail, remedy
    elif latency.p95_at_most_ms is None or latency.p95_at_most_ms > most:
        lead = f"p95 latency may be above {most} ms"
        if latency.untimed:
            share = f"{latency.untimed} of {latency.untimed + latency.rows} answers"
            yield rule, "coverage", f"{lead}: it is unknown for {share}.", remedy
        if latency.timed_out:
            detail = f"{lead}: an attempt timed out on {counted(latency.timed_out, 'row')}."
            remedy = "Find why they were slow, then start a new run."
            yield f"{rule}.timeouts", "coverage", detail, remedy


def _cost(cost: Cost, most: Decimal) -> Iterator[Breach]:
    if cost.usd is not None and cost.usd > most:
        amount = f"{'at least ' if cost.unpriced else ''}${cost.usd.normalize():f}"
        detail = f"its answers cost {amount}, above the ceiling of ${most:f}."
        yield "max_cost_usd", "over_limit", detail, "Use fewer tokens or a cheaper model."
    elif cost.usd is None or cost.unpriced:
        detail = f"its cost is unknown (unpriced answers: {cost.unpriced}), and there is a ceiling."
        remedy = "Give the target a `price`, and have it report its `usage`."
        yield "max_cost_usd", "coverage", detail, remedy
