"""Prompts and mapped fields as sandboxed Jinja templates. Only a suite with one imports Jinja."""

import string
from collections.abc import Callable, Iterator, KeysView, Mapping, ValuesView
from typing import Any

import jinja2
import jinja2.meta
import msgspec
from jinja2 import nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import excerpt


class _Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """In `order.items`, a field of the case comes before the method of a Python dict."""
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        """Data sets write -1 for a withheld answer, of which `'ABCD'[-1]` would make a `D`."""
        letters = isinstance(obj, str) and obj[:2] == "AB" and obj in string.ascii_uppercase
        if letters and isinstance(argument, int) and not 0 <= argument < len(obj):
            raise ValueError(f"there is no option {argument}: they count from 0 to {len(obj) - 1}")
        return super().getitem(obj, argument)


class Template:
    def __init__(self, source: str, **filters: Callable[..., Any]) -> None:
        environment = _Environment(undefined=jinja2.StrictUndefined, finalize=_written)
        # Jinja's helpers would stand in silently for a missing field such as `namespace`.
        environment.globals.clear()
        environment.filters.update(filters)
        try:
            self._tree = environment.parse(source)
            self.fields = jinja2.meta.find_undeclared_variables(self._tree)
            self._template = environment.from_string(source)
        except RecursionError:
            raise BadInput(Problem("the template is nested too deep", field="prompt")) from None
        except jinja2.TemplateSyntaxError as error:
            message = f"line {error.lineno} of the template: {error.message}"
            remedy = "Put literal braces between {% raw %} and {% endraw %}."
            raise BadInput(Problem(message, field="prompt", remedy=remedy)) from None

    def render(self, fields: Mapping[str, Any]) -> str:
        try:
            return self._template.render(fields)
        except jinja2.UndefinedError as error:
            message = f"the prompt needs a field that the input lacks: {error}"
            remedy = f"Add it, or use a field that is there: {excerpt(', '.join(fields))}."
        except Exception as error:  # A template is a program, and can fail in any way.
            message = f"the prompt cannot be filled in: {error}"
            remedy = "Mend the prompt, or the field that it fails on."
        raise BadInput(Problem(message, field="input", remedy=remedy))


class FieldTemplate(Template):
    """One that is a single `{{ … }}` gives its value as it is, so that it can make a list."""

    def __init__(self, source: str) -> None:
        super().__init__(source, int=_strictly(int), float=_strictly(float))
        self._expression = None
        environment = self._template.environment
        match environment.parse(source.strip()).body:
            case [nodes.Output(nodes=[lone])]:
                keep = nodes.Assign(nodes.Name("value", "store"), lone, lineno=1)
                self._expression = environment.from_string(nodes.Template([keep], lineno=1))

    def keys_of(self, variable: str) -> set[str]:
        """The keys that the template spells out in `variable['key']` or `variable.key`."""
        keys = set()
        for node in self._tree.find_all((nodes.Getitem, nodes.Getattr)):
            match node:
                case (
                    nodes.Getitem(node=nodes.Name(name=name), arg=nodes.Const(value=key))
                    | nodes.Getattr(node=nodes.Name(name=name), attr=key)
                ) if name == variable:
                    keys.add(str(key))
        return keys

    def value(self, fields: dict[str, Any]) -> Any:
        """Raises `ValueError` if the fields do not suit the template."""
        try:
            if self._expression is None:
                return self._template.render(fields).strip("\n")
            value = vars(self._expression.make_module(fields))["value"]
            return msgspec.json.decode(msgspec.json.encode(value, enc_hook=_data))
        except Exception as error:  # A template is a program, and can fail in any way.
            raise ValueError(str(error)) from None


def _strictly(kind: Callable[[Any], float]) -> Callable[..., Any]:
    """Jinja's own filter makes 0 of what is no number, and a wrong answer key of that."""

    def convert(value: Any, default: Any = None) -> Any:
        try:
            return kind(value.removesuffix(".0") if isinstance(value, str) else value)
        except (TypeError, ValueError):
            if default is None:
                raise ValueError(f"{excerpt(value)} does not suit `{kind.__name__}`") from None
            return default

    return convert


def _data(value: object) -> object:
    if isinstance(value, str | jinja2.Undefined):
        return str.__str__(str(value))  # What is undefined says so here.
    if isinstance(value, Iterator | KeysView | ValuesView):
        return list(value)
    raise TypeError(f"it gives a {type(value).__name__}, and not data")


def _written(value: object) -> object:
    """Show data as JSON and a null as nothing, where Jinja would show Python's notation."""
    if value is None:
        return ""
    if isinstance(value, bool | list | dict):
        return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return value
