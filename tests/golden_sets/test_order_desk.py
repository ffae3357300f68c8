import json
import re
import runpy
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager

import pytest

import calibrant
from calibrant.services.engine.suites import copy_suite
from calibrant.shared.suite.loading import load_suite
from calibrant.shared.suite.skills import find_suite
from tests.support.providers import completion

FOLDER = find_suite(None, "order-desk").parent
SOURCE = (FOLDER / "agent.py").read_text()
AGENT = runpy.run_path(str(FOLDER / "agent.py"))
WORLD = runpy.run_path(str(FOLDER / "world.py"))
PYTHON_WORLD = 'environment: {kind: python, function: "world.py:make"}'
PARTIAL = {"one-cracked-mug", "torn-oolong", "two-of-three-kettles", "two-broken-mugs"}
PARTIAL |= {"keep-one-mug", "busy-refund"}


@pytest.fixture(autouse=True)
def own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("CALIBRANT_DATABASE_URL", f"sqlite:///{tmp_path}/store.db")


@pytest.fixture(scope="module")
def suite():
    return load_suite(FOLDER)


def edited(folder, *changes):
    copy_suite(FOLDER, folder)
    text = (folder / "suite.yaml").read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (folder / "suite.yaml").write_text(text)
    return folder


def failed(result, target):
    """The checks that did not pass, by case."""
    rows = (row for row in result.rows() if row.target == target)
    names = {row.case: {k for k, v in row.checks.items() if v.outcome != "pass"} for row in rows}
    return {case: checks for case, checks in names.items() if checks}


def blind(desk):
    return lambda request: desk({key: request[key] for key in ("messages", "tools")}).step()


class Roundabout(AGENT["Desk"]):
    """As right as version 1, with other words, other look-ups and fewer arguments."""

    def find_order(self, wish):
        order = super().find_order(wish)
        self.use("list_orders", wish)
        self.held = order["items"]
        return order

    def use(self, tool, wish):
        self.whole = tool in ("refund_item", "replace_item")
        self.whole = self.whole and wish["quantity"] == self.held[wish["item"]]
        return super().use(tool, wish)

    def parameters(self, tool):
        names = super().parameters(tool)
        return [name for name in reversed(names) if not (self.whole and name == "quantity")]

    def do(self, step):
        if "output" in step:
            words = (f"**{w[1:]}.00 USD**" if w[0] == "$" else w for w in plain(step["output"]))
            step = {"output": f"Gladly! {' '.join(words).lower()}. Allow 3 to 5 working days."}
        return super().do(step)


def plain(text):
    return [word.rstrip(".?") for word in text.split()]


def test_loads_unapproved_with_no_warning_and_a_release_lane(suite):
    assert (suite.spec.name, suite.warnings, suite.approval) == ("order-desk", (), None)
    assert "Model-written" in suite.spec.provenance
    assert suite.spec.gate.lanes["release"].baseline == "main"


def test_every_task_has_a_script_a_goal_and_something_to_change(suite):
    assert len(suite.cases) == 40
    assert all(case.turns and case.metadata["goal"] and case.expected for case in suite.cases)
    tags = Counter(tag for case in suite.cases for tag in case.tags)
    assert min(tags["decline"], tags["change-of-mind"], tags["tool-error"]) >= 5


def test_a_tasks_calls_lead_to_its_state(suite):
    for case in suite.cases:
        shop = WORLD["Shop"]()
        shop.busy.clear()
        for call in case.checks[0]["calls"]:
            shop.call(call["name"], call["arguments"])
        assert shop.state() == case.expected, case.id


def test_actions_looks_at_every_tool_that_can_change_the_shop(suite):
    changing = set(WORLD["TOOLS"]) - {"list_orders", "get_order"}
    assert all(set(case.checks[0]["only"]) == changing for case in suite.cases)


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("refund_item", {"item": "mug", "to": "card", "quantity": 5}, "4 of that item"),
        ("refund_item", {"item": "mug", "to": "card", "quantity": 0}, "4 of that item"),
        ("refund_item", {"item": "mug", "to": "cash"}, "'cash' is not one of"),
        ("refund_item", {"item": "mug", "to": "card", "count": 1}, "'count' was unexpected"),
        ("replace_item", {"item": "tray"}, "0 of that item"),
        ("change_address", {"address": "2 Specimen Square"}, "by its name: home, work"),
    ],
)
def test_a_call_that_fails_says_why_and_changes_nothing(tool, arguments, cause):
    shop = WORLD["Shop"]()
    with pytest.raises(WORLD["ShopError"], match=cause):
        shop.call(tool, {"order_id": "K-301"} | arguments)
    assert shop.state() == {}


def test_the_policy_passes_however_it_is_worded_and_idleness_passes_nothing():
    targets = {
        "desk": blind(AGENT["Desk"]),
        "roundabout": blind(Roundabout),
        "boaster": lambda request: "Done. It is all taken care of.",
    }
    result = calibrant.evaluate(FOLDER, targets)
    assert result.verdict.verdict == "pass"
    assert failed(result, "desk") == failed(result, "roundabout") == {}
    assert list(failed(result, "boaster").values()) == [{"state", "actions", "told"}] * 40


