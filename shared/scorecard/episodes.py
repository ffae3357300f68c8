"""One target's episodes added up: their steps, how they ended, and the user who was simulated."""

from collections import Counter
from collections.abc import Iterator

from msgspec import UNSET

from calibrant.shared.episodes import (
    Counts,
    blamed_steps,
    counts_of,
    is_episode,
    own_exchanges,
    own_messages,
)
from calibrant.shared.rows import Row
from calibrant.shared.scorecard.costs import Bill, Timings
from calibrant.shared.scorecard.model import BlamedStep, Episodes, PerEpisode, SimulatedUser

_STEPS_BLAMED = 3
_CALLS_QUOTED = 4
_QUOTED = 160


class EpisodeTally:
    def __init__(self) -> None:
        self._rows = 0
        self._counts: dict[str, Counter[int]] = {name: Counter() for name in Counts._fields}
        self._ended_by: Counter[str] = Counter()

    def add(self, row: Row) -> None:
        if not (is_episode(row) or row.ended_by or row.user):
            return
        self._rows += 1
        if row.ended_by:
            self._ended_by[row.ended_by] += 1
        if counts := counts_of(row):
            for name, count in counts._asdict().items():
                self._counts[name][count] += 1

    def card(self) -> Episodes | None:
        if not self._rows:
            return None
        return Episodes(
            rows=self._rows,
            conversations=self._counts["steps"].total(),
            ended_by=dict(self._ended_by),
            **{name: _per_episode(counts) for name, counts in self._counts.items()},
        )


class UserTally:
    def __init__(self) -> None:
        self.bill = Bill()
        self._timings = Timings()
        self._rows = self._calls = self._failures = 0

    def add(self, row: Row) -> None:
        if not (user := row.user):
            return
        self._rows += 1
        self._calls += user.calls
        self._failures += user.error is not None
        spoke = user.calls > 0 and (
            user.error is None or any(message.role == "user" for message in own_messages(row))
        )
        self.bill.add(user, answered=spoke, replayed=row.replayed)
        self._timings.add(user.latency_ms, answered=spoke, timed_out=False)

    def card(self) -> SimulatedUser | None:
        if not self._rows:
            return None
        return SimulatedUser(
            calls=self._calls,
            failures=self._failures,
            latency=self._timings.latency(),
            cost=self.bill.cost(),
        )


def steps_at_fault(row: Row) -> tuple[BlamedStep, ...]:
    """The first steps that the row's checks blame, each with what the agent did there, in short."""
    if row.messages is UNSET:
        return ()
    blamed = list(blamed_steps(row).items())[:_STEPS_BLAMED]
    return tuple(
        BlamedStep(step=step, checks=tuple(checks), did=did)
        for step, checks in blamed
        if (did := tuple(_done_at(row, step)))
    )


def _done_at(row: Row, step: int) -> Iterator[str]:
    own = [message for message in own_messages(row) if message.role == "assistant"]
    if not 0 < step <= len(own):
        return
    made = [each for each in own_exchanges(row) if each.step == step]
    if (text := own[step - 1].text).strip() or not made:
        yield f"said “{_brief(text)}”"
    for each in made[:_CALLS_QUOTED]:
        result = each.result
        given = f"{'error: ' * result.is_error}{_brief(result.text)}" if result else "no result"
        yield f"{_brief(str(each.call))} → {given}"
    if rest := made[_CALLS_QUOTED:]:
        yield f"and {len(rest):,} more"


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _QUOTED else f"{line[: _QUOTED - 1]}…"


def _per_episode(counts: Counter[int]) -> PerEpisode | None:
    if not counts:
        return None
    total = sum(count * rows for count, rows in counts.items())
    return PerEpisode(
        total=total, mean=total / counts.total(), most=max(counts), rows=counts.total() - counts[0]
    )
