"""The lines of a scorecard's grid on calls: how they failed, how long they took, what they cost."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from calibrant.shared.report.cells import BLANK, Cell, CellOf, cost_cell, count_cell
from calibrant.shared.report.episode_lines import has_conversations
from calibrant.shared.report.selection import Selection
from calibrant.shared.report.wording import FAULT_KINDS, FAULTS, duration, usd
from calibrant.shared.rows import Status
from calibrant.shared.scorecard.model import Scorecard, TargetCard

_RARE_FAULTS = ("blocked", "cancelled")


def call_lines(card: Scorecard) -> Iterator[tuple[str, CellOf]]:
    for status, label in FAULTS.items():
        seen = any(target.statuses.get(status) for target in card.targets.values())
        if seen or status not in _RARE_FAULTS:
            yield label, partial(_with_status, status)
    for kind, label in FAULT_KINDS.items():
        yield label, partial(_failed_attempts, kind)
    yield "p50 / p95", _latency
    yield "first token p50 / p95", _first_token
    yield "cost", lambda target, rows: cost_cell(target.cost, rows)
    if not has_conversations(card):
        yield "cost per pass", _cost_per_pass
    yield "prices as of", _price_date
    yield "judge's cost", lambda target, rows: cost_cell(target.judge_cost, rows)
    yield "embeddings' cost", lambda target, rows: cost_cell(target.embedding_cost, rows)


def _with_status(status: Status, target: TargetCard, rows: Selection) -> Cell:
    count = target.endings(status).get(status, 0)
    return count_cell(count, target.rows, replace(rows, status=status))


def _failed_attempts(kind: str, target: TargetCard, rows: Selection) -> Cell:
    count, behind = getattr(target.faults, kind), replace(rows, status=kind)
    return Cell(f"{count:,}", "in all attempts", "bad", behind) if count else BLANK


def _latency(target: TargetCard, rows: Selection) -> Cell:
    if (latency := target.latency) is None:
        return Cell("unknown", tone="quiet")
    doubts = {"not timed": latency.untimed, "timed out": latency.timed_out}
    untimed = ", ".join(f"{count:,} {what}" for what, count in doubts.items() if count)
    return Cell(f"{duration(latency.p50_ms)} / {duration(latency.p95_ms)}", untimed, rows=rows)


def _first_token(target: TargetCard, rows: Selection) -> Cell:
    if (first := target.first_token_ms) is None:
        return BLANK
    some = target.latency and first.rows < target.latency.rows
    note = f"of {first.rows:,} streamed" if some else ""
    return Cell(f"{duration(first.p50)} / {duration(first.p95)}", note, rows=rows)


def _cost_per_pass(target: TargetCard, rows: Selection) -> Cell:
    if target.cost_per_pass_usd is None:
        return BLANK
    return Cell(usd(target.cost_per_pass_usd), rows=rows.having("pass"))


def _price_date(target: TargetCard, _: Selection) -> Cell:
    return Cell(str(target.price.checked or "undated"), tone="quiet") if target.price else BLANK
