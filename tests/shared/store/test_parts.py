"""How much of its parts a caller can leave in the store."""

from calibrant.shared.store.parts import Part


async def test_a_callers_oldest_parts_make_room_and_nobody_elses(store):
    async def add(caller, letter, room=3000):
        part = Part(caller=caller, after=None, end=900, data=letter * 900)
        return await store.parts.add(part, room)

    async def held(caller, *keys):
        return [await store.parts.get(caller, key) is not None for key in keys]

    theirs = await add("other", b"x", 2**40)
    a, b, again, c = [await add("me", letter) for letter in (b"a", b"b", b"a", b"c")]
    assert again == a
    assert await held("me", a, b, c, theirs, "\0") == [True, False, True, False, False]
    assert await held("me", await add("me", b"d", room=1), a, c) == [True, False, False]
    assert await held("other", theirs) == [True]
