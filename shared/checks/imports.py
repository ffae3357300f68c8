"""Finds the user's own files that some code imports, by reading it and never running it."""

import ast
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

# Code that uses one of these says in its strings what it imports, or from where.
_FOLDER_ADDERS = ("sys.path", "from sys import path", "addsitedir")
_LOADERS = ("import_module", "__import__", "spec_from_file_location", "SourceFileLoader", "runpy")
_LONGEST_NAME = 200
_MOST_JOINED = 3
"""As in `os.path.join(HERE, "..", "src", "lib")`."""


class _Source(NamedTuple):
    code: str
    """Without its comments and layout."""
    modules: tuple[str, ...]
    paths: tuple[str, ...]
    """Its strings that may be, or be part of, the path of a folder of modules or of a module."""


def with_imports(files: Iterable[Path], folder: Path) -> dict[Path, str]:
    """The code of the files, and of all that they import from beside them or from `folder`.

    A folder that one of them puts on `sys.path` serves the imports of all.
    """
    found: dict[Path, _Source] = {}
    added: set[Path] = set()
    waiting = {file.resolve() for file in files}
    while waiting:
        for file in waiting:
            found[file] = source = _read(file)
            added |= _folders_named(source.paths, {folder, file.parent})
        waiting = {
            imported.resolve()
            for file, source in found.items()
            for imported in _files_of(source, {folder, file.parent, *added})
        } - found.keys()
    return {file: source.code for file, source in found.items()}


def _read(file: Path) -> _Source:
    with suppress(SyntaxError, ValueError, OSError):  # The check's own error will say so.
        return _parsed(file.read_bytes())
    return _Source("", (), ())


@lru_cache(maxsize=256)
def _parsed(source: bytes) -> _Source:
    tree, modules, strings = ast.parse(source), [], set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = node.module or ""
            modules += [package, *(f"{package}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            strings.add(node.value)
    code = ast.unparse(tree)
    loads = any(word in code for word in _LOADERS)
    names = [each for each in strings if 0 < len(each) <= _LONGEST_NAME and each.isprintable()]
    if loads:
        modules += [name for name in names if name.replace(".", "_").isidentifier()]
    has_paths = loads or any(word in code for word in _FOLDER_ADDERS)
    return _Source(code, tuple(modules), tuple(names) if has_paths else ())


def _folders_named(parts: tuple[str, ...], starts: set[Path]) -> set[Path]:
    """Nothing is looked for from the root, where installed packages are."""
    found = {start.resolve() for start in starts}
    for _ in range(_MOST_JOINED):
        joined = (_under(start, part) for start in found for part in parts)
        found = found | {each.resolve() for each in filter(os.path.isdir, joined)}
    return found if parts else set()


def _files_of(source: _Source, folders: Iterable[Path]) -> Iterator[Path]:
    names = {path for path in source.paths if path.endswith(".py")}
    for module in source.modules:
        for path in accumulate(filter(None, module.split(".")), "{}/{}".format):
            names |= {f"{path}.py", f"{path}/__init__.py"}
    return filter(os.path.isfile, (_under(folder, name) for folder in folders for name in names))


def _under(folder: Path, path: str) -> Path:
    return folder / path.removeprefix(f"{folder}/").lstrip("/")
