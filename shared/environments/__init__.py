"""The worlds that agents' tools act on. The MCP SDK is imported on use."""

from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from calibrant.shared.callables import NO_CALLABLES, Callables
from calibrant.shared.cases import Case
from calibrant.shared.environments.base import Environment, EnvironmentFailed
from calibrant.shared.environments.python import open_python
from calibrant.shared.providers import target_problems
from calibrant.shared.providers.credentials import secrets_of
from calibrant.shared.suite.environment import AnyEnvironment, PythonEnvironment


def open_environment(
    spec: AnyEnvironment, case: Case, folder: Path, callables: Callables = NO_CALLABLES
) -> AbstractAsyncContextManager[Environment]:
    """A fresh one for the case, closed however the block ends. Raises `EnvironmentFailed`."""
    if isinstance(spec, PythonEnvironment):
        return open_python(spec, case, folder, callables)
    raise EnvironmentFailed("this kind of environment cannot be opened")


def environment_problems(
    spec: AnyEnvironment, folder: Path, callables: Callables = NO_CALLABLES
) -> Iterator[str]:
    """What would stop it from starting, as far as that can be known without starting it."""
    yield from target_problems(spec.as_target(), folder, callables)


def environment_secrets(spec: AnyEnvironment) -> set[str]:
    """The values that must not be seen in its results, its state or its errors.

    Ask once it is open: importing a Python environment may load a .env file.
    """
    return secrets_of(spec.as_target())
