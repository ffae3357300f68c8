import pytest

from calibrant.shared.gate.decide import decide
from tests.support.scoring import row, scorecard, snapshot


@pytest.mark.parametrize(
    ("fast", "slow", "untimed", "verdict"),
    [
        (38, 0, 2, "pass"),
        (37, 0, 3, "inconclusive"),
        (37, 1, 2, "inconclusive"),
        (1, 0, 39, "inconclusive"),
        (38, 2, 0, "pass"),
        (30, 5, 5, "blocked"),
    ],
)
def test_a_latency_ceiling_holds_only_if_untimed_answers_could_not_break_it(
    fast, slow, untimed, verdict
):
    times = [100] * fast + [900] * slow + [None] * untimed
    pinned = snapshot(gate={"max_p95_latency_ms": 500})
    card = scorecard([row(n, latency_ms=ms) for n, ms in enumerate(times)], pinned)
    assert card.targets["agent"].latency.untimed == untimed
    assert decide(pinned, None, card).verdict == verdict
