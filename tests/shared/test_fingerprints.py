import dataclasses
import enum
import functools
import logging
import os
import re
import subprocess
import sys
import threading
import types
from decimal import Decimal
from pathlib import Path
from unittest import mock

import numpy
import pytest
import yarl

from calibrant.shared.callables.fingerprints import fingerprint, remember


@dataclasses.dataclass(slots=True)
class Settings:
    model: str


class Colour(enum.Enum):
    RED, BLUE = 1, 2


class Agent:
    def __init__(self, held):
        self.held, self.lock, self.log = held, threading.Lock(), logging.getLogger("agent")

    def answer(self, request):
        return self.held

    def other(self, request):
        return request


class Forgetful(Agent):
    def __getstate__(self):
        return {}


def tool(**attributes):
    def weather(city):
        return city

    for name, value in attributes.items():
        setattr(weather, name, value)
    return weather


def defined(source, **names):
    names["__name__"] = "cell"
    exec(source, names)
    return names["f"]


def module_with(value):
    module = types.ModuleType("settings")
    module.MODEL = value
    return module


def subclass_with(value):
    return type("Tuned", (Agent,), {"default": value})(None)


HOLDERS = {
    "closure": lambda value: lambda request: value,
    "default": lambda value: lambda request, held=value: held,
    "keyword": lambda value: lambda request, *, held=value: held,
    "method": lambda value: Agent(value).answer,
    "class": lambda value: subclass_with(value).answer,
    "partial": lambda value: functools.partial(Agent.answer, Agent(value)),
    "global": lambda value: defined("def f(r): return [X for _ in r]", X=value),
    "helper": lambda value: defined("def g(): return X\ndef f(r): return g()", X=value),
    "module": lambda value: defined("def f(r): return m.MODEL", m=module_with(value)),
    "held module": lambda value: Agent(module_with(value)).answer,
    "reflection": lambda value: defined("def f(r): return globals()[r]", X=value),
    "unpickled": lambda value: Forgetful(value).answer,
    "tool's name": lambda value: Agent(tool(__name__=value)).answer,
    "tool's text": lambda value: Agent(tool(__doc__=value)).answer,
    "tool's types": lambda value: Agent(tool(__annotations__={"city": value})).answer,
    "decorated": lambda value: functools.singledispatch(lambda request: value),
    "cached": lambda value: functools.cache(lambda request: value),
    "builtin method": lambda value: {"answer": value}.get,
}
PAIRS = [
    ("a", "b"),
    (1, 1.0),
    (1, True),
    (["ab", "c"], ["a", "bc"]),
    ([[1], 2], [[1, 2]]),
    ({"a": 1, "b": 2}, {"a": 2, "b": 1}),
    ({1, 2}, {1, 3}),
    (Settings("small"), Settings("large")),
    (Colour.RED, Colour.BLUE),
    (Decimal("0.1"), Decimal("0.2")),
    (Path("a"), Path("b")),
    (re.compile("a"), re.compile("b")),
    (numpy.zeros(3), numpy.ones(3)),
    (str.upper, str.lower),
    (min, max),
    (re.match, re.search),
]


@pytest.mark.parametrize("holding", HOLDERS.values(), ids=HOLDERS)
def test_functions_differ_exactly_as_what_they_hold_does(holding):
    assert fingerprint(holding("a")) == fingerprint(holding("a"))
    assert fingerprint(holding("a")).digest != fingerprint(holding("b")).digest


@pytest.mark.parametrize(("one", "other"), PAIRS)
def test_values_that_look_alike_are_told_apart(one, other):
    first, second = (fingerprint(Agent(value).answer) for value in (one, other))
    assert first.digest != second.digest
    assert (first.unseen, second.unseen) == (None, None)


def test_code_counts_and_its_place_does_not():
    assert fingerprint(Agent(1).answer) != fingerprint(Agent(1).other)
    assert fingerprint(lambda r: r + 1) != fingerprint(lambda r: r - 1)
    assert fingerprint(defined("def f(r): return 1")) == fingerprint(
        defined("# Moved.\n\ndef f(r):\n    return 1")
    )


def test_a_librarys_settings_its_mocks_and_a_named_variable_count(monkeypatch):
    def agent(request):
        return yarl.URL(os.environ["AGENT_URL"]), subprocess.check_output(request)

    seen = [fingerprint(agent)]
    monkeypatch.setenv("AGENT_URL", "b")
    seen.append(fingerprint(agent))
    monkeypatch.setattr(yarl, "timeout", 5, raising=False)
    seen.append(fingerprint(agent))
    monkeypatch.setattr(subprocess, "check_output", lambda argv: "42")
    seen.append(fingerprint(agent))
    assert len({found.digest for found in seen}) == 4
    monkeypatch.setenv("ANOTHER", "b")
    assert fingerprint(agent) == seen[-1]
    assert seen[-1].unseen is None


def test_what_cannot_be_looked_into_is_named():
    cycle = []
    cycle.append(cycle)
    assert fingerprint(Agent(cycle).answer).unseen is None
    assert fingerprint(Agent(n for n in "ab").answer).unseen == "a builtins.generator"
    assert "more data" in fingerprint(Agent([0] * 300_000).answer).unseen
    one, other = (fingerprint(mock.Mock(return_value=value)) for value in "ab")
    assert one.unseen or one.digest != other.digest


def test_only_the_function_that_was_run_is_forgiven_the_state_that_it_left():
    agent = Agent([])
    before = fingerprint(agent.answer)
    agent.held.append("asked")
    remember(agent.answer, before)
    assert fingerprint(agent.answer) == before
    assert fingerprint(Agent(["asked"]).answer) != before
    agent.held.append("edited")
    assert fingerprint(agent.answer) != before


def test_another_process_finds_the_same_fingerprint():
    program = (
        "from calibrant.shared.callables.fingerprints import fingerprint\n"
        "WORDS = {'a', 'b', 'c', 'd'}\n"
        "print(fingerprint(lambda r: r in WORDS or r in {'e', 'f', 'g'}))"
    )
    found = {
        subprocess.check_output([sys.executable, "-c", program], env={"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(found) == 1
