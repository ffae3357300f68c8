import asyncio
import base64
import json
import sys
import time

import pytest

from calibrant.shared.providers import token_command
from calibrant.shared.providers.base import CallFailed
from calibrant.shared.rows import NO_FAULTS
from tests.support.providers import (
    RecordingPacer,
    Reply,
    ask_once,
    asker,
    call_of,
    completion,
    error,
)

COUNTING = 'echo >> runs; echo "secret-token-$(wc -l < runs | tr -d " ")"'


def shell(script=COUNTING):
    return ["sh", "-c", script]


def runs(folder):
    return len((folder / "runs").read_text().splitlines())


def serial(request):
    return int(request.headers["authorization"].removeprefix("Bearer secret-token-"))


def jwt(**claims):
    return f"eyJh.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.sig"


async def test_calls_in_flight_and_targets_share_one_token(server, tmp_path):
    one, other = (server.target(model=model, api_key_command=shell()) for model in "ab")
    async with asker(one, tmp_path) as ask_one, asker(other, tmp_path) as ask_other:
        answers = await asyncio.gather(*(ask() for ask in [ask_one, ask_other] * 20))
    assert {answer.output for answer in answers} == {"42"}
    assert ({serial(request) for request in server.requests}, runs(tmp_path)) == ({1}, 1)


@pytest.mark.parametrize(
    "refusal", [error(401), Reply({"Message": "Bearer Token has expired"}, status=403)]
)
async def test_a_refused_token_is_replaced_once_and_costs_no_retry(server, tmp_path, refusal):
    server.script = lambda request: refusal if serial(request) == 1 else "42"
    async with asker(server.target(api_key_command=shell(), retries=0), tmp_path) as ask:
        answers = await asyncio.gather(*(ask() for _ in range(20)))
    assert {(a.status, a.attempts, a.faults or NO_FAULTS) for a in answers} == {
        ("ok", 1, NO_FAULTS)
    }
    assert runs(tmp_path) == 2


async def test_tokens_that_each_last_a_few_slow_calls_do_not_stop_the_target(server, tmp_path):
    def five_calls_each(request):
        used = sum(serial(earlier) == serial(request) for earlier in server.requests)
        return Reply(completion(), delay_s=0.1) if used <= 5 else error(401)

    server.script = five_calls_each
    async with asker(server.target(api_key_command=shell(), retries=0), tmp_path) as ask:
        answers = await asyncio.gather(*(ask() for _ in range(20)))
    assert {answer.status for answer in answers} == {"ok"}


async def test_two_tokens_that_let_nothing_in_stop_the_target(server, tmp_path):
    server.script = lambda request: error(401, f"not {request.headers['authorization']}")
    async with asker(server.target(api_key_command=shell()), tmp_path) as ask:
        failures = await asyncio.gather(*(ask() for _ in range(10)), return_exceptions=True)
        assert {(failure.kind, str(failure)) for failure in failures} == {
            ("fatal", "the key is missing or was refused (HTTP 401: not Bearer [redacted])")
        }
        assert runs(tmp_path) == 2
        server.script = ["42"]
        assert (await ask()).status == "ok"


@pytest.mark.parametrize(
    "printed",
    [
        lambda end: jwt(exp=end),
        lambda end: json.dumps({"access_token": "secret-token", "expires_in": "3600"}),
        lambda end: json.dumps({"accessToken": "secret-token", "expires_on": end}, indent=2),
    ],
)
async def test_a_token_is_replaced_shortly_before_it_ends(server, tmp_path, monkeypatch, printed):
    start = time.time()
    (tmp_path / "token").write_text(printed(int(start) + 3600) + "\r\n")
    target = server.target(api_key_command=shell("echo >> runs; cat token"))
    async with asker(target, tmp_path) as ask:
        for later_s, expected in [(0, 1), (3500, 1), (3570, 2), (4000, 3), (4001, 3)]:
            monkeypatch.setattr(time, "time", lambda at=start + later_s: at)
            assert (await ask()).status == "ok"
            assert runs(tmp_path) == (
                2 if "expires_in" in printed(0) and expected > 2 else expected
            )


