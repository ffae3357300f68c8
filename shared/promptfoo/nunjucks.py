"""Fills in the part of Nunjucks whose meaning is certain, by JavaScript's rules.

Jinja parses the same syntax, but differs in what is true and in how a value is written.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import jinja2
from jinja2 import nodes

from calibrant.shared.files.problems import excerpt
from calibrant.shared.files.text import MAX_RECORD
from calibrant.shared.promptfoo.findings import Unsupported

SPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
"""What JavaScript trims, and what its `\\s` matches."""

_MISSING = object()
_MOST_STEPS = 100_000
_READ_OTHERWISE = {
    "name": r"^(True|False|range|cycler|joiner)$",
    "integer": r"\D",
    "float": r"[^\d.]",
    "string": r"""\\[^nt\\'"]""",
}
_TAG = re.compile(r"\{[{%#]")


def text_of(value: Any) -> str:
    """As JavaScript's `String` writes it."""
    if value is None or value is _MISSING:
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, int | float) and (value == 0 or 1e-4 <= abs(value) < 2**53):
        return str(int(value) if value == int(value) else value)
    if isinstance(value, list):
        return ",".join(map(text_of, value))
    raise Unsupported("a mapping, a date or an extreme number is used as text: put it in quotes")


def json_of(value: Any) -> str:
    """As `JSON.stringify` writes it."""
    if isinstance(value, dict):
        numbered = sorted((key for key in value if re.fullmatch("0|[1-9][0-9]{0,8}", key)), key=int)
        keys = dict.fromkeys([*numbered, *value])
        return "{" + ",".join(f"{json_of(key)}:{json_of(value[key])}" for key in keys) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(json_of, value))}]"
    if value is None or isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return text_of(value)


def is_template(text: str) -> bool:
    return bool(_TAG.search(text))


def render(source: str, variables: Mapping[str, Any]) -> str:
    if not is_template(source):
        return source
    parts, size = [], 0
    for steps, part in enumerate(_output(_parsed(source).body, variables)):
        if (size := size + len(part)) > MAX_RECORD or steps > _MOST_STEPS:
            raise Unsupported("the template gives too much text")
        parts.append(part)
    return "".join(parts)


@lru_cache(maxsize=256)
def _parsed(source: str) -> nodes.Template:
    if "\r" in source:
        raise Unsupported("a template holds a carriage return")
    try:
        environment = jinja2.Environment(keep_trailing_newline=True)
        for _, kind, token in environment.lex(source):
            if kind in _READ_OTHERWISE and re.search(_READ_OTHERWISE[kind], token):
                raise Unsupported(f"Nunjucks reads {excerpt(token)} in a way of its own")
        return environment.parse(source)
    except (jinja2.TemplateSyntaxError, RecursionError):
        raise Unsupported("the template has syntax that cannot be read") from None


def _output(body: Iterable[nodes.Node], scope: Mapping[str, Any]) -> Iterator[str]:
    yield ""  # So that a loop that writes nothing still counts towards the limit.
    for node in body:
        match node:
            case nodes.Output():
                yield from (text_of(_value(part, scope)) for part in node.nodes)
            case nodes.If():
                taken = (each.body for each in (node, *node.elif_) if _holds(each.test, scope))
                yield from _output(next(taken, node.else_), scope)
            case nodes.For(target=nodes.Name(name=name), test=None, else_=[], recursive=False):
                items = _value(node.iter, scope)
                if not isinstance(items := items if _truthy(items) else [], list):
                    raise Unsupported("the template loops over something that is not a list")
                for at, item in enumerate(items):
                    ends = {"first": at == 0, "last": at == len(items) - 1}
                    loop = {"index": at + 1, "index0": at, "length": len(items), **ends}
                    loop |= {"revindex": len(items) - at, "revindex0": len(items) - at - 1}
                    yield from _output(node.body, {**scope, name: item, "loop": loop})
            case _:
                raise Unsupported("of a template's tags, only `if` and a plain `for` are read")


def _holds(test: nodes.Node, scope: Mapping[str, Any]) -> bool:
    return _truthy(_value(test, scope))


def _truthy(value: Any) -> bool:
    return isinstance(value, list | dict) or (value is not _MISSING and bool(value))


def _value(node: nodes.Node, scope: Mapping[str, Any]) -> Any:
    match node:
        case nodes.TemplateData():
            return node.data
        case nodes.Const(value=str() | int() | float() as value):
            return value
        case nodes.Name(name="env" | "_conversation" as name):
            raise Unsupported(f"the template reads `{name}`, which is known only during a run")
        case nodes.Name(name=name) if name in scope or not name.startswith("__"):
            return scope.get(name, _MISSING)
        case nodes.Getattr():
            return _member(_value(node.node, scope), node.attr)
        case nodes.Getitem(arg=nodes.Const(value=key)):
            return _member(_value(node.node, scope), key)
        case nodes.Not() if not isinstance(node.node, nodes.Compare):  # It binds tighter there.
            return not _holds(node.node, scope)
        case nodes.And() | nodes.Or():
            left = _value(node.left, scope)
            return (
                left if _truthy(left) == isinstance(node, nodes.Or) else _value(node.right, scope)
            )
        case nodes.Compare(ops=[nodes.Operand(op="eq" | "ne") as other]):
            left, right = _value(node.expr, scope), _value(other.expr, scope)
            if left is _MISSING and isinstance(right, str | int):
                return other.op == "ne"
            if type(left) is type(right) and isinstance(left, str | int | float):
                return (left == right) == (other.op == "eq")
        case nodes.Filter(node=nodes.Node() as given, kwargs=[], dyn_args=None, dyn_kwargs=None):
            return _filtered(node.name, _value(given, scope), [_value(a, scope) for a in node.args])
    raise Unsupported("the template has an expression that might mean something else here")


def _member(value: Any, key: object) -> Any:
    if isinstance(value, dict):
        return value.get(str(key), _MISSING)
    if isinstance(value, list) and isinstance(key, int):
        return value[key] if key < len(value) else _MISSING
    if isinstance(value, list) and key == "length":
        return len(value)
    if value is None or value is _MISSING:
        return _MISSING
    raise Unsupported("the template reads a property of something that is not a mapping")


_OF_TEXT: dict[str, Callable[[str], str]] = {
    "upper": str.upper,
    "lower": str.lower,
    "trim": lambda text: text.strip(SPACE),
}


def _filtered(name: str, value: Any, arguments: list[Any]) -> Any:
    match name, value, arguments:
        case _, str(), [] if name in _OF_TEXT:
            return _OF_TEXT[name](value)
        case "safe", str(), [] if value:  # Even an empty one would count as true.
            return value
        case "default", _, [otherwise]:
            return otherwise if value is _MISSING else value
        case "join", list(), [] | [str()]:
            return "".join(arguments).join(map(text_of, value))
        case "length", list(), []:
            return len(value)
        case "dump", _, []:
            return json_of(value)
    raise Unsupported(f"the filter `{name}` is not read, or not on this value")
