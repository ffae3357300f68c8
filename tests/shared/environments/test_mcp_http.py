import socket
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec
import pytest
from mcp import types
from mcp.server import MCPServer
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from calibrant.shared.cases import Case
from calibrant.shared.environments import (
    environment_problems,
    environment_secrets,
    open_environment,
)
from calibrant.shared.environments.base import EnvironmentFailed, ToolResult
from calibrant.shared.suite.environment import McpEnvironment
from tests.support.mcp_shop import served, shop

CASE = Case(id="a", input="hi", metadata={"items": ["tea"]})


def opened(url, **settings):
    return open_environment(McpEnvironment(url=url, **settings), CASE, Path())


def by(header):
    return lambda request: request.headers[header]


@contextmanager
def gated(app):
    """Keeps the requests, and answers one itself if `refuse` gives a response for it."""
    gate = SimpleNamespace(seen=[], refuse=lambda request: None)

    async def front(scope, receive, send):
        if scope["type"] == "http":
            gate.seen.append(request := Request(scope))
            if response := gate.refuse(request):
                return await response(scope, receive, send)
        return await app(scope, receive, send)

    with served(front) as gate.url:
        yield gate


@pytest.fixture(scope="module")
def running_shop():
    with gated(shop(by("mcp-session-id")).streamable_http_app()) as gate:
        yield gate


@pytest.fixture
def server(running_shop):
    running_shop.seen, running_shop.refuse = [], lambda request: None
    return running_shop


def text(said):
    return {"type": "text", "text": said}


async def test_each_row_has_a_session_which_is_ended(server, monkeypatch):
    monkeypatch.setenv("SHOP", "Bearer a-long-token")
    settings = {
        "headers_env": {"Authorization": "SHOP"},
        "setup_tool": "begin",
        "state_resource": "shop://contents",
    }
    async with opened(server.url, **settings) as one, opened(server.url, **settings) as other:
        await one.call("add", {"item": "jam"})
        assert await one.state() == {"items": ["tea", "jam"]}
        assert await other.state() == {"items": ["tea"]}
    assert {request.headers["authorization"] for request in server.seen} == {"Bearer a-long-token"}
    sessions = {request.headers["calibrant-session"] for request in server.seen}
    assert len(sessions) == sum(request.method == "DELETE" for request in server.seen) == 4
    assert "a-long-token" in environment_secrets(McpEnvironment(url=server.url, **settings))


async def test_every_kind_of_content_reaches_the_agent(server):
    image = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    shown = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    sound = {"type": "audio", "data": "AAAA", "mimeType": "audio/mpeg"}
    heard = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "mp3"}}
    page = {"type": "resource", "resource": {"uri": "shop://a", "text": "A page"}}
    blob = {"uri": "shop://bills/a.pdf", "blob": "AAAA", "mimeType": "application/pdf"}
    file = {"filename": "a.pdf", "file_data": "data:application/pdf;base64,AAAA"}
    link = {"name": "a", "uri": "shop://a", "type": "resource_link"}
    results = [
        ({"content": [text("a"), page]}, ToolResult("a\nA page")),
        ({"content": [link]}, ToolResult(msgspec.json.encode(link).decode())),
        ({"content": [], "structuredContent": {"n": 1}}, ToolResult('{"n":1}')),
        ({"content": [text("1")], "structuredContent": {"result": 1}}, ToolResult("1")),
        ({"content": [text("a"), image, sound]}, ToolResult((text("a"), shown, heard))),
        (
            {"content": [{"type": "resource", "resource": blob}]},
            ToolResult(({"type": "file", "file": file},)),
        ),
        ({"content": [text("sold out")], "isError": True}, ToolResult("Error: sold out", True)),
        ({"content": [image], "isError": True}, ToolResult((text("Error"), shown), True)),
        ({"content": [text("x" * 1_500_000)]}, ToolResult("x" * 1_500_000)),
    ]
    async with opened(server.url) as environment:
        for sent, result in results:
            assert await environment.call("send", sent) == result


async def test_a_refusal_in_the_protocol_is_an_error_result(server):
    async with opened(server.url) as environment:
        for code in (types.INVALID_PARAMS, types.INTERNAL_ERROR, -32000):
            result = await environment.call("refuse", {"code": code})
            assert result == ToolResult("Error: no such item", is_error=True)


