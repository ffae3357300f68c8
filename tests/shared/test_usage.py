import pytest

from calibrant.shared.rows import Usage
from calibrant.shared.usage import OFF_LIST, SplitUsage, read_usage

CHAT = {"prompt_tokens": 1000, "completion_tokens": 100}
WHOLE = {"input_tokens": 1000, "output_tokens": 100}
FRESH = {"input": 100, "output": 100}
WRITTEN = {"input_tokens": 100, "cache_creation_input_tokens": 900, "output_tokens": 100}
SPLIT = {"ephemeral_5m_input_tokens": 300, "ephemeral_1h_input_tokens": 600}
DAY = "cache_creation.ephemeral_24h_input_tokens"


@pytest.mark.parametrize(
    "counts",
    [
        CHAT | {"prompt_cache_hit_tokens": 900, "prompt_cache_miss_tokens": 100},
        CHAT | {"prompt_cache_hit_tokens": 900, "prompt_tokens_details": {"cached_tokens": 900}},
        CHAT | {"cache_read_input_tokens": 900, "cache_discount": 0.2},
        WHOLE | {"cache_read_tokens": 900, "details": {"cache_read_input_tokens": 900}},
        WHOLE | {"input_token_details": {"cache_read": 900, "audio": 0}},
        WHOLE | {"input_tokens_details": {"cached_tokens": 900}},
        WHOLE | {"input_tokens": 100, "cache_read_input_tokens": 900, "new_cache_tokens": 0},
        FRESH | {"input_cached_tokens": 900, "total": 1100},
        FRESH | {"input_cache_read": "900", "output": 40, "output_reasoning_tokens": 60},
        {"promptTokenCount": 1000, "cachedContentTokenCount": 900, "candidatesTokenCount": 100},
    ],
)
def test_every_way_of_counting_a_cache_gives_the_same_tokens(counts):
    assert read_usage(counts)[:2] == (Usage(100, 900, 0, 100), ())


@pytest.mark.parametrize(
    ("counts", "name"),
    [
        (CHAT | {"tokens_from_cache": 900}, "tokens_from_cache"),
        (FRESH | {"cache_read_tokens": 900}, "cache_read_tokens"),
        (WHOLE | {"details": {"cached": 900}}, "details.cached"),
        (WHOLE | {"cache_read_tokens": 5, "cache_stored": 900}, "cache_stored"),
        (CHAT | {"cache_read_input_tokens": 1001}, "cache_read_input_tokens"),
        (WRITTEN | {"cache_creation": {"ephemeral_24h_input_tokens": 1}}, DAY),
        (FRESH | {"input_ephemeral_1h_input_tokens": 900}, "input_ephemeral_1h_input_tokens"),
        (WHOLE | {"cache_write_tokens": 9, "details": {"cache_1h": 9}}, "details.cache_1h"),
    ],
)
def test_cached_tokens_that_cannot_be_placed_leave_usage_unknown_and_are_named(counts, name):
    assert read_usage(counts)[:2] == (None, (f"usage.{name}",))


@pytest.mark.parametrize(
    "counts",
    [
        WRITTEN | {"cache_creation": SPLIT},
        WRITTEN | {"cache_creation": {"ephemeral_1h_input_tokens": 600}},
        FRESH | {"cache_write": 900, "cache_write_1h": 600},
        CHAT
        | {"cache_creation_input_tokens": 900}
        | {"prompt_tokens_details": {"cache_creation_token_details": SPLIT}},
        WHOLE | {"input_token_details": {"cache_creation": 900, **SPLIT}},
        WHOLE | {"input_token_details": {"cache_creation": 0, **SPLIT}},
        WHOLE | {"input_token_details": SPLIT},
        WHOLE | {"cache_write_tokens": 900, "cache_write_1h_tokens": 600},
        WHOLE | {"cache_write_tokens": 900, "details": SPLIT},
        {
            "inputTokens": 100,
            "outputTokens": 100,
            "cacheWriteInputTokens": 900,
            "cacheDetails": [{"ttl": "1h", "inputTokens": 600}, {"ttl": "5m", "inputTokens": 300}],
        },
    ],
)
def test_every_way_of_counting_writes_by_lifetime_gives_the_same_tokens(counts):
    assert read_usage(counts)[:2] == (SplitUsage(100, 0, 900, 100, cache_write_1h=600), ())


def test_parts_that_exceed_their_whole_leave_usage_unknown():
    usage, unread, _ = read_usage(FRESH | {"cache_write": 5, "cache_write_1h": 600})
    assert (usage, unread) == (None, ("usage.cache_write", "usage.cache_write_1h"))


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ({"service_tier": "standard", "inference_geo": "global", "speed": "standard"}, None),
        ({"server_tool_use": {"web_search_requests": 0}, "trafficType": "ON_DEMAND"}, None),
        ({"service_tier": "batch"}, "`service_tier: batch`"),
        ({"inference_geo": "us"}, "`inference_geo: us`"),
        ({"trafficType": "PROVISIONED_THROUGHPUT"}, "`traffic_type: PROVISIONED_THROUGHPUT`"),
        ({"server_tool_use": {"web_search_requests": 2}}, "`server_tool_use.web_search_requests`"),
    ],
)
def test_another_class_of_service_or_a_fee_is_noted(more, named):
    usage, _, off_list = read_usage(WHOLE | more)
    assert (usage, off_list or None) == (Usage(1000, 0, 0, 100), named and f"{OFF_LIST} {named}")


def test_a_step_that_the_totals_leave_out_makes_the_cost_unknown():
    counts = {"input_tokens": 10, "output_tokens": 5}
    steps = [counts | {"type": "message"}, counts | {"type": "compaction"}]
    assert read_usage(counts | {"iterations": steps[:1]}).usage == Usage(input=10, output=5)
    assert read_usage(counts | {"iterations": steps})[:2] == (None, ("usage.iterations",))


@pytest.mark.parametrize(
    "usage",
    [
        lambda n: {
            "promptTokenCount": 9,
            "promptTokensDetails": [{"modality": "AUDIO", "tokenCount": n}],
        },
        lambda n: {
            "prompt_tokens": 9,
            "completion_tokens": 1,
            "prompt_tokens_details": {"audio_tokens": n},
        },
        lambda n: {"input_tokens": 9, "output_tokens": 1, "input_token_details": {"priority": n}},
    ],
)
def test_tokens_with_a_rate_of_their_own_have_no_list_price(usage):
    assert [bool(read_usage(usage(n)).off_list) for n in (0, 9)] == [False, True]
