"""What a result depends on, beside the answer, the case and the check's own settings."""

from collections.abc import Collection
from pathlib import Path

from calibrant.shared.checks.imports import with_imports
from calibrant.shared.functions import source_file
from calibrant.shared.hashing import digest
from calibrant.shared.plugins.installed import installed

GRADER_VERSION = 6
"""Raise it when a built-in check would grade some answer otherwise. Baselines are then regraded."""


def code_hash(functions: Collection[str], folder: Path) -> str | None:
    """Of the files that hold users' checks, those of the user that they import, and plug-ins.

    The files' comments and layout are no part of it. None if there is no such file or plug-in.
    """
    files = [file for function in functions if (file := source_file(function, folder))]
    code = with_imports(files, folder)
    releases = {plugin.release() for plugin in map(installed, functions) if plugin}
    return digest(sorted([*code.values(), *releases])) if code or releases else None
