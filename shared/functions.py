"""Loads a user's function, named `module:function` or `file.py:function`, from a suite's folder."""

import ast
import importlib.util
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from calibrant.shared.errors import BadInput
from calibrant.shared.plugins.installed import installed, plugin_kind, plugin_problem
from calibrant.shared.suite_modules import import_from

_CALLABLE = "<callable "


def callable_reference(name: str) -> str:
    """What stands in a stored suite for a function that a Python program handed over."""
    return f"{_CALLABLE}{name}>"


def callable_name(reference: str) -> str | None:
    return reference[len(_CALLABLE) : -1] if is_callable_reference(reference) else None


def is_callable_reference(reference: str) -> bool:
    return reference.startswith(_CALLABLE)


def split_reference(reference: str) -> tuple[str, str]:
    """The module or file, and the function's name. Raises ValueError for any other form."""
    if plugin_kind(reference) or is_callable_reference(reference):
        return "", reference
    source, _, name = reference.rpartition(":")
    is_module = all(part.isidentifier() for part in source.split("."))
    if not name.isidentifier() or not (is_module or source.endswith(".py")):
        raise ValueError(f"`{reference}` names no function: write `file.py:name` or `module:name`")
    return source, name


def load_function(reference: str, folder: Path) -> Callable[..., Any]:
    """Import the function, which runs its module. Raises BadInput if that fails.

    A module in `folder` comes before an installed one, and can import its neighbours.
    """
    try:
        source, name = split_reference(reference)
        function: object = getattr(import_from(folder.resolve(), source), name, None)
    except (Exception, SystemExit) as error:
        raise BadInput(f"cannot load `{reference}`: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise BadInput(f"cannot load `{reference}`: {source} has no function `{name}`")
    return function


def module_name(reference: str, folder: Path) -> str:
    """Of a function that is loaded. It is the same for `agent.py:f` and `agent:g`."""
    if plugin := installed(reference):
        return plugin.entry.module
    return import_from(folder.resolve(), split_reference(reference)[0]).__name__


def function_problem(reference: str, folder: Path) -> str | None:
    """Why the function will not load, as far as can be told without running any of its code."""
    if plugin_kind(reference):
        return plugin_problem(reference)
    if is_callable_reference(reference):
        return f"`{reference}` is no file's function. Hand it to `calibrant.evaluate` in Python."
    source, name = split_reference(reference)
    file = source_file(reference, folder)
    if file is None:
        top = source.partition(".")[0]
        if source.endswith(".py") or not ((folder / top).is_dir() or importlib.util.find_spec(top)):
            return f"cannot find `{source}`. Give a path from the suite's folder, or install it."
        return None
    try:
        code = ast.unparse(ast.parse(file.read_bytes()))
    except (SyntaxError, ValueError, OSError) as error:
        return f"cannot read {source}: {error}. Correct the file."
    if not re.search(rf"\b{name}\b|import \*", code):
        return f"{source} has no function `{name}`. Correct the name."
    return None


def source_file(reference: str, folder: Path) -> Path | None:
    """The file in `folder` that holds the function, if one does. Runs nothing."""
    source, _ = split_reference(reference)
    if not source:
        return None
    file = folder / (source if source.endswith(".py") else source.replace(".", "/") + ".py")
    return file if file.is_file() else None
