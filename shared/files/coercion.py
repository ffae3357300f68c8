"""Fitting values from a file to a type, and finding every place where they do not fit.

msgspec decides what is valid, but stops at the first fault and cannot know that `1.10` was meant
as text. This walks the type beside the value to do both.
"""

import contextlib
import functools
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from operator import attrgetter
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Protocol, Union, get_args, get_origin

import msgspec

from calibrant.shared.errors import Problem
from calibrant.shared.files.problems import excerpt, suggest

Keys = tuple[str | int, ...]
Options = tuple[object, ...]

YES_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_LISTS = (list, tuple, set, frozenset)
_SCALARS = {str: "text", int: "a whole number", float: "a number", Decimal: "a number"}
_WRITE = {
    "text": "Put it in quotes.",
    "a list": "Write it as [first, second].",
    "a mapping": "Write it as {key: value}.",
    "a number": "Write digits and a decimal point only, as in 0.8.",
    "a date": "Write it as year-month-day, as in 2026-01-31.",
}


@dataclass(frozen=True, repr=False)
class Spelled:
    """An unquoted scalar whose value would lose its spelling: `1.10`, `1e3`, `True`."""

    text: str
    value: object

    def __repr__(self) -> str:
        return self.text


class Misfit(NamedTuple):
    keys: Keys
    message: str
    remedy: str | None = None

    def at(self, path: Path, line: int | None) -> Problem:
        return Problem(self.message, str(path), line, dotted(self.keys), self.remedy)


class Extension(Protocol):
    """As the class attribute `extension` of a tagged struct, gives it tags that its union lacks."""

    def tags(self) -> Iterable[str]: ...

    def rewritten(
        self, value: dict[str, Any], struct: Any, misfits: list[Misfit], keys: Keys
    ) -> dict[str, Any] | None:
        """A value that has one of those tags, in the struct's own terms."""


def fit(value: Any, kind: Any, misfits: list[Misfit], keys: Keys = ()) -> Any:
    """The value in a form that `msgspec.convert` takes as `kind`, unless `misfits` has grown."""
    found = len(misfits)
    options = _options(kind)
    if Any in options:
        return _loose(value)
    if value is None and NoneType in options:
        return None
    if value is None and any(map(_is_struct, options)):
        value = {}
    if isinstance(value, dict):
        value = _fit_mapping(value, options, misfits, keys)
    elif isinstance(value, list):
        value = _fit_list(value, options, misfits, keys)
    else:
        value = _fit_scalar(value, options)
    if len(misfits) == found:
        try:
            msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            misfits.append(Misfit(keys, *_explain(str(error), value, options)))
    return value


def as_text(value: Any) -> Any:
    """The value with every `Spelled` in it as it was written."""
    return _settle(value, attrgetter("text"))


def scalar_text(value: Any) -> Any:
    """A number or a truth value as text. Anything else is unchanged."""
    if isinstance(value, Spelled):
        return value.text
    return json.dumps(value) if isinstance(value, int | float) else value


def dotted(keys: Keys) -> str | None:
    """A place in a document, as in `checks[0].kind`."""
    path = "".join(f"[{k}]" if isinstance(k, int) else f".{excerpt(k)[1:-1]}" for k in keys)
    return path.removeprefix(".") or None


def _fit_mapping(value: dict[str, Any], options: Options, misfits: list[Misfit], keys: Keys) -> Any:
    if structs := [option for option in options if _is_struct(option)]:
        return _fit_one_of(value, structs, misfits, keys)
    for option in options:
        if get_origin(option) is dict:
            key_kind, kind = get_args(option)
            return {
                fit(key, key_kind, misfits, (*keys, key)): (
                    _as_data(item) if kind is Any else fit(item, kind, misfits, (*keys, key))
                )
                for key, item in value.items()
            }
    return _as_data(value)


def _fit_one_of(
    value: dict[str, Any], structs: list[Any], misfits: list[Misfit], keys: Keys
) -> Any:
    field = structs[0].__struct_config__.tag_field
    if field is None:
        return _fit_struct(value, structs[0], misfits, keys)
    tagged = {struct.__struct_config__.tag: struct for struct in structs}
    if value.get(field) is None:
        misfits.append(Misfit(keys, f"`{field}` is missing", f"Use one of: {', '.join(tagged)}."))
        return None
    if (tag := str(value[field])) in tagged:
        return _fit_struct(value, tagged[tag], misfits, keys)
    extended = [struct for struct in structs if hasattr(struct, "extension")]
    added = {name: struct for struct in extended for name in struct.extension.tags()}
    if struct := added.get(tag):
        rewritten = struct.extension.rewritten(value, struct, misfits, keys)
        return rewritten and _fit_struct(rewritten, struct, misfits, keys)
    message, remedy = f"unknown {field} {excerpt(tag)}", suggest(tag, [*tagged, *added])
    if extended and not remedy.endswith("?"):
        remedy += " Or install the plug-in that offers it."
    misfits.append(Misfit((*keys, field), message, remedy))
    return None


