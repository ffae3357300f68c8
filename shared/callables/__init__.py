"""Functions that a Python program hands over as targets, checks, environments and users.

A stored suite holds only a reference to each, such as `<callable is_brief>`. The function itself
stays in the process that was given it, which is why only that process can do the run.
"""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from calibrant.shared.callables.fingerprints import Fingerprint, fingerprint, remember
from calibrant.shared.functions import callable_reference

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")
Function = Callable[..., Any]


class Loop(Protocol):
    """An event loop in another thread."""

    def run(self, coroutine: Coroutine[Any, Any, T]) -> "asyncio.Future[T]": ...


class Callables:
    """The functions of one run. `loop` is where the async ones are awaited."""

    def __init__(self, loop: Loop | None = None) -> None:
        self.loop = loop
        self._functions: dict[str, Function] = {}
        self._checks: list[str] = []
        self._fingerprints: dict[str, Fingerprint] = {}

    def __len__(self) -> int:
        return len(self._functions)

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __contains__(self, reference: object) -> bool:
        return reference in self._functions

    def __getitem__(self, reference: str) -> Function:
        return self._functions[reference]

    def add_target(self, name: str, function: Function) -> str:
        """Its reference depends on the target's name alone, so a mended agent can resume a run."""
        return self.add(f"target {name}", function)

    def add(self, name: str, function: Function) -> str:
        reference = callable_reference(name)
        self._functions[reference] = function
        return reference

    def add_check(self, name: str, function: Function) -> str:
        reference, namesakes = callable_reference(name), 1
        while self._functions.setdefault(reference, function) is not function:
            namesakes += 1
            reference = callable_reference(f"{name} {namesakes}")
        self._checks.append(reference)
        return reference

    @property
    def has_checks(self) -> bool:
        return bool(self._checks)

    def check_fingerprints(self) -> dict[str, str]:
        return {reference: self.fingerprint(reference).digest for reference in self._checks}

    def fingerprint(self, reference: str) -> Fingerprint:
        """Of the function as it was when first asked for. Ask before the first call."""
        if reference not in self._fingerprints:
            self._fingerprints[reference] = fingerprint(self._functions[reference])
        return self._fingerprints[reference]

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """What a function does to its own state in a run, such as counting, makes it no other."""
        try:
            yield
        finally:
            for reference, before in self._fingerprints.items():
                remember(self._functions[reference], before)


NO_CALLABLES = Callables()
