"""Tells one function from another by its code and by every value that it can reach.

Two closures of one factory share their name and their code, and differ only in what they hold.
Installed libraries count by their names and their plain settings. Files are not seen.
"""

import asyncio
import copyreg
import hashlib
import io
import logging
import os
import sys
import threading
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

from calibrant.shared.suite_modules import is_installed_file

_MOST_VALUES = 100_000
_MOST_BYTES = 32 * 2**20
_PLAIN = (type(None), bool, int, float, complex, str, range, type(...))
_STATELESS = (
    *(type(threading.Lock()), type(threading.RLock()), logging.Logger, asyncio.AbstractEventLoop),
    *(types.GetSetDescriptorType, types.MemberDescriptorType, type(os.environ)),
)
"""These have no say in an answer. Of the environment, only what the code names does."""
_BOOKKEEPING = frozenset({"_abc_impl", "__firstlineno__", "__slotnames__"})
_REFLECTION = frozenset({"globals", "eval", "exec"})


class Fingerprint(NamedTuple):
    digest: str
    unseen: str | None = None
    """What could not be looked into. Two functions may then differ and have one digest."""


_used: deque[tuple[Callable[..., Any], str, Fingerprint]] = deque(maxlen=256)


def fingerprint(function: Callable[..., Any]) -> Fingerprint:
    now = _Walk(function).fingerprint()
    for used, left_as, before in list(_used)[::-1]:
        if left_as == now.digest and _is_same(used, function):
            return before
    return now


def remember(function: Callable[..., Any], before: Fingerprint) -> None:
    """For as long as this very function stays as it is now, its fingerprint is `before`."""
    if (now := _Walk(function).fingerprint()).digest != before.digest:
        _used.append((function, now.digest, before._replace(unseen=before.unseen or now.unseen)))


def _is_same(one: object, other: object) -> bool:
    # Each mention of `agent.answer` makes a new object.
    return one is other or (isinstance(one, types.MethodType) and one == other)