async def test_the_wait_for_a_token_is_outside_the_time_limit(server, tmp_path):
    target = server.target(api_key_command=shell("sleep 1.2; echo token"), timeout_s=1, retries=0)
    answer = await ask_once(target, folder=tmp_path)
    assert (answer.status, answer.latency_ms <= 1000) == ("ok", True)


async def test_the_token_is_masked_in_answers(server, tmp_path):
    server.script = lambda request: request.headers["authorization"]
    answer = await ask_once(server.target(api_key_command=shell()), folder=tmp_path)
    assert answer.output == "Bearer [redacted]"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo log in first >&2; exit 3", "exited with status 3: log in first"),
        ("echo secret-token | tee /dev/stderr; exit 1", "exited with status 1: [redacted]"),
        ("true", "must print one token"),
        ("echo null", "must print one token"),
        ("echo Warning; echo secret-token", "must print one token"),
        ("""echo '{"key": "secret-token"}'""", "must print one token"),
        ("sleep 30", "printed no token within"),
    ],
)
async def test_a_command_that_gives_no_token_stops_the_target_before_any_call(
    server, tmp_path, monkeypatch, script, message
):
    if "sleep" in script:
        monkeypatch.setattr(token_command, "LIMIT_S", 0.1)
    with pytest.raises(CallFailed) as caught:
        await ask_once(server.target(api_key_command=shell(script)), folder=tmp_path)
    assert str(caught.value).startswith(f"api_key_command {message}")
    assert (caught.value.kind, server.requests) == ("fatal", [])
    assert "secret-token" not in str(caught.value)


async def test_a_command_that_has_worked_is_tried_again(server, tmp_path):
    server.script = lambda request: error(401) if serial(request) == 1 else "42"
    target = server.target(api_key_command=shell(f'{COUNTING}; [ "$(wc -l < runs)" -ne 2 ]'))
    answer = await ask_once(target, folder=tmp_path)
    assert (answer.status, answer.faults.provider_errors, answer.faults.crashes) == ("ok", 1, 0)


async def test_a_missing_program_is_named(server, tmp_path):
    with pytest.raises(CallFailed, match="'no-such-login' was not found"):
        await ask_once(server.target(api_key_command=["no-such-login"]), folder=tmp_path)


async def test_an_http_agent_takes_a_token_too(server, tmp_path):
    server.script = [{"output": "42"}]
    command = [sys.executable, "-c", "print('Bearer secret-token-7')"]
    await ask_once({"kind": "http", "url": server.url, "api_key_command": command}, folder=tmp_path)
    assert serial(server.requests[0]) == 7


@pytest.mark.parametrize("printed", ['"secret-token-7"', "secret-token-7\r"])
async def test_a_token_is_read_as_tools_print_it(server, tmp_path, printed):
    await ask_once(server.target(api_key_command=["echo", printed]), folder=tmp_path)
    assert serial(server.requests[0]) == 7


async def test_no_call_starts_once_the_run_has_stopped_during_the_command(server, tmp_path):
    pacer = RecordingPacer()
    pacer.halted = lambda: "cancelled" if (tmp_path / "runs").exists() else None
    answer = await ask_once(server.target(api_key_command=shell()), pacer=pacer, folder=tmp_path)
    assert (answer.status, answer.attempts, server.requests) == ("cancelled", 0, [])


async def test_a_call_that_no_token_lets_in_fails_alone(server, tmp_path):
    async with asker(server.target(api_key_command=shell()), tmp_path) as ask:
        loop = asyncio.get_running_loop()

        async def script(request):
            if request.prompt != "barred":
                return "42"
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(ask(), loop))
            return error(401)

        server.script = script
        answer = await ask(call_of("barred"))
    assert (answer.status, runs(tmp_path)) == ("error", 10)
