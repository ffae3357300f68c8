"""What the installed packages offer, and why a suite could not use it."""

from collections.abc import Iterator
from typing import get_args

import msgspec

from calibrant.shared.checks import AnyCheck
from calibrant.shared.errors import BadInput
from calibrant.shared.plugins.installed import CHECKS, TARGETS, find_plugin, offered
from calibrant.shared.plugins.options import options_of
from calibrant.shared.suite.targets import AnyTarget


class Offer(msgspec.Struct, frozen=True, kw_only=True):
    kind: str
    group: str
    package: str
    options: tuple[str, ...] = ()
    problem: str | None = None


class Offers(msgspec.Struct, frozen=True, kw_only=True):
    """What `plugins --json` prints."""

    format_version: int = 1
    plugins: tuple[Offer, ...]


def installed_plugins() -> Offers:
    return Offers(plugins=(*_offers(CHECKS, AnyCheck), *_offers(TARGETS, AnyTarget)))


def _offers(group: str, union: object) -> Iterator[Offer]:
    built_in = {struct.__struct_config__.tag for struct in get_args(union)}
    for kind, plugins in sorted(offered(group).items()):
        options: tuple[str, ...] = ()
        problem = None
        if kind in built_in:
            problem = f"`{kind}` is a built-in kind, so the plug-in of that name is never used"
        else:
            try:
                options = tuple(options_of(find_plugin(f"{group}:{kind}")))
            except BadInput as error:
                problem = str(error)
        for package in sorted(plugin.package for plugin in plugins):
            yield Offer(kind=kind, group=group, package=package, options=options, problem=problem)
