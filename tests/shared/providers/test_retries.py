import asyncio
import time
from decimal import Decimal
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from yarl import URL

from calibrant.shared.providers import retries
from calibrant.shared.providers.base import LARGEST_REPLY, CallFailed
from calibrant.shared.providers.http_endpoint import proxy_for
from calibrant.shared.rows import Answer, Usage
from calibrant.shared.suite.price_types import FullPrice
from calibrant.shared.suite.targets import OpenAITarget
from tests.support.providers import (
    HANG,
    RESET,
    RecordingPacer,
    Reply,
    StubServer,
    ask_once,
    asker,
    call_of,
    error,
)

PRICE = FullPrice(input=Decimal(1), output=Decimal(2))


async def ask_script(*results, pacer=None, chance=0.0, **settings):
    """Ask a provider whose attempts give or raise `results` in turn."""
    script = iter(results)

    async def attempt(call):
        if isinstance(result := next(script), Exception):
            raise result
        return result

    target = OpenAITarget(model="m", price=PRICE, **settings)
    provider = SimpleNamespace(attempt=attempt)
    return await retries.ask(provider, target, call_of(), pacer or RecordingPacer(), lambda: chance)


async def test_a_call_that_always_times_out_is_tried_three_times(server):
    server.script, pacer = [HANG], RecordingPacer()
    answer = await ask_once(server.target(timeout_s=0.05, retries=2), pacer=pacer)
    assert (answer.status, answer.attempts, len(pacer.settled)) == ("timeout", 3, 3)
    assert (answer.usage, answer.cost_usd, answer.latency_ms) == (None, None, None)


async def test_a_429_without_retries_is_one_call(server):
    server.script, pacer = [error(429, "slow down")], RecordingPacer()
    answer = await ask_once(server.target(retries=0), pacer=pacer)
    assert (answer.status, answer.error) == ("error", "HTTP 429: slow down")
    assert (len(server.requests), pacer.pauses, pacer.settled[0][1].kind) == (1, [], "throttled")


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"Retry-After": "2"}, 2),
        ({"Retry-After": "0"}, 0),
        ({"Retry-After": "2", "retry-after-ms": "1500"}, 1.5),
        ({"Retry-After": "86400"}, 120),
        ({"Retry-After": formatdate(time.time() + 86400, usegmt=True)}, 120),
        *(({"Retry-After": text}, 0.5) for text in ("soon", "-1", "nan", formatdate(0))),
    ],
    ids=range(9),
)
async def test_wait_hints_are_honoured_within_bounds(server, headers, wait):
    server.script, pacer = [error(429, headers=headers), "42"], RecordingPacer()
    answer = await ask_once(server.target(), pacer=pacer)
    assert (answer.output, answer.attempts, pacer.pauses) == ("42", 2, [wait])


@pytest.mark.parametrize(
    ("first", "status"),
    [
        *((error(code), "ok") for code in (408, 409, 500, 503)),
        *((Reply(body), "ok") for body in (b"", b"<html>", b'{"choices": [', b"[]", b"\xff")),
        (Reply(b'{"model": "\xff"}'), "ok"),
        (RESET, "ok"),
        (error(400, headers={"x-should-retry": "true"}), "ok"),
        (error(500, headers={"x-should-retry": "false"}), "error"),
        (error(400), "error"),
        (Reply(b"x" * (LARGEST_REPLY + 1)), "error"),
    ],
)
async def test_only_what_may_pass_is_retried(server, first, status):
    server.script = [first, "42"]
    assert (await ask_once(server.target())).status == status


async def test_a_server_that_is_down_gives_an_error_naming_it():
    with StubServer() as gone:
        pass
    answer = await ask_once(gone.target())
    assert (answer.status, answer.attempts) == ("error", 3)
    assert gone.url in answer.error


@pytest.mark.parametrize(
    ("chance", "pauses"), [(0, [0.5, 1, 2, 4, 8, 8]), (1, [0.25, 0.5, 1, 2, 4, 4])]
)
async def test_backoff_doubles_to_a_ceiling_with_jitter(chance, pauses):
    pacer = RecordingPacer()
    await ask_script(*[CallFailed("transient", "no")] * 7, pacer=pacer, chance=chance, retries=6)
    assert pacer.pauses == pauses


async def test_jitter_never_shortens_a_hint():
    pacer = RecordingPacer()
    await ask_script(CallFailed("throttled", "no", wait_s=2), Answer(), pacer=pacer, chance=1)
    assert pacer.pauses == [2.2]


@pytest.mark.parametrize(
    ("last", "cost"),
    [
        (Answer(usage=Usage(input=10, output=5)), Decimal("0.00003")),
        (CallFailed("permanent", "no"), Decimal("0.00001")),
        (Answer(), None),
    ],
)
async def test_the_tokens_of_failed_attempts_are_paid_for(last, cost):
    answer = await ask_script(CallFailed("transient", "no", usage=Usage(input=10)), last)
    assert answer.cost_usd == cost


async def test_latency_is_the_answering_attempts_alone(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(time, "perf_counter", lambda: clock.now)

    async def slowly(*_):
        clock.now += 60

    async def attempt(call):
        clock.now += 0.25
        if clock.now < 61:
            raise CallFailed("transient", "no")
        return Answer()

    pacer = SimpleNamespace(admit=slowly, settle=slowly, pause=slowly)
    provider = SimpleNamespace(attempt=attempt)
    answer = await retries.ask(provider, OpenAITarget(model="m"), call_of(), pacer)
    assert (answer.attempts, answer.latency_ms) == (2, 250)


@pytest.mark.parametrize(("admits", "usage"), [(0, None), (1, Usage(input=10))])
async def test_a_stopped_run_makes_no_further_attempt(admits, usage):
    failure = CallFailed("transient", "no", usage=Usage(input=10))
    answer = await ask_script(failure, Answer(), pacer=RecordingPacer(admits))
    assert (answer.status, answer.attempts, answer.usage) == ("cancelled", admits, usage)


@pytest.mark.parametrize(
    "fault", [KeyError("x"), TimeoutError(), ValueError("\ud800" * 5000)], ids=range(3)
)
async def test_an_adapters_own_fault_is_a_short_storable_error(fault):
    answer = await ask_script(fault)
    assert (answer.status, answer.attempts) == ("error", 1)
    assert answer.error.startswith(type(fault).__name__)
    assert len(answer.error.encode().decode()) < 1100


async def test_the_connection_pool_adds_no_limit_of_its_own(server):
    everyone = asyncio.Barrier(120)

    async def together(request):
        await everyone.wait()
        return "42"

    server.script = together
    async with asker(server.target(timeout_s=30, retries=0)) as put:
        answers = await asyncio.gather(*(put() for _ in range(120)))
    assert {answer.status for answer in answers} == {"ok"}


async def test_calls_go_through_the_environments_proxy(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url.replace("//", "//user:pass@"))
    # The stub does not listen at this other loopback address: only as a proxy can it be reached.
    elsewhere = server.base_url.replace("127.0.0.1", "127.0.0.2")
    assert (await ask_once(server.target(base_url=elsewhere))).output == "42"
    assert server.requests[0].headers["proxy-authorization"] == "Basic dXNlcjpwYXNz"


@pytest.mark.parametrize(
    ("url", "proxy"),
    [
        ("https://a.example", URL("http://proxy.example:3128")),
        ("https://in.direct.example", None),
        ("https://localhost:8000", None),
        ("http://a.example", None),
    ],
)
def test_which_urls_are_proxied(monkeypatch, url, proxy):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", "direct.example")
    assert proxy_for(URL(url)) == proxy