def test_version_2_fails_just_the_tasks_about_some_of_an_item(suite):
    result = calibrant.evaluate(FOLDER, ["desk-v2"])
    assert failed(result, "desk-v2") == {case: {"state", "actions"} for case in PARTIAL}


def test_a_model_can_serve_and_a_simulated_user_can_play_the_goal(stub, tmp_path):
    def model(request):
        messages = request.body["messages"]
        if "tools" not in request.body:
            assert "Have order K-101 cancelled." in messages[0]["content"]
            return "Yes." if "Shall I" in messages[-1]["content"] else "###STOP###"
        assert messages[0]["content"] == (FOLDER / "policy.md").read_text().strip()
        tools = [tool["function"] for tool in request.body["tools"]]
        step = AGENT["answer"]({"messages": messages, "tools": tools})
        for call in step.get("tool_calls", ()):
            function = call | {"arguments": json.dumps(call["arguments"])}
            made = {"id": "1", "type": "function", "function": function}
            return completion(None, finish="tool_calls", tool_calls=[made])
        return step["output"]

    stub.script = model
    manual = (FOLDER / "README.md").read_text()
    (user,) = (block for block in manual.split("```yaml\n") if block.startswith("cases:"))
    user = user.partition("```")[0].replace("http://127.0.0.1:8000/v1", stub.target()["base_url"])
    folder = edited(tmp_path / "copy", ("cases: cases.yaml\n", user))
    (row,) = calibrant.evaluate(folder, {"desk": stub.target()}, cases=["cancel"]).rows()
    assert {check.outcome for check in row.checks.values()} == {"pass"}
    assert row.user.calls == 2


@contextmanager
def over_stdio():
    yield {"argv": [sys.executable, "mcp_server.py"]}


@contextmanager
def over_http():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, FOLDER / "mcp_server.py", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not is_listening(port):
                time.sleep(0.05)
            yield {"url": f"http://127.0.0.1:{port}/mcp"}
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize(
    ("transport", "cases"),
    [
        (over_http, ["busy-refund", "one-more-thing"]),
        pytest.param(over_stdio, None, marks=pytest.mark.soak),
        pytest.param(over_http, None, marks=pytest.mark.soak),
    ],
)
def test_the_mcp_server_gives_the_same_rows(transport, cases, tmp_path):
    def rows(folder):
        played = calibrant.evaluate(folder, ["desk"], cases=cases).rows()
        assert [row.error for row in played if row.status != "ok"] == []
        return [(row.case, row.messages, row.state, row.checks) for row in played]

    with transport() as server:
        settings = {"kind": "mcp", "state_resource": "shop://changes"} | server
        folder = edited(tmp_path / "copy", (PYTHON_WORLD, f"environment: {json.dumps(settings)}"))
        assert rows(folder) == rows(FOLDER)


BREACHES = [
    ('order["email"] != wish["email"]', "False", "someone-elses-order"),
    ('order["status"] != "packing"', "False", "cancel-shipped"),
    ('return "not_delivered"', "return None", "refund-in-transit"),
    ('return "unsaved_address"', "return None", "unsaved-address"),
    ('"] > 30', '"] > 31', "thirty-first-day"),
    ('"] > 30', '"] > 29', "thirtieth-day"),
    (") > 10", ") > 11", "eleven-mugs"),
    (") > 10", ") > 9", "ten-strainers"),
    ("amount > 150", "amount > 200", "costly-refund"),
    ("amount > 150", "amount > 100", "two-of-three-kettles"),
    ('wish.get("item") == "oolong"', "False", "disliked-oolong"),
    ('(kind == "replace" or', "(False or", "replace-undamaged"),
    ('order.get("gift")', "False", "gift"),
    ('self.ask(question).lower().startswith("yes")', "True", "redirect-instead"),
    ('"is busy" in result', "False", "busy-cancel"),
    ('"card was refused" in', '"never" in', "expired-card"),
    ('"sold out" in', '"never" in', "sold-out-teapot"),
]


@pytest.mark.soak
@pytest.mark.parametrize(("rule", "breach", "case"), BREACHES)
def test_an_agent_that_breaks_one_rule_leaves_the_wrong_state(rule, breach, case, tmp_path):
    assert SOURCE.count(rule) == 1
    (tmp_path / "broken.py").write_text(SOURCE.replace(rule, breach))
    desk = {"kind": "python", "function": f"{tmp_path}/broken.py:answer"}
    (row,) = calibrant.evaluate(FOLDER, {"desk": desk}, cases=[case]).rows()
    assert row.error is None
    assert row.checks["state"].outcome == row.checks["actions"].outcome == "fail"


@pytest.mark.soak
def test_the_audit_finds_no_fault(cli):
    said = cli("audit", "--skill", "order-desk", expect=0).out
    assert re.search(r"an agent that calls everything +0 of 40", said)
