"""What agents and recordings say of their own episodes."""

import json
import sys
from decimal import Decimal

import pytest
from msgspec import UNSET

import calibrant
from calibrant.shared.errors import BadInput
from calibrant.shared.rows import UNREAD_CALLS
from tests.support.cli import write_lines, write_suite
from tests.support.episodes import COUNTER, call, counter_suite, roles

DID = [
    {"role": "assistant", "content": "<think>easy</think>Looking.", "tool_calls": [call(n=1)]},
    {"role": "tool", "tool_call_id": "call_1", "content": "1"},
    {"role": "assistant", "content": "done"},
]
REPORT = {"messages": DID, "contexts": ["a", {"id": 7, "text": "b"}], "state": {}, "cost_usd": 0.25}
PYTHON = "import json\ndef answer(request):\n    return {}\n"
COMMAND = "import json, sys\nrequest = json.load(sys.stdin)\nprint(json.dumps({{'_meta': {}}}))\n"
KINDS = ("python", "command", "http")


def agent(kind, folder, stub, report):
    """A target that reports the value of an expression over `request`."""
    if kind == "http":
        stub.script = lambda sent: eval(report, {"request": sent.body, "json": json})
        return {"kind": "http", "url": stub.url}
    (folder / "agent.py").write_text((PYTHON if kind == "python" else COMMAND).format(report))
    if kind == "python":
        return {"kind": "python", "function": "agent.py:answer"}
    return {"kind": "command", "argv": [sys.executable, "-S", "agent.py"]}


def recorded(folder, report):
    write_lines(folder / "answers.jsonl", [{"case": "c0", **report}])
    return {"kind": "recorded", "path": "answers.jsonl"}


def rows_of(folder, target, cases=("hi",), **sections):
    suite = counter_suite(folder, target, cases, **{"environment": None} | sections)
    return list(calibrant.evaluate(suite).rows())


@pytest.mark.parametrize("kind", [*KINDS, "recorded"])
def test_the_whole_episode_is_kept(tmp_path, stub, kind):
    is_live = kind in KINDS
    target = agent(kind, tmp_path, stub, repr(REPORT)) if is_live else recorded(tmp_path, REPORT)
    [row] = rows_of(tmp_path, target)

    assert (row.output, [each.arguments for each in row.tool_calls]) == ("done", [{"n": 1}])
    assert [message.text for message in row.messages] == ["Looking.", "1", "done"]
    assert (list(row.contexts), row.state) == (REPORT["contexts"], {})
    assert (row.cost_usd, row.unknown_fields) == (Decimal("0.25"), UNSET)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["python", "recorded"])
def test_other_shapes_are_skipped_and_named(tmp_path, stub, kind):
    blocks = [{"role": "assistant", "content": [{"type": "tool_use", "name": "add"}]}]
    report = {"output": "done", "messages": blocks, "contexts": {"a": 1}, "cost_usd": {"llm": 1}}
    is_live = kind in KINDS
    target = agent(kind, tmp_path, stub, repr(report)) if is_live else recorded(tmp_path, report)
    [row] = rows_of(tmp_path, target)

    assert (row.status, row.messages, row.contexts, row.cost_usd) == ("ok", UNSET, UNSET, None)
    assert sorted(row.unknown_fields) == ["contexts", "cost_usd", "messages", UNREAD_CALLS]


def test_a_recording_with_no_output_and_unreadable_messages_says_why(tmp_path):
    with pytest.raises(BadInput, match="message 1 needs a `role`"):
        rows_of(tmp_path, recorded(tmp_path, {"messages": [{"type": "ai", "content": "done"}]}))


@pytest.mark.parametrize("kind", ["python", "recorded"])
def test_an_agent_gets_no_credit_for_the_cases_own_messages(tmp_path, stub, kind):
    chat = [{"role": "user", "content": "go"}, *DID, {"role": "user", "content": "again"}]
    report = {"messages": chat}
    is_live = kind in KINDS
    target = agent(kind, tmp_path, stub, repr(report)) if is_live else recorded(tmp_path, report)
    [row] = rows_of(tmp_path, target, [{"input": chat}])
    assert (row.status, row.output, row.tool_calls, row.given_messages) == ("empty", "", (), 5)


