"""Ceilings on one target's latency, cost and faults. An unknown figure is under none."""

from collections.abc import Iterator
from decimal import Decimal

from calibrant.shared.gate.verdict import Code, Finding
from calibrant.shared.phrasing import counted
from calibrant.shared.scorecard.model import Cost, Latency, TargetCard
from calibrant.shared.suite.gate import Gate

Breach = tuple[Code, str, str]


def ceiling_findings(gate: Gate, name: str, card: TargetCard) -> Iterator[Finding]:
    for code, detail, remedy in _breaches(gate, card):
        yield Finding(code, f"{name}: {detail}", remedy, target=name)


def _breaches(gate: Gate, card: TargetCard) -> Iterator[Breach]:
    if gate.max_p95_latency_ms is not None:
        yield from _latency(card.latency, gate.max_p95_latency_ms)
    if gate.max_cost_usd is not None:
        yield from _cost(card.cost, gate.max_cost_usd)
    if gate.max_timeouts is not None and (count := card.faults.timeouts) > gate.max_timeouts:
        detail = f"{counted(count, 'attempt')} timed out, with {gate.max_timeouts} allowed."
        yield "over_limit", detail, "Find why they were slow, then start a new run."
    if gate.max_crashes is not None and (count := card.faults.crashes) > gate.max_crashes:
        detail = f"{counted(count, 'attempt')} crashed, with {gate.max_crashes} allowed."
        yield "over_limit", detail, "Mend the agent, then start a new run."


def _latency(latency: Latency | None, most: int) -> Iterator[Breach]:
    remedy = "Give recorded answers their `latency_ms`, or call the target without being suspended."
    if latency is None:
        yield "coverage", "no answer has a latency to hold to the ceiling.", remedy
    elif latency.p95_ms > most:
        detail = f"p95 latency is {latency.p95_ms} ms, above the ceiling of {most} ms."
        yield "over_limit", detail, "Speed the target up, or check whether its provider was slow."
    elif latency.p95_at_most_ms is None or latency.p95_at_most_ms > most:
        lead = f"p95 latency may be above {most} ms"
        if latency.untimed:
            share = f"{latency.untimed} of {latency.untimed + latency.rows} answers"
            yield "coverage", f"{lead}: it is unknown for {share}.", remedy
        if latency.timed_out:
            detail = f"{lead}: an attempt timed out on {counted(latency.timed_out, 'row')}."
            yield "coverage", detail, "Find why they were slow, then start a new run."


def _cost(cost: Cost, most: Decimal) -> Iterator[Breach]:
    if cost.usd is not None and cost.usd > most:
        amount = f"{'at least ' if cost.unpriced else ''}${cost.usd.normalize():f}"
        detail = f"its answers cost {amount}, above the ceiling of ${most:f}."
        yield "over_limit", detail, "Use fewer tokens or a cheaper model."
    elif cost.usd is None or cost.unpriced:
        detail = f"its cost is unknown (unpriced answers: {cost.unpriced}), and there is a ceiling."
        yield "coverage", detail, "Give the target a `price`, and have it report its `usage`."
