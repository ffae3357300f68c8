"""From Python objects to the plain data of a suite's files, with references for functions."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import msgspec

from calibrant.services.library.suite import Suite, Target
from calibrant.shared.callables import Callables, Function
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.surrogates import mend_data
from calibrant.shared.suite.loading import IN_PYTHON, Given

_LAMBDA = "<lambda>"


def given(suite: Suite | None, targets: Mapping[str, Target], callables: Callables) -> Given:
    """What the loader takes in place of files. The functions are added to `callables`."""
    if suite is None:
        return Given(None, None, _targets(targets, callables), callables)
    written = {key: value for key, value in vars(suite).items() if value is not None}
    own = written.pop("targets", {})
    if not isinstance(own, Mapping):
        raise _refusal("targets", "should be a mapping", 'Write it as {"name": function}.')
    if "environment" in written:
        written["environment"] = _referring(written["environment"], "environment", callables.add)
    if isinstance(user := written.get("user"), Mapping) and "model" in user:
        written["user"] = {**user, "model": _referring(user["model"], "user", callables.add)}
    elif callable(user):
        remedy = 'Write it as {"model": function, "instructions": "…"}.'
        raise _refusal("user", "should be a mapping", remedy)
    if "checks" in written:
        written["checks"] = _checks(written["checks"], callables, "")
    cases = None
    names_a_file = isinstance(suite.cases, Mapping) and "path" in suite.cases
    if not (names_a_file or isinstance(suite.cases, str | os.PathLike)):
        cases, written["cases"] = _cases(suite.cases, callables), ""
    document = {key: _data(value, key) for key, value in written.items()}
    return Given(document, cases, _targets({**own, **targets}, callables), callables)


def _targets(targets: Mapping[str, Target], callables: Callables) -> dict[str, Any]:
    return {
        str(name): _data(_referring(target, name, callables.add_target), f"targets.{name}")
        for name, target in targets.items()
    }


def _referring(value: object, name: str, add: Callable[[str, Function], str]) -> object:
    """If it is or has a function, its settings with the reference that `add` gives."""
    if (settings := _with_function(value)) is None:
        return value
    return settings | {"function": add(name, settings["function"])}


def _cases(cases: object, callables: Callables) -> list[dict[str, Any]]:
    remedy = (
        'Give a list of dicts, each with an `input`, or `frame.to_dict("records")`, '
        'or a file as {"path": …}.'
    )
    if isinstance(cases, Mapping) or not isinstance(cases, Iterable):
        raise _refusal("cases", "should be a list", remedy)
    converted = []
    for index, case in enumerate(cases):
        if not isinstance(case, Mapping):
            raise _refusal(f"cases[{index}]", "should be a mapping", remedy)
        if "checks" in case:
            case = {**case, "checks": _checks(case["checks"], callables, f" of {case.get('id')}")}
        converted.append(_data(case, f"cases[{index}]"))
    return converted


def _checks(checks: object, callables: Callables, owner: str) -> object:
    """What is no list is left for the loader to refuse. Lambdas are numbered, having no names."""
    if callable(checks):
        checks = [checks]
    if not isinstance(checks, list | tuple):
        return checks
    lambdas: Counter[str] = Counter()

    def converted(check: object) -> object:
        if isinstance(check, Mapping) and check.get("kind") == "not" and "check" in check:
            return {**check, "check": converted(check["check"])}
        if (settings := _with_function(check)) is None:
            return check
        name = settings.get("name") or _name_of(settings["function"])
        if name == _LAMBDA:
            lambdas[name] += 1
            name = name if lambdas[name] == 1 else f"<lambda {lambdas[name]}>"
        reference = callables.add_check(f"{str(name).strip('<>')}{owner}", settings["function"])
        return settings | {"name": name, "function": reference}

    return [converted(check) for check in checks]


def _with_function(value: object) -> dict[str, Any] | None:
    """The settings of what is or has a function, or None for anything else."""
    if callable(value):
        return {"kind": "python", "function": value}
    if isinstance(value, Mapping) and callable(value.get("function")):
        return {"kind": "python", **value}
    return None


def _name_of(function: Function) -> str:
    while isinstance(function, partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def _data(value: object, field: str) -> Any:
    try:
        plain = mend_data(msgspec.to_builtins(value, enc_hook=_builtin))
        return msgspec.json.decode(msgspec.json.encode(plain))
    except (TypeError, ValueError, RecursionError) as error:
        remedy = (
            "Use text, numbers, lists and dicts. Only a target or a check can be a function, "
            "besides the environment and the user's model."
        )
        raise _refusal(field, f"cannot be stored: {error}", remedy) from None


def _builtin(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str.__str__(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays, as a data frame gives them.
        return value.tolist()
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return value.model_dump()
    raise TypeError(f"it holds a {type(value).__name__}")


def _refusal(field: str, message: str, remedy: str) -> BadInput:
    return BadInput(Problem(message, IN_PYTHON, field=field, remedy=remedy))
