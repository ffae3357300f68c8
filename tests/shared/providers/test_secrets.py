import json
import traceback
from pathlib import Path
from urllib.parse import quote

import msgspec
import pytest

from calibrant.shared.providers import open_provider, target_problems
from calibrant.shared.providers.base import CallFailed
from calibrant.shared.providers.credentials import key_variable
from calibrant.shared.suite.targets import AnyTarget
from tests.support.providers import Reply, StubServer, ask_once, completion, error

KEY = "sk-canary/0123456789+canary"
CHAT = {"kind": "openai", "model": "m"}


@pytest.fixture(autouse=True)
def canary(monkeypatch):
    monkeypatch.setenv("CANARY", f"{KEY}\n")


def target(settings):
    return msgspec.convert(settings, AnyTarget)


@pytest.mark.parametrize(
    "reply",
    [
        error(400, f"bad key {KEY}"),
        error(400, f"bad URL ?k={quote(KEY, safe='')}"),
        pytest.param(error(400, "x" * 458 + KEY + "x" * 2000), id="where-it-is-shortened"),
        Reply(json.dumps({"seen": KEY}).replace("/", "\\/").encode(), 500),
        Reply(f"<html>{KEY}".encode()),
        completion(f"Your key is {KEY}", model=KEY),
        completion(tool_calls=[{"function": {"name": KEY, "arguments": {KEY: [KEY]}}}]),
    ],
)
@pytest.mark.parametrize("naming", [{"api_key_env": "CANARY"}, {"headers_env": {"X-K": "CANARY"}}])
async def test_an_echoed_key_is_nowhere_in_the_answer(server, reply, naming):
    server.script = [reply]
    answer = repr(await ask_once(server.target(retries=0, **naming)))
    assert any(value.endswith(KEY) for value in server.requests[0].headers.values())
    assert "canary" not in answer
    assert "[redacted]" in answer


async def test_a_fatal_error_has_no_key_in_its_traceback(server, monkeypatch):
    monkeypatch.setenv("CANARY", f"Token {KEY}")
    server.script = [error(401, f"Incorrect key: {KEY}")]
    with pytest.raises(CallFailed, match=r"Incorrect key: \[redacted\]") as raised:
        await ask_once(server.target(headers_env={"Authorization": "CANARY"}))
    assert KEY not in "".join(traceback.format_exception(raised.value))


async def test_a_placeholder_key_does_not_change_answers(server, monkeypatch):
    monkeypatch.setenv("CANARY", "none")
    server.script = ["none of them", error(400, "nonetheless, none is wrong")]
    assert (await ask_once(server.target(api_key_env="CANARY"))).output == "none of them"
    answer = await ask_once(server.target(api_key_env="CANARY"))
    assert answer.error == "HTTP 400: nonetheless, [redacted] is wrong"


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        ("echo $CANARY", {"secrets_env": ["CANARY"]}),
        ("echo $SOME_API_KEY >&2; exit 1", {}),
    ],
)
async def test_a_command_cannot_leak_a_key(monkeypatch, script, settings):
    monkeypatch.setenv("SOME_API_KEY", f"other-{KEY[::-1]}")
    answer = await ask_once({"kind": "command", "argv": ["sh", "-c", script], **settings})
    assert (answer.error or answer.output).endswith("[redacted]")


def test_an_agent_that_fails_to_import_cannot_leak_a_key(tmp_path):
    source = "import os\nraise ValueError(os.environ['CANARY'])\ndef f(request): ..."
    (tmp_path / "agent.py").write_text(source)
    agent = target({"kind": "python", "function": "agent.py:f", "secrets_env": ["CANARY"]})
    with pytest.raises(CallFailed, match=r"ValueError: \[redacted\]"):
        open_provider(agent, tmp_path)


@pytest.mark.parametrize("value", ["", " \n", f"{KEY}\nmore", f"“{KEY}”"])
def test_an_unusable_key_is_named_but_not_shown(monkeypatch, value):
    monkeypatch.setenv("CANARY", value)
    with pytest.raises(CallFailed, match="variable CANARY") as raised:
        open_provider(target(CHAT | {"api_key_env": "CANARY"}), Path())
    assert raised.value.kind == "fatal"
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("kind", ["openai", "anthropic", "gemini"])
async def test_a_providers_usual_key_goes_to_no_other_server(server, monkeypatch, kind):
    variable = f"{kind.upper()}_API_KEY"
    assert variable in next(target_problems(target(CHAT | {"kind": kind}), Path()))
    monkeypatch.setenv(variable, KEY)
    await ask_once(server.target(kind=kind, retries=0))
    assert KEY not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("https://api.openai.com/v1/", "OPENAI_API_KEY"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example/v1", None),
    ],
)
def test_the_usual_key_needs_the_providers_own_origin(url, variable):
    assert key_variable(target(CHAT | {"base_url": url})) == variable


async def test_a_redirect_is_not_followed(server):
    with StubServer() as other:
        server.script = [Reply(status=307, headers={"Location": other.url})]
        with pytest.raises(CallFailed, match=f"redirects are not followed: use {other.url}"):
            await ask_once(server.target(api_key_env="CANARY"))
    assert other.requests == []


@pytest.mark.parametrize(
    "settings",
    [
        {"api_key_env": KEY},
        {"headers_env": {"Authorization": f"Bearer {KEY}"}},
        *({"headers": {name: KEY}} for name in ("Authorization", "X-API-Key", "apikey", "Cookie")),
        {"headers": {"X-Note": f"a\r\nX-Key: {KEY}"}},
        {"base_url": "https://user:canary@host.example"},
        {"base_url": "https://host.example/v1?key=canary"},
        {"base_url": "canary.example/v1"},
    ],
)
def test_a_secret_written_in_the_suite_is_refused_without_being_quoted(settings):
    with pytest.raises(msgspec.ValidationError) as raised:
        target(CHAT | settings)
    assert "canary" not in str(raised.value)
