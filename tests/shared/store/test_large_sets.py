"""Large sets are written and read in pieces, so that the event loop is never held for long."""

import asyncio

import pytest

from calibrant.shared.cases import Case
from calibrant.shared.rows import Answer, Recorded
from calibrant.shared.spool import Spool
from tests.support.scoring import snapshot

COUNT = 1200


class CutShort(Spool):
    def lines(self):
        for number, line in enumerate(super().lines()):
            if number == COUNT - 1:
                raise InterruptedError
            yield line


def cases(spool=Spool):
    return spool(Case, (Case(f"c{n}", "q") for n in range(COUNT)))


async def stored(store):
    pinned = snapshot(cases=cases().hash, case_count=COUNT)
    return [case async for case in store.content.stream_cases(pinned)]


async def test_a_set_is_pinned_in_pieces_and_the_next_run_finishes_one_cut_short(store):
    with pytest.raises(InterruptedError):
        await store.content.pin_cases(cases(CutShort))
    assert 0 < len(await stored(store)) < COUNT
    await store.content.pin_cases(cases())
    assert await stored(store) == list(cases())
    await store.content.pin_cases(cases(CutShort))  # It is whole, so it is not read again.


async def test_each_of_two_runs_that_pin_a_recording_at_once_finds_it_whole(store):
    recording = Spool(Recorded, (Recorded(f"c{n}", Answer(output="42")) for n in range(COUNT)))

    async def last_answer():
        await store.content.pin_recording(recording)
        return await store.content.recorded(recording.hash, [(f"c{COUNT - 1}", 0)])

    assert await asyncio.gather(last_answer(), last_answer()) == [[Answer(output="42")]] * 2
