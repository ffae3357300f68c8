"""An MCP server made with the official SDK. As a script it serves stdio, and `served` HTTP."""

import json
import os
import socket
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

TOOLS = ("add", "send", "refuse", "hang", "die", "spawn", "where", "begin", "contents")


def shop(whose=lambda request: None):
    """`whose` tells from an HTTP request which world it is about."""
    worlds = defaultdict(lambda: {"items": []})

    async def list_tools(context, params):
        start = int(params.cursor) if params and params.cursor else 0
        tools = [types.Tool(name=name, input_schema={"type": "object"}) for name in TOOLS]
        more = str(start + 4) if start + 4 < len(tools) else None
        return types.ListToolsResult(tools=tools[start : start + 4], next_cursor=more)

    async def call_tool(context, params):
        world, given, said = worlds[whose(context.request)], params.arguments, "done"
        match params.name:
            case "add":
                world["items"].append(given["item"])
            case "send":
                return types.CallToolResult.model_validate(given)
            case "refuse":
                raise MCPError(given["code"], "no such item")
            case "hang":
                print("stuck on a lock", file=sys.stderr, flush=True)
                Path(given["mark"]).touch()
                await anyio.sleep(60)
            case "die":
                print(given["words"], file=sys.stderr, flush=True)
                os._exit(3)
            case "spawn":
                sleepers = [
                    subprocess.Popen(["sleep", "60"], start_new_session=away)
                    for away in (False, sys.platform == "linux")
                ]
                said = json.dumps([os.getppid(), os.getpid(), *(each.pid for each in sleepers)])
            case "where":
                print("a stray line", flush=True)
                said = json.dumps({"folder": str(Path.cwd()), "variables": list(os.environ)})
            case "begin":
                world["items"] = given["case"]["metadata"]["items"]
            case "contents":
                said = json.dumps(world)
        return types.CallToolResult(content=[types.TextContent(type="text", text=said)])

    async def read_resource(context, params):
        text = json.dumps(worlds[whose(context.request)])
        contents = [types.TextResourceContents(uri=params.uri, text=text)]
        return types.ReadResourceResult(contents=contents)

    return Server(
        "shop", on_list_tools=list_tools, on_call_tool=call_tool, on_read_resource=read_resource
    )


@contextmanager
def served(app):
    """Gives the URL of an ASGI application on loopback."""
    config = uvicorn.Config(
        app, log_config=None, loop="asyncio", timeout_graceful_shutdown=1, interface="asgi3"
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            thread.join(20)


async def _serve_stdio():
    server = shop()
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(_serve_stdio)
