"""A suite's prompt as a sandboxed Jinja template. Only a suite with a prompt imports Jinja."""

from collections.abc import Mapping
from typing import Any

import jinja2
import jinja2.meta
import msgspec
from jinja2.sandbox import ImmutableSandboxedEnvironment

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import excerpt


class _Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """In `order.items`, a field of the case comes before the method of a Python dict."""
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


class Template:
    def __init__(self, source: str) -> None:
        environment = _Environment(undefined=jinja2.StrictUndefined, finalize=_written)
        # Jinja's helpers would stand in silently for a missing field such as `namespace`.
        environment.globals.clear()
        try:
            tree = environment.parse(source)
            self.fields = jinja2.meta.find_undeclared_variables(tree)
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


def _written(value: object) -> object:
    """Show data as JSON and a null as nothing, where Jinja would show Python's notation."""
    if value is None:
        return ""
    if isinstance(value, bool | list | dict):
        return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return value
