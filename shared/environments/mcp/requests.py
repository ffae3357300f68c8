"""What is asked of a server."""

from typing import Any

from mcp import ClientSession, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from calibrant.shared.cases import Tool
from calibrant.shared.environments.base import EnvironmentFailed, read_tools
from calibrant.shared.environments.mcp.connection import Connection
from calibrant.shared.environments.mcp.content import state_of_resource, state_of_tool
from calibrant.shared.suite.environment import McpEnvironment

_BROKEN = (types.PARSE_ERROR, types.INVALID_REQUEST, types.METHOD_NOT_FOUND, types.REQUEST_TIMEOUT)


async def list_tools(session: ClientSession) -> tuple[Tool, ...]:
    pages = [await session.list_tools()]
    cursors = set()
    while cursor := pages[-1].next_cursor:
        if cursor in cursors:
            raise EnvironmentFailed("the pages go round in a circle")
        cursors.add(cursor)
        pages.append(await session.list_tools(params=types.PaginatedRequestParams(cursor=cursor)))
    return read_tools(
        [
            {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
            for page in pages
            for tool in page.tools
        ]
    )


async def read_state(spec: McpEnvironment, session: ClientSession) -> Any:
    if spec.state_resource:
        return state_of_resource(await session.read_resource(spec.state_resource))
    return state_of_tool(await session.call_tool(spec.state_tool or "", {}))


def is_the_tools_own(error: MCPError, connection: Connection) -> bool:
    """Whether a working server refused the call. The SDK raises this for a lost one too."""
    lost = isinstance(error, ConnectionClosedError) or error.message.startswith("SSE stream")
    return error.code == types.INVALID_PARAMS or not (
        lost or error.code in _BROKEN or connection.transport.refused
    )
