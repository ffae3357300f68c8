"""A plug-in's options: its function's parameters, after those that every such function has."""

import copy
import functools
import inspect
import sys
import typing
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

import msgspec

from calibrant.shared.errors import BadInput
from calibrant.shared.plugins.installed import CHECKS, TARGETS, Plugin, find_plugin

_GIVEN = {CHECKS: ("case", "answer"), TARGETS: ("request",)}


class Option(NamedTuple):
    type: Any
    required: bool


@functools.lru_cache(maxsize=256)
def options_of(plugin: Plugin) -> dict[str, Option]:
    """Raises `BadInput` if the function cannot be imported, or called as its kind of plug-in."""
    function, given = plugin.load(), _GIVEN[plugin.entry.group]
    try:
        signature = inspect.signature(function)
        taken = signature.bind_partial(*given).arguments
    except (TypeError, ValueError):
        raise plugin.broken(f"its function must take ({', '.join(given)}) first") from None
    options = {}
    for name, parameter in signature.parameters.items():
        if name in taken or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise plugin.broken(f"its option `{name}` cannot be passed by name")
        try:
            kind = _type_of(parameter, function)
        except Exception as error:
            raise plugin.broken(f"the type of its option `{name}`: {error}") from None
        options[name] = Option(kind, parameter.default is parameter.empty)
    return options


def bound(reference: str, options: Mapping[str, Any]) -> Callable[..., Any]:
    """The plug-in's function, with each option as the type that it asks for."""
    plugin = find_plugin(reference)
    function, values = plugin.load(), typed(plugin, options)
    # A copy for each call, so that one which edits an option changes no other row.
    return lambda *given: function(*given, **copy.deepcopy(values))


def typed(plugin: Plugin, options: Mapping[str, Any]) -> dict[str, Any]:
    """By way of JSON, as they are stored. Raises `BadInput` for one that would not get through."""
    known, values = options_of(plugin), {}
    for name, value in options.items():
        if name not in known:
            raise BadInput(f"{plugin} has no option `{name}`")
        try:
            values[name] = msgspec.json.decode(msgspec.json.encode(value), type=known[name].type)
        except (TypeError, msgspec.ValidationError) as error:
            raise BadInput(f"`{name}` cannot be stored and given to {plugin}: {error}") from None
    return values


def _type_of(parameter: inspect.Parameter, function: Callable[..., Any]) -> Any:
    """One at a time, since the types of `case` and `answer` may be imported only for mypy."""
    if parameter.annotation is parameter.empty:
        return Any
    module = sys.modules.get(getattr(function, "__module__", ""))
    alone = SimpleNamespace(__annotations__={"option": parameter.annotation})
    hints = typing.get_type_hints(alone, vars(module) if module else {}, include_extras=True)
    msgspec.json.Decoder(hints["option"])  # Raises for a type that no value could be read as.
    return hints["option"]
