"""Catches a server whose sessions share one world, where one row's work could pass another.

Beside a row's session, a second is opened in which nothing is done. Its state must not change.
"""

from typing import Any

from mcp import ClientSession, MCPError

from calibrant.shared.environments.base import EnvironmentFailed
from calibrant.shared.environments.mcp.connection import Connection
from calibrant.shared.environments.mcp.requests import is_the_tools_own, read_state
from calibrant.shared.suite.environment import McpEnvironment

_untouched: dict[tuple[str | None, ...], Any] = {}
"""For each server that was caught, its state before. A later row may only inherit the change."""


class Witness:
    def __init__(self, spec: McpEnvironment, connection: Connection) -> None:
        self._spec, self._connection = spec, connection
        self._key = (spec.url, spec.state_tool, spec.state_resource)
        self._first: list[Any] = []

    async def look(self) -> None:
        now = await self._connection.ask("reading an idle session's state", self._read)
        self._first = self._first or [now]
        if now != self._first[0]:
            _untouched.setdefault(self._key, self._first[0])
        if not now == self._first[0] == _untouched.get(self._key, now):
            raise EnvironmentFailed(
                "the server's sessions share one world: the state changed in a session that did "
                "nothing. Keep a world for each Calibrant-Session header, and no clock in the "
                "state, or start a server for each row with `argv`"
            )

    async def _read(self, session: ClientSession) -> Any:
        """A session that was never told its case may have no state to give."""
        try:
            return await read_state(self._spec, session)
        except MCPError as error:
            if not is_the_tools_own(error, self._connection):
                raise
        except EnvironmentFailed:
            pass
        return None
