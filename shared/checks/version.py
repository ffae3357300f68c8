"""What a result depends on, beside the answer, the case and the check's own settings."""

import ast
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from calibrant.shared.functions import source_file
from calibrant.shared.hashing import digest
from calibrant.shared.plugins.installed import installed

GRADER_VERSION = 6
"""Raise it when a built-in check would grade some answer otherwise. Baselines are then regraded."""


def code_hash(functions: Collection[str], folder: Path) -> str | None:
    """Of the files that hold users' checks, those beside them that they import, and plug-ins.

    The files' comments and layout are no part of it. None if there is no such file or plug-in.
    """
    files = [file for function in functions if (file := source_file(function, folder))]
    code = with_imports(files, folder)
    releases = {plugin.release() for plugin in map(installed, functions) if plugin}
    return digest(sorted([*code.values(), *releases])) if code or releases else None


def with_imports(files: Iterable[Path], folder: Path) -> dict[Path, str]:
    """The code of the files, and of those beside them or in `folder` that they import."""
    waiting = list(files)
    code: dict[Path, str] = {}
    while waiting:
        if (file := waiting.pop().resolve()) not in code:
            code[file] = ""
            with suppress(SyntaxError, ValueError, OSError):  # The check's own error will say so.
                code[file], modules = _parsed(file.read_bytes())
                waiting += _files_of(modules, (folder, file.parent))
    return code


@lru_cache(maxsize=256)
def _parsed(source: bytes) -> tuple[str, tuple[str, ...]]:
    """The code without its comments and layout, and the modules that it imports."""
    tree, modules = ast.parse(source), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = node.module or ""
            modules += [package, *(f"{package}.{alias.name}" for alias in node.names)]
    return ast.unparse(tree), tuple(modules)


def _files_of(modules: Iterable[str], folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        for module in filter(None, modules):
            path = folder.joinpath(*module.split("."))
            yield from filter(Path.is_file, (path.with_suffix(".py"), path / "__init__.py"))
