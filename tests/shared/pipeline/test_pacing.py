import asyncio

from calibrant.shared.cases import Call
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.pipeline.pacing import RateLimit, Throttle
from calibrant.shared.rows import Usage
from calibrant.shared.suite.targets import OpenAITarget


def going():
    return None


async def test_a_burst_of_refusals_halves_the_calls_once_and_successes_regain_them():
    throttle = Throttle(8)
    for _ in range(8):
        throttle.slow_down(None)
    for _ in range(4):
        await throttle.enter(going)
    fifth = asyncio.create_task(throttle.enter(going))
    await asyncio.sleep(0)
    assert not fifth.done()
    throttle.leave()
    await fifth
    for _ in range(100):
        throttle.speed_up()
    assert throttle.allowed == 8


async def test_a_wait_hint_holds_every_call_but_not_past_a_stop():
    throttle, reasons = Throttle(8), []
    throttle.slow_down(3600)
    entering = asyncio.create_task(throttle.enter(lambda: next(iter(reasons), None)))
    await asyncio.sleep(0)
    assert not entering.done()
    reasons.append("cancelled")
    await entering


async def test_tokens_are_charged_by_estimate_and_then_by_what_was_reported():
    class Ledger:
        seconds = 0

        async def take(self, key, request_s, tokens_s):
            self.seconds += tokens_s
            return 0

        async def correct(self, key, tokens_s):
            self.seconds += tokens_s

    paces = Ledger()
    limit = RateLimit(paces, "t", OpenAITarget(model="m", max_tokens=50, tokens_per_minute=60))
    call = Call(id="c", input="", messages=(ChatMessage("user", "x" * 40),))
    charged = await limit.turn(call, going)
    assert paces.seconds == 60
    await limit.settle(charged, Usage(input=100, output=20))
    assert paces.seconds == 120
    assert await limit.turn(call, going) == 120
