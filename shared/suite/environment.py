"""The `environment:` of a suite: the world that an agent's tools act on."""

from typing import Annotated, Any

import msgspec

from calibrant.shared.suite.section import Section
from calibrant.shared.suite.targets import (
    CommandTarget,
    HttpTarget,
    PythonTarget,
    Target,
    without_operational,
)


class EnvironmentSpec(Section, frozen=True, kw_only=True, tag_field="kind"):
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=3600)] = 60
    """For starting, for each tool call, and for reading the state."""
    secrets_env: tuple[str, ...] = ()
    code: str | None = None
    """Loading the suite fills it in: a hash of the environment's files in the suite's folder."""

    def __post_init__(self) -> None:
        self.as_target()

    def as_target(self) -> Target:
        """The agent that would be reached in the same way, whose rules and secrets apply."""
        raise NotImplementedError

    def identity(self) -> dict[str, Any]:
        """The settings that can change an episode."""
        return without_operational(self)


class PythonEnvironment(EnvironmentSpec, frozen=True, kw_only=True, tag="python"):
    function: str

    def as_target(self) -> Target:
        return PythonTarget(function=self.function, secrets_env=self.secrets_env)


class McpEnvironment(EnvironmentSpec, frozen=True, kw_only=True, tag="mcp"):
    argv: tuple[str, ...] = ()
    url: str | None = None
    api_key_env: str | None = None
    headers: dict[str, str] = {}
    headers_env: dict[str, str] = {}
    setup_tool: str | None = None
    """Called first, with `{"case": …}`. The agent is offered neither it nor `state_tool`."""
    state_tool: str | None = None
    state_resource: str | None = None

    def __post_init__(self) -> None:
        if bool(self.argv) == (self.url is not None):
            raise ValueError("give either the server's `argv` or its `url`")
        if self.argv and (self.api_key_env or self.headers or self.headers_env):
            raise ValueError("a key and headers need a `url`. With `argv`, use `secrets_env`")
        if self.url and self.secrets_env:
            raise ValueError("`secrets_env` needs `argv`. With a `url`, use `headers_env`")
        if self.state_tool and self.state_resource:
            raise ValueError("give `state_tool` or `state_resource`, not both")
        super().__post_init__()

    @property
    def tells_state(self) -> bool:
        return bool(self.state_tool or self.state_resource)

    def as_target(self) -> CommandTarget | HttpTarget:
        if self.url is None:
            return CommandTarget(argv=self.argv, secrets_env=self.secrets_env)
        return HttpTarget(
            url=self.url,
            api_key_env=self.api_key_env,
            headers=self.headers,
            headers_env=self.headers_env,
        )


AnyEnvironment = PythonEnvironment | McpEnvironment
