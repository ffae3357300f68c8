"""Keeps a long-lived process, a service or a notebook, from answering with an agent's old code.

Python imports a module once. So before each run, the files behind the modules that have been
imported since the first agent was are compared with how they were.
"""

import importlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from calibrant.shared.suite_modules import is_installed_file

Stamp = tuple[int, ...] | None


class _Watch:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.importer: int | None = None
        """The thread that is importing an agent."""
        self.stamps: dict[str, Stamp] = {}
        """Of each module's file, and of each file that an import read, such as a prompt."""
        self._hosts = set(sys.modules)
        self._looked_at = time.time_ns()
        sys.addaudithook(self._hear)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self.importer and event == "open" and self.importer == threading.get_ident():
            file, _, flags = arguments
            if not isinstance(file, int) and flags & os.O_ACCMODE == os.O_RDONLY:
                file = os.path.abspath(os.fsdecode(file))  # noqa: PTH100
                if not (file.endswith(".pyc") or file.startswith(("/proc/", "/sys/", "/dev/"))):
                    self.stamps.setdefault(file, _stamp(file))

    def modules(self) -> dict[str, str]:
        """The file of each module that may be an agent's."""
        return {
            name: file
            for name, module in sys.modules.copy().items()
            if name not in self._hosts and name.partition(".")[0] != "calibrant"
            if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
        }

    def look(self) -> None:
        """One that a call imported was read since the last look, perhaps before it was edited."""
        now = time.time_ns()
        for file in set(self.modules().values()) - self.stamps.keys():
            stamp = _stamp(file)
            self.stamps[file] = (0, 0) if stamp and stamp[0] > self._looked_at else stamp
        self._looked_at = now


_watches: list[_Watch] = []


@contextmanager
def importing_agent() -> Iterator[None]:
    if not _watches:
        _watches.append(_Watch())
    watch = _watches[0]
    with watch.lock:
        watch.look()
        watch.importer = threading.get_ident()
        try:
            yield
        finally:
            watch.importer = None
            watch.look()


def forget_edited_code() -> str | None:
    """If a user's file has changed, all users' modules will be imported afresh.

    Gives the problem instead if an installed package has changed, which that would not cure.
    """
    if not _watches:
        return None
    watch = _watches[0]
    with watch.lock:
        watch.look()
        modules = watch.modules()
        fixed = {f for f in modules.values() if is_installed_file(f) or not f.endswith(".py")}
        changed = {file for file, stamp in watch.stamps.items() if _stamp(file) != stamp}
        if lasting := sorted(file for file in changed & fixed if _stamp(file)):
            return f"{lasting[0]} has changed since this process imported it. Restart the process."
        if changed:
            for name, file in modules.items():
                if file not in fixed:
                    _forget(name, edited=file in changed)
            watch.stamps = {file: watch.stamps[file] for file in fixed - changed}
            importlib.invalidate_caches()
    return None


def _forget(name: str, *, edited: bool) -> None:
    module = sys.modules.pop(name, None)
    parent, _, child = name.rpartition(".")
    with suppress(KeyError):  # Or `from . import helper` would still find the old one.
        del getattr(sys.modules[parent], "__dict__", {})[child]
    # Bytecode is taken for current if its source has the same size and the same second.
    if edited and (bytecode := getattr(module, "__cached__", None)):
        with suppress(OSError):
            Path(bytecode).unlink()


def _stamp(file: str) -> Stamp:
    try:
        status = os.stat(file)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    if is_installed_file(file):  # uv links one file into many environments, and each moves ctime.
        return status.st_mtime_ns, status.st_size, status.st_ino
    return status.st_ctime_ns, status.st_size