class _Walk:
    def __init__(self, root: object) -> None:
        self._hash = hashlib.sha256()
        self._waiting = [root]
        self._seen: dict[int, tuple[int, object]] = {}
        self._bytes = 0
        self._unseen: str | None = None
        self._home = getattr(root.func if isinstance(root, partial) else root, "__module__", None)

    def fingerprint(self) -> Fingerprint:
        values = 0
        while self._waiting:
            if (values := values + 1) > _MOST_VALUES or self._bytes > _MOST_BYTES:
                self._unseen = self._unseen or "more data than can be compared"
                break
            value = self._waiting.pop()
            try:
                parts = list(self._open(value))
            except Exception:  # Whatever an object raises when it is asked for its state.
                self._unseen = self._unseen or f"a {_name(type(value))}"
                parts = [_name(type(value))]
            self._note(f"{len(parts)} parts")
            self._waiting += reversed(parts)
        return Fingerprint(self._hash.hexdigest(), self._unseen)

    def _note(self, text: str | bytes) -> None:
        content = text if isinstance(text, bytes) else text.encode(errors="backslashreplace")
        self._bytes += len(content)
        self._hash.update(b"%d:%b" % (len(content), content))

    def _open(self, value: Any) -> Iterable[object]:
        """Note what the value is by itself, and give the values that it holds."""
        kind = type(value)
        self._note(_name(kind))
        if kind in _PLAIN or kind is bytes:
            self._note(value if kind is bytes else repr(value))
            return ()
        if kind is tuple:
            return list(value)
        if id(value) in self._seen:
            self._note(f"as number {self._seen[id(value)][0]}")
            return ()
        self._seen[id(value)] = len(self._seen), value  # Kept, so that its id is not used again.
        return self._parts(value)

    def _parts(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if kind is list:
            return list(value)
        if kind in (dict, types.MappingProxyType):
            return value.items()  # type: ignore[no-any-return]
        if kind in (set, frozenset):
            return sorted(value, key=repr)
        if isinstance(value, _STATELESS) or _is_output(value):
            return ()
        if kind is types.FunctionType:
            return self._of_function(value)
        if kind is types.CodeType:
            return _of_code(value)
        if kind is types.MethodType:
            return value.__func__, value.__self__
        if kind in (staticmethod, classmethod):
            return [value.__func__]
        if kind is property:
            return value.fget, value.fset
        if isinstance(value, types.ModuleType):
            return self._of_module(value)
        if isinstance(value, type):
            return self._of_class(value)
        return self._of_instance(value)

    def _of_function(self, function: types.FunctionType) -> Iterator[object]:
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
        # An agent may describe a function to its model as a tool.
        yield from (function.__name__, function.__doc__, repr(function.__annotations__))
        yield vars(function)
        held = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The variable is not set yet.
                held.append(cell.cell_contents)
        yield tuple(held)
        if not self._is_users(function.__globals__.get("__name__")):
            return
        codes, variables = list(_with_nested(function.__code__)), function.__globals__
        names = sorted({name for code in codes for name in code.co_names})
        if _REFLECTION.intersection(names):
            used = _members(variables)
        else:
            used = [(name, variables[name]) for name in names if name in variables]
        yield from used
        yield from self._in_libraries([*held, *(value for _, value in used)], names)
        texts = (text for code in codes for text in code.co_consts if type(text) is str)
        yield from (os.environ.get(text) for text in texts if text.isidentifier())

    def _in_libraries(self, values: list[object], names: list[str]) -> Iterator[object]:
        """What the code takes from a library, which a test may have replaced with a mock."""
        opened = set()
        while values:
            module = values.pop()
            if isinstance(module, types.ModuleType) and module.__name__ not in opened:
                opened.add(module.__name__)
                used = [(name, vars(module)[name]) for name in names if name in vars(module)]
                yield from used
                values += [value for _, value in used]

    def _of_module(self, module: types.ModuleType) -> Iterator[object]:
        """All of a user's module. Of an installed one, settings such as `openai.base_url`."""
        yield (name := module.__name__)
        if self._is_users(name):
            yield from _members(vars(module))
        elif name.partition(".")[0] not in sys.stdlib_module_names:
            yield from (m for m in _members(vars(module)) if type(m[1]) in _PLAIN)

    def _of_class(self, kind: type) -> Iterator[object]:
        yield _name(kind)
        if self._is_users(kind.__module__):
            yield kind.__bases__
            yield from (member for member in vars(kind).items() if member[0] not in _BOOKKEEPING)

    def _of_instance(self, value: Any) -> Iterator[object]:
        """Its state is what `copy` and `pickle` would take."""
        yield type(value)
        yield getattr(value, "__dict__", None)  # `__getstate__` may leave some of it out.
        if hasattr(type(value), "nbytes") and value.nbytes > _MOST_BYTES:
            raise OverflowError
        registered = copyreg.dispatch_table.get(type(value))
        if isinstance(reduced := registered(value) if registered else value.__reduce_ex__(4), str):
            yield reduced
        else:
            yield from (tuple(part) if isinstance(part, Iterator) else part for part in reduced)

    def _is_users(self, module: str | None) -> bool:
        return module == self._home or not _is_library(module)


def _of_code(code: types.CodeType) -> Iterable[object]:
    """Not its file and lines, so that moving a function does not change it."""
    counts = code.co_argcount, code.co_kwonlyargcount, code.co_flags
    return code.co_code, code.co_consts, code.co_names, code.co_varnames, counts


def _with_nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_nested(constant)


def _members(variables: Mapping[str, object]) -> list[tuple[str, object]]:
    return [(name, value) for name, value in variables.items() if not name.startswith("__")]


def _is_output(value: object) -> bool:
    return isinstance(value, io.IOBase) and (value.closed or not value.readable())


@cache
def _is_library(module: str | None) -> bool:
    if (module or "").partition(".")[0] == "calibrant":
        return True
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    if not isinstance(file, str):  # Built in, or else a notebook's cells.
        return module in sys.stdlib_module_names
    return is_installed_file(file)


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"