def test_ground_truth_in_a_shared_file_is_not_taken_for_the_agents_state(tmp_path):
    cases = {"path": "cases.jsonl", "fields": {"input": "q", "expected": "state"}}
    target = {"kind": "recorded", "path": "cases.jsonl", "fields": {"output": "a"}}
    write_suite(tmp_path, [{"q": "Where is Austin?", "a": "Ohio", "state": "Texas"}])
    suite = {"name": "s", "cases": cases, "checks": [{"kind": "state"}], "targets": {"t": target}}
    (tmp_path / "suite.yaml").write_text(json.dumps(suite))

    [row] = calibrant.evaluate(tmp_path).rows()
    assert (row.state, row.checks["state"].outcome) == (UNSET, "error")


@pytest.mark.parametrize("kind", KINDS)
def test_an_agent_gets_the_conversation_and_a_session_of_the_rows_own(tmp_path, stub, kind):
    heard = "[request['session'], request['prompt'], len(request['messages'])]"
    target = agent(kind, tmp_path, stub, f"{{'output': json.dumps({heard})}}")
    rows = rows_of(tmp_path, target, [{"input": "hi", "turns": ["more"]}], repeats=2)

    said = [[json.loads(m.text) for m in row.messages[1::2]] for row in rows]
    assert [[each[1:] for each in turns] for turns in said] == [[["hi", 1], ["more", 3]]] * 2
    [one], [other] = ({each[0] for each in turns} for turns in said)
    assert one != other


@pytest.mark.parametrize("history", ["[]", "request['messages']", "request['messages'][-1:]"])
def test_each_turn_is_kept_once_however_much_the_agent_repeats(tmp_path, stub, history):
    report = f"{{'messages': {history} + {DID!r}, 'cost_usd': '0.1', 'contexts': ['a']}}"
    target = agent("python", tmp_path, stub, report)
    [row] = rows_of(tmp_path, target, [{"input": "go", "turns": ["go", "go"]}])

    assert roles(row) == " ".join(["user assistant tool assistant"] * 3)
    assert (len(row.tool_calls), row.cost_usd, row.contexts) == (3, Decimal("0.3"), ("a",))


def test_calls_that_an_agent_ran_itself_are_not_sent_back_unanswered(tmp_path, stub):
    calls = "[{'name': 'add'}]"
    report = f"{{'output': json.dumps(request['messages'][1:2]), 'tool_calls': {calls}}}"
    target = agent("python", tmp_path, stub, report)
    [row] = rows_of(tmp_path, target, [{"input": "go", "turns": ["go"]}])
    assert (json.loads(row.output), len(row.tool_calls)) == (
        [{"role": "assistant", "content": "[]"}],
        2,
    )


def test_the_environment_runs_an_agents_calls_and_has_the_last_word_on_state(tmp_path, stub):
    report = (
        "{'output': 'done', 'state': {'total': 99}} if request['messages'][-1]['role'] == 'tool' "
        "else {'tool_calls': [{'name': request['tools'][0]['name'], 'arguments': {'n': 3}}]}"
    )
    suite = counter_suite(tmp_path, agent("python", tmp_path, stub, report))
    [row] = calibrant.evaluate(suite).rows()
    assert (roles(row), row.state) == ("user assistant tool assistant", {"total": 3})


def test_a_price_and_usage_come_before_the_agents_own_cost(tmp_path, stub):
    report = {"output": "done", "usage": {"input": 1000}, "cost_usd": 5}
    target = agent("python", tmp_path, stub, repr(report)) | {"price": {"input": 1, "output": 1}}
    assert rows_of(tmp_path, target)[0].cost_usd == Decimal("0.001")


def test_an_agents_own_cost_can_keep_a_budget(tmp_path, stub):
    target = agent("python", tmp_path, stub, repr(REPORT)) | {"concurrency": 1}
    with pytest.raises(BadInput, match="reports_cost: true"):
        rows_of(tmp_path, target, budget_usd=0.5)
    rows = rows_of(tmp_path, target | {"reports_cost": True}, ["hi"] * 3, budget_usd=0.5)
    assert [row.status for row in rows] == ["ok", "ok", "cancelled"]


