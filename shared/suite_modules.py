"""Imports from a suite's folder. One process may hold many suites, each with its own helper.py."""

import builtins
import importlib
import importlib.util
import os
import re
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from calibrant.shared.hashing import digest

_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")


def import_from(folder: Path, source: str) -> ModuleType:
    """`source` is a file or a module. One in `folder` comes before an installed one."""
    if source.endswith(".py"):
        file = (folder / source).resolve(strict=True)
        folder, source = file.parent, file.stem
    package, top = _package_for(folder), source.partition(".")[0]
    found = PathFinder.find_spec(top, [str(folder)])
    # A folder of data that happens to share an installed package's name must not hide it.
    if found is None or (found.origin is None and _origin(top)):
        return importlib.import_module(source)
    return importlib.import_module(f"{package}.{source}")


def is_installed_file(file: str) -> bool:
    """Whether it belongs to Python or to an installed package, and so is nobody's work in hand."""
    return bool(_INSTALLED.search(file)) or file.startswith(sysconfig.get_path("stdlib") + os.sep)


def _package_for(folder: Path) -> str:
    """Each folder is a package of its own, and is on the path for `import neighbour`."""
    name = f"_suite_{digest(str(folder))[:12]}"
    if name not in sys.modules:
        if any(_has_namesake(file.stem, folder) for file in folder.iterdir()):
            sys.meta_path.insert(0, _OwnNeighbours(name, folder))
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return name


def _origin(name: str) -> str | None:
    """The file that `import name` gives."""
    if module := sys.modules.get(name):
        return getattr(module, "__file__", None) or getattr(module.__spec__, "origin", None)
    spec = importlib.util.find_spec(name)
    return spec.origin if spec else None


def _is_pythons_or_installed(name: str) -> bool:
    return name in sys.stdlib_module_names or is_installed_file(_origin(name) or "")


def _has_namesake(name: str, folder: Path) -> bool:
    """Whether `import name` would give another folder's module in place of this folder's."""
    if not name.isidentifier() or name.startswith("__") or _is_pythons_or_installed(name):
        return False
    own, found = (PathFinder.find_spec(name, path) for path in ([str(folder)], None))
    if own is None or own.origin is None:  # Folders with no __init__.py are merged.
        others = found.submodule_search_locations if own and found else None
        return any(Path(other).resolve() != folder / name for other in others or ())
    return (origin := _origin(name)) is not None and Path(origin).resolve() != Path(own.origin)


class _OwnNeighbours:
    """In the package's modules, `import neighbour` means `from . import neighbour`."""

    def __init__(self, package: str, folder: Path) -> None:
        self._package, self._folder = package, str(folder)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{self._package}.") else None
        if spec and isinstance(loader := spec.loader, SourceFileLoader):
            loader.exec_module = partial(self._execute, loader)  # type: ignore[method-assign]
        return spec

    def _execute(self, loader: SourceFileLoader, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        SourceFileLoader.exec_module(loader, module)

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        if level == 0 and self._is_neighbour(name.partition(".")[0]):
            globals, level = {"__package__": self._package}, 1
        return builtins.__import__(name, globals, locals, fromlist, level)

    def _is_neighbour(self, name: str) -> bool:
        own = PathFinder.find_spec(name, [self._folder])
        if own is None or _is_pythons_or_installed(name):
            return False
        return own.origin is not None or _origin(name) is None
