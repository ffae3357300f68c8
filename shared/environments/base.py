"""The interface that every kind of environment is used through."""

from typing import Any, NamedTuple, Protocol

from calibrant.shared.cases import Tool
from calibrant.shared.conversation import Part
from calibrant.shared.errors import CalibrantError


class EnvironmentFailed(CalibrantError):
    """It did not start, hung or died. That is the harness's error, and not the agent's."""


class ToolResult(NamedTuple):
    content: str | tuple[Part, ...]
    is_error: bool = False


class Environment(Protocol):
    """One row's world. Any method may raise `EnvironmentFailed`."""

    tools: tuple[Tool, ...]

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        """Run one of `tools`. What the tool itself refuses or raises is an error result."""

    async def state(self) -> Any:
        """A copy as plain JSON data, or `msgspec.UNSET` if the environment does not tell."""
