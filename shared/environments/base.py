"""The interface that every kind of environment is used through."""

from collections import Counter
from typing import Any, NamedTuple, Protocol

import msgspec

from calibrant.shared.cases import Tool
from calibrant.shared.conversation import Part
from calibrant.shared.errors import CalibrantError
from calibrant.shared.files.surrogates import mend_surrogates
from calibrant.shared.providers.credentials import secrets_of
from calibrant.shared.providers.redaction import Redactor
from calibrant.shared.suite.environment import AnyEnvironment


class EnvironmentFailed(CalibrantError):
    """It did not start, hung or died. That is the harness's error, and not the agent's."""

    def __init__(self, message: str) -> None:
        super().__init__(mend_surrogates(message))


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


def read_tools(listed: Any) -> tuple[Tool, ...]:
    """From plain data, in the shape of a suite's `tools`."""
    try:
        tools = msgspec.convert(listed, tuple[Tool, ...])
    except msgspec.ValidationError as error:
        shape = "a list of {name, description, parameters}"
        raise EnvironmentFailed(f"`tools` must be {shape}: {error}") from None
    for name, times in Counter(tool.name for tool in tools).items():
        if times > 1 or not name:
            raise EnvironmentFailed(f"each of `tools` needs a name of its own, and {name!r} is not")
    return tools


def without_secrets(error: str, spec: AnyEnvironment) -> str:
    """For a message that is logged or cut. The runner redacts what reaches a row whole."""
    return Redactor(secrets_of(spec.as_target())).error(error)
