"""world.py as an MCP server. It serves stdio, or HTTP on loopback if it is given a port."""

import json
import sys
from collections import defaultdict
from typing import Any

import anyio
import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from world import TOOLS, Shop, ShopError  # type: ignore[import-not-found]

shops: defaultdict[str | None, Shop] = defaultdict(Shop)


def shop_of(context: Any) -> Shop:
    """Over HTTP each session has a shop of its own. Over stdio the process has just one."""
    return shops[context.request and context.request.headers["mcp-session-id"]]


def as_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
    tools = [
        types.Tool(name=name, description=tool["description"], input_schema=tool["parameters"])
        for name, tool in TOOLS.items()
    ]
    return types.ListToolsResult(tools=tools)


async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    try:
        text, failed = as_json(shop_of(context).call(params.name, params.arguments or {})), False
    except ShopError as error:
        text, failed = f"ShopError: {error}", True
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)


async def read_state(context: Any, params: Any) -> types.ReadResourceResult:
    state = types.TextResourceContents(uri=params.uri, text=as_json(shop_of(context).state()))
    return types.ReadResourceResult(contents=[state])


server = Server(
    "order-desk", on_list_tools=list_tools, on_call_tool=call_tool, on_read_resource=read_state
)


async def serve_stdio() -> None:
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


if __name__ == "__main__":
    if len(sys.argv) > 1:
        uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(sys.argv[1]))
    else:
        anyio.run(serve_stdio)
