"""The `environment:` of a suite: the world that an agent's tools act on."""

from typing import Annotated

import msgspec

from calibrant.shared.functions import split_reference
from calibrant.shared.suite.section import Section


class EnvironmentSpec(Section, frozen=True, kw_only=True, tag_field="kind"):
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=3600)] = 60
    """For starting, for each tool call, and for reading the state."""
    secrets_env: tuple[str, ...] = ()


class PythonEnvironment(EnvironmentSpec, frozen=True, kw_only=True, tag="python"):
    function: str

    def __post_init__(self) -> None:
        split_reference(self.function)


class McpEnvironment(EnvironmentSpec, frozen=True, kw_only=True, tag="mcp"):
    argv: tuple[str, ...] = ()
    url: str | None = None


AnyEnvironment = PythonEnvironment | McpEnvironment
