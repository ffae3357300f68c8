"""examples/frameworks with the real frameworks, against a model on loopback: `make frameworks`."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import clean_environment, read_lines
from tests.support.providers import completion

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "frameworks"
COMMAND = ROOT / ".venv-frameworks" / "bin" / "calibrant"
CASES = {case["id"]: case for case in read_lines(EXAMPLE / "cases.jsonl")}

pytestmark = [
    pytest.mark.soak,
    pytest.mark.skipif(not COMMAND.exists(), reason="run `make frameworks`"),
    pytest.mark.parametrize("target", ["pydantic-ai", "langgraph"]),
]


def reply(request, *, removes=True):
    """It first gets the arguments for bread wrong, and it uses the same ids at every step."""
    messages = request.body["messages"]
    turn = max(n for n, message in enumerate(messages) if message["role"] == "user")
    asked, steps = messages[turn]["content"], sum(m["role"] == "assistant" for m in messages[turn:])
    calls = [("add", {"item": i, "quantity": int(n)}) for n, i in re.findall(r"(\d) (\w+)", asked)]
    calls += [("remove", {"item": i}) for i in re.findall(r"Remove the (\w+)", asked) if removes]
    plan = [[("add", {"item": "bread"})], calls] if asked == "Add 2 bread." else [calls]
    usage = {"prompt_tokens": 7 * len(messages), "completion_tokens": 3}
    usage["total_tokens"] = sum(usage.values())
    usage["prompt_tokens_details"] = {"cached_tokens": 2}
    if not calls or steps == len(plan):
        return completion(f"Done: {asked}", usage=usage)
    made = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(a)}}
        for n, (name, a) in enumerate(plan[steps])
    ]
    return completion(None, finish="tool_calls", tool_calls=made, usage=usage)


def evaluate(stub, folder, target):
    variables = clean_environment(
        OPENAI_BASE_URL=stub.base_url, OPENAI_API_KEY="none", OPENAI_MODEL="stub-model"
    )
    variables |= {"OPENAI_API_BASE": stub.base_url, "LANGSMITH_TRACING_V2": "false"}
    argv = [COMMAND, "run", EXAMPLE, "--target", target, "--out", "out"]
    done = subprocess.run(argv, cwd=folder, env=variables, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done.returncode, {row["case"]: row for row in read_lines(folder / "out" / "rows.jsonl")}


def gist(message):
    calls = [
        (call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
        for call in message.get("tool_calls", ())
    ]
    return message["role"], message.get("content") or "", calls, message.get("tool_call_id")


def test_each_row_is_what_the_model_saw(stub, tmp_path, target):
    stub.script = reply
    status, rows = evaluate(stub, tmp_path, target)
    assert (status, rows.keys()) == (0, CASES.keys())
    for name, row in rows.items():
        case = CASES[name]
        own = [r for r in stub.requests if r.body["messages"][1]["content"] == case["input"]]
        replies = [reply(request) for request in own]
        system, *seen = [*own[-1].body["messages"], replies[-1]["choices"][0]["message"]]
        assert system["content"].startswith("You keep a customer's shopping cart.")
        assert [*map(gist, row["messages"])] == [*map(gist, seen)]
        assert [m["content"] for m in seen if m["role"] == "user"] == [
            case["input"],
            *case.get("turns", ()),
        ]
        calls = [call[1:] for message in seen for call in gist(message)[2]]
        assert [(call["name"], call["arguments"]) for call in row["tool_calls"]] == calls
        assert (row["output"], row["model"]) == (seen[-1]["content"], "stub-model")
        read, cached = sum(r["usage"]["prompt_tokens"] for r in replies), 2 * len(own)
        used = {"input": read - cached, "cached_input": cached, "output": 3 * len(own)}
        assert row["usage"] == used | {"cache_write": 0}
        assert row["state"] == case["expected"]
        assert not row.get("unknown_fields")
    failed = {
        name: sum(m.get("is_error") or m["content"].startswith("Error") for m in results)
        for name, row in rows.items()
        for results in [[m for m in row["messages"] if m["role"] == "tool"]]
    }
    assert failed == {"second-thoughts": 0, "two-at-once": 1, "not-sold": 1, "one-turn": 0}


def test_a_model_that_only_says_it_is_done_is_blocked(stub, tmp_path, target):
    stub.script = lambda request: reply(request, removes=False)
    status, rows = evaluate(stub, tmp_path, target)
    assert status == 1
    assert rows["second-thoughts"]["output"] == "Done: Remove the tea."
    failed = [name for name, row in rows.items() if row["checks"]["state"]["outcome"] != "pass"]
    assert failed == ["second-thoughts"]