def test_secrets_are_taken_out_of_every_part(tmp_path, stub, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := 'sk-0123456789"abcdefghij')
    step = {"role": "assistant", "content": [{"type": "text", "text": secret}]}
    messages = [step | {"tool_calls": [call(key=secret)]}, {"role": "tool", "content": secret}]
    report = {
        "messages": messages,
        "contexts": [secret, {"id": secret}],
        "state": {secret: [secret]},
    }
    [row] = rows_of(tmp_path, agent("python", tmp_path, stub, repr(report)))
    assert ("0123456789" in str(row), str(row).count("[redacted]")) == (False, 10)


@pytest.mark.parametrize(
    ("chat", "said"),
    [
        ([DID[0]], "followed by no `tool` message"),
        ([DID[1]], "answers no call"),
        ([{"role": "assistant", "content": "a", "tool_call": [1]}], "unknown key `tool_call`"),
        ([{"role": "user", "content": [{"type": "video"}]}], "message 2 has a part that is no"),
    ],
)
def test_a_case_whose_chat_no_provider_would_take_is_refused(tmp_path, stub, chat, said):
    with pytest.raises(BadInput, match=said):
        rows_of(tmp_path, stub.target(), [{"input": [{"role": "user", "content": "go"}, *chat]}])


@pytest.mark.parametrize("report", ["steps", "calls"])
def test_an_agent_that_reports_its_whole_session_has_each_call_counted_once(report):
    def agent(request):
        history = request["messages"] + DID
        if report == "steps":
            return {"messages": [each for each in history if each["role"] != "user"]}
        calls = [call for each in history for call in each.get("tool_calls", ())]
        return {"messages": history, "tool_calls": calls}

    cases = [{"input": "go", "turns": ["on", "again"]}]
    suite = calibrant.Suite(name="s", cases=cases, checks=[{"kind": "max_steps", "steps": 6}])
    [row] = calibrant.evaluate(suite, {"agent": agent}).rows()
    assert (len(row.tool_calls), row.checks["max_steps"].outcome) == (3, "pass")


@pytest.mark.filterwarnings("ignore")
def test_a_turn_that_could_not_be_read_passes_no_guard_and_no_ranking():
    def agent(request):
        if request["prompt"] == "on":
            return {"output": "done", "contexts": ["a"]}
        return {"output": "done", "messages": [{"type": "ai"}], "contexts": [{"page": "b"}]}

    checks = [
        {"kind": "max_steps", "steps": 2},
        {"kind": "max_tool_errors", "errors": 0},
        {"kind": "max_repeated_calls", "times": 1},
        {"kind": "retrieval", "metric": "mrr", "value": "a"},
    ]
    suite = calibrant.Suite(name="s", cases=[{"input": "go", "turns": ["on"]}], checks=checks)
    [row] = calibrant.evaluate(suite, {"agent": agent}).rows()
    assert [result.outcome for result in row.checks.values()] == ["error"] * 4


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("field", "environment", "lack"),
    [("input", None, "later turns"), ("prompt", COUNTER, "results"), ("prompt", None, None)],
)
def test_an_http_agent_is_not_graded_on_what_its_body_never_told_it(
    tmp_path, stub, field, environment, lack
):
    target = agent("http", tmp_path, stub, "{'output': 'done', 'tool_calls': [{'name': 'echo'}]}")
    target["body"] = {"text": f"{{{{ {field} }}}}"}
    [row] = rows_of(tmp_path, target, [{"input": "go", "turns": ["on"]}], environment=environment)
    assert (row.status, len(stub.requests)) == (("error", 1) if lack else ("ok", 2))
    assert not lack or lack in row.error


@pytest.mark.filterwarnings("ignore")
def test_a_turn_that_cannot_be_read_is_not_taken_for_one_without_calls(tmp_path, stub):
    blocks = [{"role": "assistant", "content": [{"type": "tool_use", "name": "drop"}]}]
    report = f"{{'output': 'done', 'messages': {DID!r} if request['prompt'] == 'go' else {blocks}}}"
    checks = [
        {"name": "a", "kind": "tool_calls", "forbidden": ["drop"]},
        {"name": "b", "kind": "tool_calls", "match": "unordered", "calls": ["add"]},
        {"kind": "max_repeated_calls", "times": 1},
        {"kind": "forbidden_phrases", "phrases": ["oops"], "scope": "conversation"},
    ]
    target = agent("python", tmp_path, stub, report)
    [row] = rows_of(tmp_path, target, [{"input": "go", "turns": ["more"]}], checks=checks)
    assert [result.outcome for result in row.checks.values()] == ["error"] * 4
