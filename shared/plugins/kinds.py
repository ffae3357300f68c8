"""Rewrites a check or target of a plug-in's kind as one of the kind `python`.

Everything after reading then treats it as a user's function: the sandbox, the time limits, the
pinning. This runs only for a kind that is not built in, so no package can replace one that is.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from calibrant.shared.errors import BadInput
from calibrant.shared.files.coercion import Extension, Keys, Misfit, fit
from calibrant.shared.files.problems import suggest
from calibrant.shared.plugins.installed import find_plugin, offered, plugin_kind
from calibrant.shared.plugins.options import options_of, typed

_FILLED_IN = ("function", "options", "release")


@dataclass(frozen=True)
class PluginKinds(Extension):
    """The kinds that one group of entry points offers."""

    group: str

    def tags(self) -> Iterable[str]:
        return offered(self.group)

    def check_options(self, function: str, options: dict[str, Any]) -> None:
        """Raises ValueError for options that no plug-in of this group would be given."""
        if options and not function.startswith(f"{self.group}:"):
            raise ValueError("a `python` function takes no `options`: only a plug-in's kind does")

    def rewritten(
        self, value: dict[str, Any], struct: Any, misfits: list[Misfit], keys: Keys
    ) -> dict[str, Any] | None:
        try:
            return self._as_python(value, struct, misfits, keys)
        except BadInput as error:
            misfits += (Misfit((*keys, "kind"), p.message, p.remedy) for p in error.problems)
            return None

    def _as_python(
        self, value: dict[str, Any], struct: Any, misfits: list[Misfit], keys: Keys
    ) -> dict[str, Any]:
        reference, found = f"{self.group}:{value['kind']}", len(misfits)
        plugin = find_plugin(reference)
        known = options_of(plugin)
        # A key such as `model` or `timeout_s` keeps its meaning, and may be an option as well.
        common = [name for name in struct.__struct_fields__ if name not in _FILLED_IN]
        options: dict[str, Any] = {}
        for key, item in value.items():
            if key in known and known[key].type is Any:
                options |= fit({key: item}, dict[str, Any], misfits, keys)
            elif key in known:
                options[key] = fit(item, known[key].type, misfits, (*keys, key))
            elif key not in ("kind", *common):
                misfits.append(Misfit((*keys, key), "unknown key", suggest(key, [*known, *common])))
        for name, option in known.items():
            if option.required and name not in value:
                misfits.append(Misfit((*keys, name), "is missing", f"Give `{name}` a value."))
        if len(misfits) == found:
            typed(plugin, options)
        written = {key: item for key, item in value.items() if key in common}
        # A check has no `release`: an upgrade would void approvals, and unpair the cases that
        # have the check as their own. It is part of `check_code`, as any Python check's code is.
        if "release" in struct.__struct_fields__:
            written["release"] = plugin.release()
        return written | {"kind": "python", "function": reference, "options": options}


def as_written(rewritten: dict[str, Any]) -> dict[str, Any]:
    """The other way. Anything that is no plug-in's is unchanged."""
    if (kind := plugin_kind(str(rewritten.get("function")))) is None:
        return rewritten
    common = {key: item for key, item in rewritten.items() if key not in _FILLED_IN}
    return common | dict(rewritten.get("options", {})) | {"kind": kind}