@pytest.mark.parametrize("status", [401, 404, 503])
async def test_an_http_error_is_not_the_agents(server, status):
    async with opened(server.url) as environment:
        server.refuse = lambda request: Response(status_code=status)
        with pytest.raises(EnvironmentFailed, match=f"the tool add failed.*HTTP {status}"):
            await environment.call("add", {"item": 1})


async def test_a_call_that_hangs_fails(server, tmp_path):
    async def play():
        async with opened(server.url, timeout_s=1) as environment:
            await environment.call("hang", {"mark": str(tmp_path / "mark")})

    with pytest.raises(EnvironmentFailed, match="took over 1 s"):
        await play()


async def test_a_server_that_is_down_fails():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(EnvironmentFailed, match="starting failed: ConnectError"):
            await opened(f"http://127.0.0.1:{unheard.getsockname()[1]}/mcp").__aenter__()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"setup_tool": "begun"}, "no tool `begun`.*begin"),
        ({"setup_tool": "refuse"}, "the tool refuse failed"),
        ({"state_tool": "add"}, "reading the state failed"),
    ],
)
async def test_a_failure_to_set_up_or_tell_the_state_is_the_environments(server, settings, cause):
    async def play():
        async with opened(server.url, **settings) as environment:
            await environment.state()

    with pytest.raises(EnvironmentFailed, match=cause):
        await play()


async def test_a_world_that_sessions_share_passes_no_row():
    with served(shop().streamable_http_app()) as url:
        async with (
            opened(url, state_tool="contents") as worker,
            opened(url, state_tool="contents") as idler,
        ):
            with pytest.raises(EnvironmentFailed, match="share one world"):
                await worker.call("add", {"item": "jam"})
            with pytest.raises(EnvironmentFailed, match="share one world"):
                await idler.state()
        with pytest.raises(EnvironmentFailed, match="share one world"):
            await opened(url, state_tool="contents").__aenter__()


async def test_a_server_with_no_handshake_tells_rows_apart_by_a_header():
    error = {"code": types.UNSUPPORTED_PROTOCOL_VERSION, "message": "too old"}
    too_old = JSONResponse({"jsonrpc": "2.0", "id": 1, "error": error}, 400)
    with gated(shop(by("calibrant-session")).streamable_http_app()) as server:
        server.refuse = lambda request: None if "mcp-method" in request.headers else too_old
        for item in ("tea", "jam"):
            async with opened(server.url, state_tool="contents") as environment:
                await environment.call("add", {"item": item})
                assert (await environment.call("refuse", {"code": types.INVALID_PARAMS})).is_error
                assert await environment.state() == {"items": [item]}


async def test_the_sdks_plain_functions_give_tools_and_state():
    server = MCPServer("shop")

    @server.tool()
    def double(n: int) -> int:
        """Doubles."""
        return 2 * n

    @server.tool()
    def as_data() -> dict[str, Any]:
        return {"result": 1}

    @server.tool()
    def as_text() -> str:
        return '{"result": 1}'

    with served(server.streamable_http_app()) as url:
        for tool in ("as_data", "as_text"):
            async with opened(url, state_tool=tool) as environment:
                assert environment.tools[0].description == "Doubles."
                assert environment.tools[0].parameters["required"] == ["n"]
                assert await environment.call("double", {"n": 2}) == ToolResult("4")
                assert (await environment.call("double", {"n": "two"})).is_error
                assert await environment.state() == {"result": 1}


URL = "http://127.0.0.1:1/mcp"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "either"),
        ({"argv": ["a"], "url": URL}, "either"),
        ({"url": "http://me:hunter2@127.0.0.1/"}, "holds a credential"),
        ({"url": URL, "headers": {"X-Api-Key": "hunter2"}}, "would be stored"),
        ({"url": URL, "headers_env": {"Authorization": "Bearer hunter2"}}, "not its value"),
        ({"url": URL, "secrets_env": ["KEY"]}, "needs `argv`"),
        ({"argv": ["a"], "api_key_env": "KEY"}, "need a `url`"),
        ({"url": URL, "state_tool": "a", "state_resource": "b"}, "not both"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(msgspec.ValidationError, match=cause) as refusal:
        msgspec.convert(settings, McpEnvironment)
    assert "hunter2" not in str(refusal.value)


def test_a_header_needs_its_variable():
    spec = McpEnvironment(url=URL, api_key_env="SHOP_UNSET")
    assert [*environment_problems(spec, Path())] == [
        "the environment variable SHOP_UNSET is not set"
    ]
