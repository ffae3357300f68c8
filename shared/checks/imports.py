"""Finds the user's own files that some code imports, by reading it and never running it."""

import ast
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

# Code that uses one of these says in its strings what it imports, or from where.
_FOLDER_ADDERS = ("sys.path", "from sys import path", "addsitedir")
_LOADERS = ("import_module", "__import__", "spec_from_file_location", "SourceFileLoader", "runpy")
_GOES_UP = re.compile(r"\.parent\.parent|\.parents\[|dirname\((?:os\.path\.)?dirname")
_LONGEST_NAME = 200
_MOST_JOINED = 3
"""As in `os.path.join(HERE, "..", "src", "lib")`."""


class _Source(NamedTuple):
    code: str
    """Without its comments and layout."""
    modules: tuple[str, ...]
    paths: tuple[str, ...]
    """Its strings that may be, or be part of, the path of a folder of modules or of a module."""
    settings: tuple[str, ...]
    """The strings in its top-level assignments, of which another file may make such a path."""


def with_imports(files: Iterable[Path], folder: Path) -> dict[Path, str]:
    """The code of the files, and of all that they import from beside them or from `folder`.

    A folder that one of them puts on `sys.path` serves the imports of all.
    """
    found: dict[Path, _Source] = {}
    waiting = {file.resolve() for file in files}
    while waiting:
        found |= {file: _read(file) for file in waiting}
        added = set(_added_folders(found, folder))
        waiting = {
            imported.resolve()
            for file, source in found.items()
            for imported in _files_of(source, {folder, file.parent, *added})
        } - found.keys()
    return {file: source.code for file, source in found.items()}


def _read(file: Path) -> _Source:
    with suppress(SyntaxError, ValueError, OSError):  # The check's own error will say so.
        return _parsed(file.read_bytes())
    return _Source("", (), (), ())


@lru_cache(maxsize=256)
def _parsed(source: bytes) -> _Source:
    tree, modules = ast.parse(source), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = node.module or ""
            modules += [package, *(f"{package}.{alias.name}" for alias in node.names)]
    code, strings = ast.unparse(tree), _strings_in([tree])
    settings = _strings_in(n for n in tree.body if isinstance(n, ast.Assign | ast.AnnAssign))
    loads = any(word in code for word in _LOADERS)
    named = strings if loads else settings if "__all__" in code else ()
    modules += [name for name in named if name.replace(".", "_").isidentifier()]
    has_paths = loads or any(word in code for word in _FOLDER_ADDERS)
    return _Source(code, tuple(modules), (".", *strings) if has_paths else (), settings)


def _strings_in(trees: Iterable[ast.AST]) -> tuple[str, ...]:
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    strings = {node.value for node in nodes if isinstance(node.value, str)}
    return tuple(each for each in strings if 0 < len(each) <= _LONGEST_NAME and each.isprintable())


def _added_folders(sources: Mapping[Path, _Source], folder: Path) -> Iterator[Path]:
    """Nothing is looked for from the root, where installed packages are."""
    if not any(source.paths for source in sources.values()):
        return
    for file, source in sources.items():
        found = {folder.resolve(), *file.parents[: 2 if _GOES_UP.search(source.code) else 1]}
        for _ in range(_MOST_JOINED):
            joined = (_under(at, part) for at in found for part in source.paths or source.settings)
            found |= {each.resolve() for each in filter(os.path.isdir, joined)}
        yield from found


def _files_of(source: _Source, folders: Iterable[Path]) -> Iterator[Path]:
    names = {path for path in source.paths if path.endswith(".py")}
    for module in source.modules:
        for path in accumulate(filter(None, module.split(".")), "{}/{}".format):
            names |= {f"{path}.py", f"{path}/__init__.py"}
    return filter(os.path.isfile, (_under(folder, name) for folder in folders for name in names))


def _under(folder: Path, path: str) -> Path:
    return folder / path.removeprefix(f"{folder}/").lstrip("/")
