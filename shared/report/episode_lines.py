"""The lines of a scorecard's grids on episodes, and on the user who was simulated in them."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial

from msgspec.structs import replace

from calibrant.shared.phrasing import counted, ending
from calibrant.shared.report.cells import BLANK, Cell, CellOf, cost_cell, count_cell
from calibrant.shared.report.selection import TOOL_ERRORS, Selection
from calibrant.shared.report.wording import duration, usd
from calibrant.shared.scorecard.model import Cost, Scorecard, SimulatedUser, TargetCard


def has_conversations(card: Scorecard) -> bool:
    """Contexts or a state alone leave no steps to count."""
    every = (target.episodes for target in card.targets.values())
    return any(episodes and (episodes.conversations or episodes.ended_by) for episodes in every)


def episode_lines(card: Scorecard) -> Iterator[tuple[str, CellOf]]:
    if not has_conversations(card):
        return
    yield "steps", partial(_per_episode, "steps")
    yield "turns", partial(_per_episode, "turns")
    yield "tool errors", _tool_errors
    for by in dict.fromkeys(by for target in card.targets.values() for by in target.ended_by):
        yield ending(by), partial(_cut_short, by)
    yield "cost per solved task", _cost_per_solved


def user_lines() -> Iterator[tuple[str, CellOf]]:
    def of_user(cell: Callable[[SimulatedUser, Selection], Cell]) -> CellOf:
        return lambda target, rows: cell(target.user, rows) if target.user else BLANK

    yield "calls", of_user(_calls)
    yield "p50 / p95", of_user(_latency)
    yield "cost", of_user(lambda user, rows: cost_cell(user.cost, rows))
    yield "total cost", _whole_cost


def _per_episode(name: str, target: TargetCard, rows: Selection) -> Cell:
    if not (episodes := target.episodes) or not (count := getattr(episodes, name)):
        return BLANK
    some = f", in {episodes.conversations:,} rows" if episodes.conversations < target.rows else ""
    return Cell(f"{count.mean:.1f}", f"most {count.most:,}{some}", rows=rows)


def _tool_errors(target: TargetCard, rows: Selection) -> Cell:
    if not (errors := target.episodes and target.episodes.tool_errors):
        return BLANK
    if not errors.total:
        return Cell("0", tone="quiet")
    where = f"in {counted(errors.rows, 'row')}"
    return Cell(f"{errors.total:,}", where, rows=replace(rows, status=TOOL_ERRORS))


def _cut_short(by: str, target: TargetCard, rows: Selection) -> Cell:
    return count_cell(target.ended_by.get(by, 0), target.rows, replace(rows, status=by))


def _cost_per_solved(target: TargetCard, rows: Selection) -> Cell:
    if target.cost_per_pass_usd is not None:
        return Cell(usd(target.cost_per_pass_usd), rows=rows.having("pass"))
    unsolved = target.overall.scored and not target.overall.passed
    return Cell("none solved" if unsolved else "unknown", tone="quiet")


def _calls(user: SimulatedUser, rows: Selection) -> Cell:
    failed = Cell(
        f"failed in {counted(user.failures, 'row')}", tone="warn", rows=replace(rows, status="user")
    )
    return Cell(f"{user.calls:,}", notes=(failed,) if user.failures else ())


def _latency(user: SimulatedUser, _: Selection) -> Cell:
    if (latency := user.latency) is None:
        return Cell("unknown", tone="quiet")
    return Cell(f"{duration(latency.p50_ms)} / {duration(latency.p95_ms)}", "an episode")


def _whole_cost(target: TargetCard, rows: Selection) -> Cell:
    """The target's, the user's, the judge's and the embeddings'."""
    if target.user is None:
        return BLANK
    every = (target.cost, target.user.cost, target.judge_cost, target.embedding_cost)
    costs: list[Cost] = [cost for cost in every if cost]
    if not (known := [cost.usd for cost in costs if cost.usd is not None]):
        return BLANK
    bound = "at least " if any(cost.unpriced for cost in costs) else ""
    return Cell(f"{bound}{usd(sum(known, Decimal(0)))}", "of all calls", rows=rows)
