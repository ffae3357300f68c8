"""Finds the function behind a kind that a package offers by entry point.

A suite refers to one as `GROUP:KIND`, which stays the same when the package moves its code.
"""

import contextlib
import functools
import importlib.util
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.hashing import digest, digest_bytes

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

CHECKS = "calibrant.checks"
TARGETS = "calibrant.targets"

_importing = threading.RLock()
_imported: dict[str, str] = {}
"""The `release` that this process imported, by top-level module. Python never imports it again."""


@dataclass(frozen=True)
class Plugin:
    entry: "EntryPoint"
    package: str
    """Its name and version."""

    def __str__(self) -> str:
        return f"the plug-in `{self.entry.name}` of {self.package}"

    def load(self) -> Callable[..., Any]:
        """Import the function. Raises `BadInput` if that fails."""
        try:
            # A package that greets on import would spoil the output of `--json`.
            with _importing, contextlib.redirect_stdout(sys.stderr):
                function: object = self.entry.load()
                if self._top not in _imported:
                    _imported[self._top] = self.release()
        except (Exception, SystemExit) as error:
            raise self.broken(f"{type(error).__name__}: {error}") from error
        if isinstance(function, type) or not callable(function):
            raise self.broken(f"`{self.entry.value}` is not a function")
        return function

    def broken(self, why: str) -> BadInput:
        remedy = "Mend the package, or install another version."
        return BadInput(Problem(f"{self} is broken: {why}", remedy=remedy))

    def release(self) -> str:
        """What is installed now. Installs from git or a folder change under one version number."""
        code = [digest_bytes(file.read_bytes()) for file in self._sources()]
        return f"{self.package} ({digest(code)[:12]})"

    def imported_release(self) -> str:
        self.load()
        return _imported[self._top]

    @property
    def _top(self) -> str:
        return self.entry.module.partition(".")[0]

    def _sources(self) -> Iterator[Path]:
        spec = importlib.util.find_spec(self._top)
        roots = (spec.submodule_search_locations or filter(None, [spec.origin])) if spec else ()
        for root in map(Path, roots):
            yield from filter(Path.is_file, [root, *sorted(root.rglob("*.py"))])


def plugin_kind(reference: str) -> str | None:
    """The kind as a suite writes it, if the reference is to a plug-in."""
    group, _, kind = reference.partition(":")
    return kind if group in (CHECKS, TARGETS) and kind else None


def offered(group: str) -> dict[str, list[Plugin]]:
    """Every package's claim to each kind. Imports none of them."""
    return _offered(group, tuple((folder, _changed_at(folder)) for folder in sys.path))


def find_plugin(reference: str) -> Plugin:
    """Raises `BadInput` unless exactly one package offers it."""
    group, _, kind = reference.partition(":")
    match offered(group).get(kind, []):
        case [plugin]:
            return plugin
        case []:
            message = f"no installed package offers the kind `{kind}`"
            raise BadInput(Problem(message, remedy="Install it wherever the suite is run."))
        case rivals:
            packages = " and ".join(sorted(plugin.package for plugin in rivals))
            message = f"the kind `{kind}` is offered by {packages}"
            raise BadInput(Problem(message, remedy="Uninstall all but one."))


def plugin_problem(reference: str) -> str | None:
    """Why `find_plugin` would fail, if it would."""
    try:
        find_plugin(reference)
    except BadInput as error:
        return str(error)
    return None


def installed(reference: str) -> Plugin | None:
    """None for any other function, and for a plug-in whose call will say why it is not found."""
    if not plugin_kind(reference) or plugin_problem(reference):
        return None
    return find_plugin(reference)


def release_problem(reference: str, pinned: str | None) -> str | None:
    """Why this process cannot answer for the release that a run pinned, if it cannot."""
    try:
        plugin = find_plugin(reference)
        here = plugin.imported_release()
    except BadInput as error:
        return str(error)
    if pinned == here:
        return None
    if pinned is None:
        return f"write a plug-in as `kind: {plugin.entry.name}`, with no `function`"
    remedy = "Install that here and restart, or start a new run."
    if plugin.release() == pinned:
        remedy = "Restart this process."
    return f"the run's `{plugin.entry.name}` is of {pinned}, but {here} is loaded. {remedy}"


@functools.lru_cache(maxsize=4)
def _offered(group: str, folders: object) -> dict[str, list[Plugin]]:
    """A search takes milliseconds, so it stands until something is installed in `folders`."""
    from importlib.metadata import entry_points

    importlib.invalidate_caches()
    found: dict[str, list[Plugin]] = {}
    for entry in entry_points(group=group):
        assert entry.dist
        plugin = Plugin(entry, f"{entry.dist.name} {entry.dist.version}")
        found.setdefault(entry.name, []).append(plugin)
    return found


def _changed_at(folder: str) -> int | None:
    try:
        return Path(folder).stat().st_mtime_ns
    except OSError:
        return None
