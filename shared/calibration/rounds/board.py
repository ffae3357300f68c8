"""Who has which item of a round, and what they made of it.

All of it follows from a log of steps that is only ever added to. A request gives the steps to
add, and asking the same again gives none, so a request whose answer was lost is safe to repeat.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec

from calibrant.shared.calibration.labels import Opinion
from calibrant.shared.calibration.opinions import disputed, resolved
from calibrant.shared.calibration.rounds.model import Round
from calibrant.shared.errors import BadInput, Conflict, NotFound

HELD_S = 600
"""How long an item waits for the person who was given it, before it goes to another."""
LONGEST_NOTE = 5000
_LONGEST_NAME = 100


class Step(msgspec.Struct, frozen=True, omit_defaults=True):
    """To `score` with no scores is to skip. To `open` is to be shown others' scores."""

    does: Literal["take", "score", "open", "settle", "undo"]
    by: str
    item: int
    at: float
    scores: dict[str, int] = {}
    note: str = ""
    undoes: int | None = None
    """A step's number, which is its place in the log."""


class Board:
    def __init__(self, round: Round, steps: Sequence[Step], now: float) -> None:
        self.round, self.steps, self.now = round, steps, now
        self._undone = {step.undoes for step in steps}
        self._given: defaultdict[int, set[str]] = defaultdict(set)
        self._holding: dict[str, Step] = {}
        self._opened = {step.item for step in steps if step.does == "open"}
        self._scored: defaultdict[int, dict[str, int | None]] = defaultdict(dict)
        self._settled: defaultdict[int, dict[str, int]] = defaultdict(dict)
        for number, step in enumerate(steps):
            self._add(number, step)

    def _add(self, number: int, step: Step) -> None:
        stands = number not in self._undone
        if step.does == "take":
            self._given[step.item].add(step.by)
            self._holding[step.by] = step
        elif step.does == "score":
            # Whoever was first stays so, even if they take their scores back and give others.
            scored = self._scored[step.item]
            scored[step.by] = number if stands else scored.get(step.by)
            if (held := self._holding.get(step.by)) and held.item == step.item:
                del self._holding[step.by]
        elif step.does == "settle" and stands:
            self._settled[step.item] |= dict.fromkeys(step.scores, number)

    def person(self, name: str) -> str:
        """As it was first spelled. `ann` must not be asked for a second opinion on `Ann`."""
        name = checked_name(name)
        return next((s.by for s in self.steps if s.by.casefold() == name.casefold()), name)

    def opinions(self, item: int) -> list[Opinion]:
        """Each person's own scores, the first's first, and then what was settled."""
        own = (number for number in self._scored[item].values() if number is not None)
        steps = (self.steps[n] for n in (*own, *sorted(set(self._settled[item].values()))))
        return [
            Opinion(s.by, dict(s.scores), self.round.id, s.note or None, s.does == "settle")
            for s in steps
        ]

    def scores(self) -> dict[int, dict[str, int | float]]:
        found = ((item, resolved(self.opinions(item))) for item in range(self.round.size))
        return {item: scores for item, scores in found if scores}

    @property
    def reached(self) -> int:
        """How far down the order people have come. A blank above that counts as skipped."""
        return max((item + 1 for item in list(self._scored) if self.opinions(item)), default=0)

    @property
    def untouched(self) -> int:
        """How many items nobody has scored or skipped."""
        return sum(not self.opinions(item) for item in range(self.round.size))

    def mark(self, by: str, item: int) -> int | None:
        """The number of the step in which they scored or skipped it."""
        return self._scored[item].get(by)

    def marks(self, by: str) -> list[Step]:
        numbers = (self.mark(by, item) for item in range(self.round.size))
        return [self.steps[number] for number in numbers if number is not None]

    def last(self, by: str) -> int | None:
        """The number of the step that they would undo."""
        theirs = (
            number
            for number, step in enumerate(self.steps)
            if step.by == by and step.does in ("score", "settle") and number not in self._undone
        )
        return max(theirs, default=None)

    def current(self, by: str) -> int | None:
        """The item that they were given, unless it has gone to someone else since."""
        held = self._holding.get(by)
        if held is None or self.is_open(held.item):
            return None
        return held.item if self._is_held(held) or self._lacks(by, held.item) else None

    def left(self, by: str) -> list[int]:
        """What they could be given now, in order."""
        return [item for item in range(self.round.size) if self._lacks(by, item)]

    def with_others(self, by: str) -> int:
        """How many items wait for another person, and for no more than `HELD_S`."""
        held = (step for step in self._holding.values() if step.by != by and self._is_held(step))
        return len({step.item for step in held if not self.opinions(step.item)})

    def was_given(self, by: str, item: int) -> bool:
        return by in self._given[item]

    def is_open(self, item: int) -> bool:
        return item in self._opened

    def opened(self) -> list[int]:
        return sorted(self._opened)

    def disputed(self, item: int) -> list[str]:
        """The dimensions on which its labellers chose different classes, settled or not."""
        return disputed(self.opinions(item), self.round.rubric.agreement)

    def settlement(self, item: int) -> int | None:
        return max(self._settled[item].values(), default=None)

    def next_dispute(self, after: int = -1) -> int | None:
        later = range(after + 1, self.round.size)
        return next((n for n in later if set(self.disputed(n)) - set(self._settled[n])), None)

    def take(self, by: str) -> list[Step]:
        if self.current(by) is not None:
            return []
        return [Step("take", by, item, self.now) for item in self.left(by)[:1]]

    def score(
        self, by: str, item: int, scores: Mapping[str, int], note: str, replaces: int | None
    ) -> list[Step]:
        """`replaces` is their mark as their page showed it, so that an old tab overwrites none."""
        if not self.was_given(by, item):
            raise NotFound("You have not been given that item.")
        step = self._step("score", by, item, scores, note)
        if self._repeats(step, mark := self.mark(by, item)):
            return []
        self._require_unopened(item)
        if mark != replaces:
            raise Conflict("You have labelled this item in another window. Reload to go on.")
        return [step, *Board(self.round, [*self.steps, step], self.now).take(by)]

    def open(self, by: str, after: int = -1) -> list[Step]:
        item = self.next_dispute(after)
        return [] if item is None or self.is_open(item) else [Step("open", by, item, self.now)]

    def settle(
        self, by: str, item: int, scores: Mapping[str, int], note: str, replaces: int | None
    ) -> list[Step]:
        if not self.is_open(item):
            raise NotFound("That item is not up for settling.")
        if set(scores) != set(names := self.disputed(item)):
            raise BadInput(f"Give a score on each of these, and no other: {', '.join(names)}.")
        step = self._step("settle", by, item, scores, note)
        if self._repeats(step, settled := self.settlement(item)):
            return []
        if settled != replaces:
            raise Conflict("This has just been settled by someone else. Reload to see how.")
        return [step, *self.open(by, item)]

    def undo(self, by: str, number: int) -> list[Step]:
        """What they had said of the item before stands again. If nothing, they get it back."""
        step = self.steps[number] if 0 <= number < len(self.steps) else None
        if step is None or step.by != by or step.does not in ("score", "settle"):
            raise NotFound("You have done no such thing to undo.")
        if number in self._undone:
            return []
        if number != self.last(by):
            raise Conflict("You have done more since, in another window. Reload to go on.")
        undo = Step("undo", by, step.item, self.now, undoes=number)
        if step.does == "settle":
            return [undo]
        self._require_unopened(step.item)
        if Board(self.round, [*self.steps, undo], self.now).mark(by, step.item) is not None:
            return [undo]
        return [undo, Step("take", by, step.item, self.now)]

    def _lacks(self, by: str, item: int) -> bool:
        """Whether it wants their scores, counting on the others who have it before them."""
        if self.mark(by, item) is not None or self.is_open(item):
            return False
        opinions = self.opinions(item)
        fewest = min(sum(n in o.labels for o in opinions) for n in self.round.rubric.dimensions)
        others = (step for step in self._holding.values() if step.by != by and step.item == item)
        return fewest + sum(map(self._is_held, others)) < self.round.wanted(item)

    def _is_held(self, step: Step) -> bool:
        return self.now < step.at + HELD_S

    def _step(
        self,
        does: Literal["score", "settle"],
        by: str,
        item: int,
        scores: Mapping[str, int],
        note: str,
    ) -> Step:
        design = self.round.rubric.agreement
        for name, score in scores.items():
            if not design.on_scale(score):
                raise BadInput("{}: give a score from {} to {}.".format(name, *design.scale))
        if len(note := note.strip()) > LONGEST_NOTE:
            raise BadInput(f"A note can have {LONGEST_NOTE:,} characters, not {len(note):,}.")
        return Step(does, by, item, self.now, dict(scores), note)

    def _repeats(self, step: Step, number: int | None) -> bool:
        return (
            number is not None and msgspec.structs.replace(self.steps[number], at=step.at) == step
        )

    def _require_unopened(self, item: int) -> None:
        """Or people could come round to each other's scores, and seem to have agreed."""
        if self.is_open(item):
            raise Conflict(
                "This item's scores have been shown for settling, so they stay as they were given. "
                "Its label can be changed by settling it."
            )


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not (name and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise BadInput(f"A labeller's name must be 1 to {_LONGEST_NAME} printable characters.")
    return name
