"""`make test-live`: a real model chooses its own tool calls, and the harness runs them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import write_suite

MODEL = "ibm-granite/granite-4.0-350m"
HOW_TO_PARSE = {
    "start_anchor": "<|start_of_role|>assistant<|end_of_role|>",
    "fields": {
        "tool_calls": {
            "open_pattern": r"\s*<tool_call>",
            "close": "</tool_call>",
            "repeats": True,
            "content": "json",
            "transform": {"type": "function", "function": "{content}"},
        },
        "content": {"close_pattern": r"\s*<\|end_of_text\|>", "content": "text"},
    },
}
"""The server finds tool calls only in the output of a model whose tokenizer says how."""

WORLD = """
def tool(name, description, argument):
    schema = {"type": "object", "properties": {argument: {"type": "string"}}}
    schema["required"] = [argument]
    return {"name": name, "description": description, "parameters": schema}


class Hotel:
    tools = [
        tool("find_room", "Find the number of a guest's room.", "guest"),
        tool("unlock_room", "Unlock the door of a room.", "room_number"),
    ]

    def __init__(self, case):
        self.unlocked = []

    def call(self, name, arguments):
        if name == "find_room":
            return {"room_number": {"Ada": "417", "Bo": "862"}[arguments["guest"]]}
        if (room := str(arguments["room_number"])) == "500":
            raise ValueError("the lock of room 500 has a flat battery")
        self.unlocked.append(room)
        return {"unlocked": room}

    def state(self):
        return {"unlocked": sorted(self.unlocked)}
"""


def task(name, asked, said, *unlocked, turns=()):
    """What must be `said` is, where possible, known only from a tool's result."""
    checks = [{"kind": "contains", "value": said, "scope": "conversation"}]
    case = {"id": name, "input": asked, "expected": {"unlocked": unlocked}, "checks": checks}
    return case | {"turns": turns}


CASES = [
    task("look-up", "Which room is the guest Bo in?", "862"),
    task("change", "Unlock room 230.", "230", "230"),
    task("parallel", "Unlock room 101 and room 102.", "102", "101", "102"),
    task("tool-error", "Unlock room 500.", "battery"),
    task("two-turns", "Which room is the guest Ada in?", "417", "417", turns=["Unlock that room."]),
    task("chain", "Find the room of the guest Bo, and then unlock it.", "862", "862"),
]

pytestmark = [pytest.mark.live, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def model(serve, tmp_path_factory):
    hub = Path(os.environ["CALIBRANT_LIVE_SERVER"]).with_name("hf")
    downloaded = subprocess.check_output([hub, "download", "--quiet", MODEL], text=True)
    folder = tmp_path_factory.mktemp("weights")
    for file in Path(downloaded.strip()).iterdir():
        if file.name == "tokenizer_config.json":
            settings = json.loads(file.read_text()) | {"response_template": HOW_TO_PARSE}
            (folder / file.name).write_text(json.dumps(settings))
        else:
            (folder / file.name).symlink_to(file)
    with serve(str(folder)) as target:
        yield target


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_real_model_completes_episodes_with_tools(cli, model, api, stream):
    (cli.folder / "world.py").write_text(WORLD)
    write_suite(
        cli.folder,
        CASES,
        targets={"granite": model | {"api": api, "stream": stream, "max_tokens": 120}},
        environment={"kind": "python", "function": "world.py:Hotel"},
        checks=[{"kind": "state"}],
        max_steps=6,
    )

    print(cli("run", "--out", "out", expect=0).out)

    solved = set()
    for row in cli.rows():
        print(row["case"], *row["messages"], row["checks"], sep="\n  ")
        assert row["status"] == "ok"
        assert [m["role"] for m in row["messages"]].count("tool") == len(row["tool_calls"]) > 0
        usage = row["usage"]
        assert float(row["cost_usd"]) == (usage["input"] + 2 * usage["output"]) / 1e6
        if all(check["outcome"] == "pass" for check in row["checks"].values()):
            solved.add(row["case"])
    print(f"Solved {len(solved)} of {len(CASES)}: {sorted(solved)}")
    assert solved >= {"look-up", "change", "two-turns"}
    [parallel] = [row for row in cli.rows() if row["case"] == "parallel"]
    assert len(parallel["messages"][1]["tool_calls"]) == 2
    assert parallel["checks"]["state"]["outcome"] == "pass"
