"""A suite whose world is a counter, and a model that does whatever the user's message lists."""

import json

import calibrant
from tests.support.cli import write_suite
from tests.support.providers import completion

WORLD = """
import json, os, pathlib

LOG = pathlib.Path(__file__).with_name("world.log")

def note(*event):
    with LOG.open("a") as log:
        log.write(json.dumps(event) + "\\n")

class Counter:
    tools = [{"name": "add", "parameters": {"type": "object"}}, {"name": "echo"}]

    def __init__(self, case):
        self.id, self.total = case["id"], case.get("metadata", {}).get("start", 0) + 0
        note("make", self.id)

    def call(self, name, arguments):
        note(name, self.id)
        if name == "echo":
            return os.environ.get(arguments.get("env", ""), "x" * arguments.get("size", 1))
        self.total += arguments["n"]
        return {"total": self.total}

    def state(self):
        return {"total": self.total}

    def close(self):
        note("close", self.id)
"""
COUNTER = {"kind": "python", "function": "world.py:Counter"}
PRICE = {"input": 1000, "output": 0}
"""A cent for each of the stub's replies."""


def call(name="add", call_id="call_1", **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": call_id, "type": "function", "function": function}


def calling(*calls):
    return completion(None, finish="tool_calls", tool_calls=list(calls))


def adder(request):
    """To `add 2 3` it calls `add` twice, a step each and under one id, and then says `done`."""
    messages = request.body["messages"]
    asked = max(i for i, message in enumerate(messages) if message["role"] == "user")
    left = messages[asked]["content"].split()[1 + (len(messages) - asked - 1) // 2 :]
    return calling(call(n=int(left[0]))) if left else "done"


def counter_suite(folder, target, cases=("add 2 3",), **sections):
    cases = [
        {"id": f"c{n}", "expected": "done", **({"input": c} if isinstance(c, str) else c)}
        for n, c in enumerate(cases)
    ]
    sections = {"environment": COUNTER, "targets": {"agent": target}} | sections
    write_suite(folder, cases, **{key: value for key, value in sections.items() if value})
    (folder / "world.py").write_text(WORLD)
    return folder


def played(folder, target, cases=("add 2 3",), **sections):
    return calibrant.evaluate(counter_suite(folder, target, cases, **sections))


def events(folder, name=None):
    log = folder / "world.log"
    found = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    return [event for event, _ in found] if name is None else [c for e, c in found if e == name]


def roles(row):
    return " ".join(message.role for message in row.messages)