def _fit_struct(value: dict[str, Any], struct: Any, misfits: list[Misfit], keys: Keys) -> Any:
    fields, config = _fields(struct), struct.__struct_config__
    fitted = {}
    for key, item in value.items():
        if key == config.tag_field:
            fitted[key] = item
        elif key not in fields:
            if config.forbid_unknown_fields:
                misfits.append(Misfit((*keys, key), "unknown key", suggest(key, fields)))
        elif item is not None or NoneType in _options(fields[key].type):
            fitted[key] = fit(item, fields[key].type, misfits, (*keys, key))
    for name, field in fields.items():
        if field.required and name not in fitted:
            misfits.append(Misfit((*keys, name), "is missing", f"Give `{name}` a value."))
    return fitted


def _fit_list(value: list[Any], options: Options, misfits: list[Misfit], keys: Keys) -> Any:
    for option in options:
        if get_origin(option) in _LISTS:
            kinds = [kind for kind in get_args(option) if kind is not ...]
            return [
                fit(item, kinds[min(index, len(kinds) - 1)], misfits, (*keys, index))
                for index, item in enumerate(value)
            ]
    return _as_data(value)


def _fit_scalar(value: Any, options: Options) -> Any:
    if value is None or type(value) in options:
        return value
    text = scalar_text(value)
    if str in options:
        return text
    if bool in options and text.strip().lower() in YES_NO:
        return YES_NO[text.strip().lower()]
    if int in options or float in options:
        with contextlib.suppress(msgspec.ValidationError):
            number = value.value if isinstance(value, Spelled) else value
            number = number.strip() if isinstance(number, str) else number
            return msgspec.convert(number, float if float in options else int, strict=False)
    return as_text(value)


def _loose(value: Any) -> Any:
    """Where any value will do, scalars keep their spelling, and what is in a mapping is data."""
    if isinstance(value, list):
        return [_loose(item) for item in value]
    return _as_data(value) if isinstance(value, dict) else as_text(value)


def _as_data(value: Any) -> Any:
    return _settle(value, attrgetter("value"))


def _settle(value: Any, choose: Callable[[Spelled], object]) -> Any:
    if isinstance(value, dict):
        return {key: _settle(item, choose) for key, item in value.items()}
    if isinstance(value, list):
        return [_settle(item, choose) for item in value]
    return choose(value) if isinstance(value, Spelled) else value


def _explain(error: str, value: Any, options: Options) -> tuple[str, str | None]:
    """Reword msgspec's message for someone who writes YAML and not Python."""
    shapes = {dict: "a mapping", list: "a list", NoneType: "nothing"}
    given = shapes.get(type(value)) or excerpt(scalar_text(value))
    choices = [str(c) for o in options if get_origin(o) is Literal for c in get_args(o)]
    if choices:
        return f"{given} is not a choice", suggest(str(value), choices)
    wanted = list(
        dict.fromkeys(
            _describe(option) for option in options if option not in (NoneType, msgspec.UnsetType)
        )
    )
    if bound := re.fullmatch(r"Expected `\w+` ([<>]=? \S+)", error):
        return f"{given} is out of range", f"Write {wanted[0]} {bound[1]}."
    if re.fullmatch(r"Expected `[^`]+`, got `\w+`|Invalid (decimal string|RFC3339 .*)", error):
        return f"should be {' or '.join(wanted)}, not {given}", _WRITE.get(wanted[0])
    return error.replace("Expected `array`", "should be a list"), None


def _describe(option: Any) -> str:
    if _is_struct(option) or get_origin(option) is dict:
        return "a mapping"
    if get_origin(option) in _LISTS:
        return "a list"
    return "true or false" if option is bool else _SCALARS.get(option, f"a {option.__name__}")


@functools.cache
def _options(kind: Any) -> Options:
    """The members of a union, without their constraints."""
    if get_origin(kind) is Annotated:
        return _options(get_args(kind)[0])
    if get_origin(kind) in (Union, UnionType):
        return tuple(option for member in get_args(kind) for option in _options(member))
    return (kind,)


def _is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


@functools.cache
def _fields(struct: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(struct)}
