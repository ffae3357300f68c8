"""An old answer and a new one, each with what the other lacks, and where two episodes part."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import zip_longest

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.checks.json_values import comparable_json, read_arguments, unlike_parts
from calibrant.shared.episodes import is_episode
from calibrant.shared.report.entries import call_entries
from calibrant.shared.report.pages.cases import ShownAnswer, StateTable, state_table
from calibrant.shared.report.pages.differences import Span, changed_items, changed_words
from calibrant.shared.report.pages.episodes import Differing, ShownEntry, shown_entries, shown_list
from calibrant.shared.report.pages.excerpts import differing
from calibrant.shared.report.transcript import Entry, transcript
from calibrant.shared.rows import Row

_LONGEST_PARTING = 1200
_MOST_ALIGNED = 200
"""Entries whose words are compared. A page holds fewer."""


class Parting(msgspec.Struct, frozen=True):
    """The first thing in which two episodes differ. A side that had ended is empty."""

    where: str
    old: list[ShownEntry]
    new: list[ShownEntry]


class Contrast(msgspec.Struct, frozen=True):
    old: ShownAnswer | None
    new: ShownAnswer | None
    parting: Parting | None = None
    states: StateTable | None = None
    rough: bool = False
    """The answers are marked from their first difference to their last, and not word by word."""


def contrast(old: Row, new: Row, shown_old: ShownAnswer, shown_new: ShownAnswer) -> Contrast:
    words = changed_words(old.output, new.output)
    old_calls, new_calls = contrasted(call_entries(old), call_entries(new))
    shown_old = replace(shown_old, pieces=differing(old.output, words.old), tool_calls=old_calls)
    shown_new = replace(shown_new, pieces=differing(new.output, words.new), tool_calls=new_calls)
    if not (is_episode(old) and is_episode(new)):
        return Contrast(shown_old, shown_new, rough=words.rough)
    was, now = _unlike(list(transcript(old)), list(transcript(new)))
    both_states = old.state is not UNSET and new.state is not UNSET
    return Contrast(
        replace(shown_old, episode=shown_entries(old, was)),
        replace(shown_new, episode=shown_entries(new, now)),
        parting(old, new),
        state_table("", unlike_parts(old.state, new.state)) if both_states else None,
        words.rough,
    )


def parting(old: Row, new: Row) -> Parting | None:
    if not (old.messages and new.messages):
        return None
    turns = (
        [entry for entry in transcript(row) if entry.kind not in ("blame", "context", "state")]
        for row in (old, new)
    )
    last = 0
    for pair in zip_longest(*turns):
        one, other = pair
        step = min((entry.step for entry in pair if entry and entry.step), default=None)
        if not (one and other) or _gist(one) != _gist(other):
            where = f"at step {step}" if step else f"after step {last}" if last else "before step 1"
            sides = [one] if one else [], [other] if other else []
            return Parting(where, *contrasted(*sides, room=_LONGEST_PARTING))
        last = step or last
    return None


def contrasted(
    old: Sequence[Entry], new: Sequence[Entry], room: int = 6000
) -> tuple[list[ShownEntry], list[ShownEntry]]:
    was, now = _unlike(old, new)
    return shown_list(old, was, room=room), shown_list(new, now, room=room)


def gist_of(row: Row) -> Hashable:
    """Equal for two rows in which a comparison would mark nothing."""
    if not (is_episode(row) or row.tool_calls):
        return row.status, row.output
    entries = (*_said(list(transcript(row))).values(), *call_entries(row))
    return row.status, row.output, *map(_gist, entries)


def _unlike(old: Sequence[Entry], new: Sequence[Entry]) -> tuple[Differing, Differing]:
    was: dict[int, list[Span]] = {}
    now: dict[int, list[Span]] = {}
    for count, (one, other) in enumerate(_unlike_pairs(old, new)):
        texts = ("" if n is None else side[n].whole for side, n in ((old, one), (new, other)))
        words = changed_words(*texts) if count < _MOST_ALIGNED else None
        if one is not None:
            was[one] = words.old if words else []
        if other is not None:
            now[other] = words.new if words else []
    return was, now


def _unlike_pairs(
    old: Sequence[Entry], new: Sequence[Entry]
) -> Iterator[tuple[int | None, int | None]]:
    """The places of entries that stand for each other and differ. One may stand against none."""
    was, now = _said(old), _said(new)
    changes = changed_items(*([hash(_gist(e)) for e in side.values()] for side in (was, now)))
    old_places, new_places = list(was), list(now)
    for one, other in zip(changes.old, changes.new, strict=True):
        yield from zip_longest(old_places[slice(*one)], new_places[slice(*other)])


def _said(entries: Sequence[Entry]) -> dict[int, Entry]:
    """By place, without what the checks made of it."""
    return {n: entry for n, entry in enumerate(entries) if entry.kind != "blame"}


def _gist(entry: Entry) -> Hashable:
    """JSON is the same however it is spaced or ordered, and so is a step whatever its number."""
    if entry.kind == "call":
        name, _, arguments = entry.text.partition("(")
        return name, comparable_json(read_arguments(arguments.removesuffix(")")))
    if entry.kind == "state":
        return entry.kind, comparable_json(read_arguments(entry.text))
    speaker = entry.label if entry.kind == "said" and entry.step is None else None
    return entry.kind, speaker, entry.text, repr(entry.attachments)
