"""Prints, as JSON, all that a program can name in `calibrant.client` or in what it returns."""

import inspect
import json
import typing

import msgspec

import calibrant.client


def describe(kind, around=()):
    """Structs are described under the fields that hold them, as their own names are not public."""
    described = {"is": {base.__name__: True for base in kind.__mro__ if _is_exported(base)}}
    if not issubclass(kind, Exception) and _is_exported(kind):
        described["()"] = _parameters(kind)
    for name, member in inspect.getmembers(kind):
        if not name.startswith("_") or name in ("__aenter__", "__aexit__"):
            described[name] = _method(member) if inspect.isfunction(member) else {}
    if issubclass(kind, msgspec.Struct) and kind not in around:
        for field in msgspec.structs.fields(kind):
            for held in _structs_in(field.type):
                described[field.name] |= describe(held, (*around, kind))
    return described


def _is_exported(kind):
    return any(kind is getattr(calibrant.client, name) for name in calibrant.client.__all__)


def _structs_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        yield annotation
    for part in typing.get_args(annotation):
        yield from _structs_in(part)


def _method(function):
    return {
        "awaited": inspect.iscoroutinefunction(function),
        "iterated": inspect.isasyncgenfunction(function),
        "()": _parameters(function),
    }


def _parameters(callable_):
    """A call still works if these are kept: a new parameter comes last, and has a default."""
    parameters = inspect.signature(callable_).parameters.values()
    return {
        "required": {p.name: True for p in parameters if p.default is p.empty},
        "positions": {p.name: at for at, p in enumerate(parameters) if p.kind < p.KEYWORD_ONLY},
        "keywords": {p.name: True for p in parameters if p.kind != p.POSITIONAL_ONLY},
    }


exported = {name: getattr(calibrant.client, name) for name in calibrant.client.__all__}
classes = {name: describe(kind) for name, kind in exported.items() if isinstance(kind, type)}
print(json.dumps(classes))
