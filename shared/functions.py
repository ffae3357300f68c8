"""Loads a user's function, named `module:function` or `file.py:function`, from a suite's folder."""

import ast
import importlib
import importlib.util
import os
import re
import sys
import sysconfig
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from calibrant.shared.errors import BadInput
from calibrant.shared.hashing import digest
from calibrant.shared.plugins.installed import installed, plugin_kind, plugin_problem

_CALLABLE = "<callable "
_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")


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
        function: object = getattr(_import(source, folder.resolve()), name, None)
    except (Exception, SystemExit) as error:
        raise BadInput(f"cannot load `{reference}`: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise BadInput(f"cannot load `{reference}`: {source} has no function `{name}`")
    return function


def module_name(reference: str, folder: Path) -> str:
    """Of a function that is loaded. It is the same for `agent.py:f` and `agent:g`."""
    if plugin := installed(reference):
        return plugin.entry.module
    return _import(split_reference(reference)[0], folder.resolve()).__name__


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


def is_installed_file(file: str) -> bool:
    """Whether it belongs to Python or to an installed package, and so is nobody's work in hand."""
    return bool(_INSTALLED.search(file)) or file.startswith(sysconfig.get_path("stdlib") + os.sep)


def _import(source: str, folder: Path) -> ModuleType:
    if source.endswith(".py"):
        file = (folder / source).resolve(strict=True)
        folder, source = file.parent, file.stem
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    top = source.partition(".")[0]
    found = PathFinder.find_spec(top, [str(folder)])
    # A folder of data that happens to share an installed package's name must not hide it.
    if found is None or (found.origin is None and _is_installed(top)):
        return importlib.import_module(source)
    return importlib.import_module(f"{_package_for(folder)}.{source}")


def _is_installed(name: str) -> bool:
    spec = importlib.util.find_spec(name)
    return spec is not None and spec.origin is not None


def _package_for(folder: Path) -> str:
    """Each folder is a package of its own, so that two suites can both have a checks.py."""
    name = f"_suite_{digest(str(folder))[:12]}"
    if name not in sys.modules:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = importlib.util.module_from_spec(spec)
    return name
