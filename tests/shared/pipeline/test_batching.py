import asyncio

from calibrant.shared.pipeline.batching import MAX_BYTES, MAX_ITEMS, Batcher


async def batches_of(items):
    flushed = []

    async def flush(key, batch):
        flushed.append((key, batch))

    batcher = Batcher(flush)
    await asyncio.gather(*(batcher.put(*item) for item in items))
    return flushed


async def test_items_of_one_key_share_a_batch():
    assert await batches_of([("a", 1), ("b", 2), ("a", 3)]) == [("a", [1, 3]), ("b", [2])]


async def test_a_batch_is_bounded_by_items_and_by_bytes():
    many = await batches_of([("a", n) for n in range(MAX_ITEMS + 1)])
    assert [len(batch) for _, batch in many] == [MAX_ITEMS, 1]
    large = await batches_of([("a", 0, 2 * MAX_BYTES), ("a", 1, MAX_BYTES - 1), ("a", 2, 1)])
    assert [batch for _, batch in large] == [[0], [1, 2]]


async def test_a_failed_flush_fails_its_own_items_only():
    async def flush(_, batch):
        if 0 in batch:
            raise OSError("full")

    batcher = Batcher(flush)
    puts = (batcher.put("a", n, MAX_BYTES) for n in range(2))
    first, second = await asyncio.gather(*puts, return_exceptions=True)
    assert (type(first), second) == (OSError, None)


async def test_a_batch_lingers_only_until_it_is_full_or_hurried():
    flushed = []

    async def flush(_, batch):
        flushed.append(batch)

    batcher = Batcher(flush, linger_s=3600)
    first = batcher.put("a", 0, MAX_BYTES)
    await asyncio.sleep(0)
    second = batcher.put("a", 1, 1)
    await first
    batcher.put("a", 2, 1)
    assert flushed == [[0]]
    batcher.hurry("a")
    await second
    assert flushed == [[0], [1, 2]]
