import pytest

from calibrant.shared.pipeline.routing import Route
from calibrant.shared.runs import Stage
from calibrant.shared.suite.targets import OpenAITarget


def route(**settings):
    return Route("runner.t", OpenAITarget(model="m", **settings))


@pytest.mark.parametrize("concurrency", [1, 7, 12, 64, 256, 4096])
@pytest.mark.parametrize("timeout_s", [1, 60, 600, 3600])
def test_a_consumer_takes_enough_rows_to_fill_its_slots(concurrency, timeout_s):
    to = route(concurrency=concurrency, timeout_s=timeout_s)
    assert to.prefetch(Stage.ANSWER, None) * to.batch_size() >= concurrency
    assert to.prefetch(Stage.JUDGE, None) >= concurrency


def test_a_consumer_takes_no_more_than_it_can_finish_before_the_broker_gives_up():
    assert route(concurrency=64, timeout_s=200, retries=2).held == 2 * 64
    assert route(concurrency=8, requests_per_minute=1).held == 20


def test_a_process_with_a_cap_on_its_calls_leaves_rows_to_others():
    to = route(concurrency=256)
    assert to.prefetch(Stage.ANSWER, 64) * 4 == to.prefetch(Stage.ANSWER, None)
