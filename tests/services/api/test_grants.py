"""Which environment variables a team's suite has."""

import json
import sys

import pytest

from calibrant.shared.errors import BadInput
from tests.support import mcp_shop
from tests.support.api import answers, request, serving
from tests.support.cli import numbered_cases, write_suite
from tests.support.grants import KEYS, TELLER, told
from tests.support.providers import completion
from tests.support.teams import teams

RED = {"suites": ["example"], "targets": ["shared"], "variables": ["RED_KEY"]}
HOSTED = {"kind": "openai", "model": "some-model"}
NOWHERE = "http://127.0.0.1:9/"
MODEL = HOSTED | {"base_url": NOWHERE}
NAMING = MODEL | {"api_key_env": "BLUE_KEY"}
RUBRIC = {"dimensions": {"tone": {"description": "Is it polite?"}}}


@pytest.fixture
def serve(tmp_path, monkeypatch):
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)

    def start(given=None, shared=TELLER, **sections):
        suite = write_suite(tmp_path / "suite", numbered_cases(1), **sections)
        operator = teams(monkeypatch, **({"red": RED} if given is None else given))
        return serving(tmp_path, suite, targets={"shared": shared}, **operator)

    return start


async def rows(api, token, **fields):
    run = await api.decide(token, **fields)
    text = (await api.call("GET", f"/v1/runs/{run.run}/files/rows.jsonl", None, token))[1]
    return {row["target"]: row for row in map(json.loads, text.splitlines())}


@pytest.mark.parametrize("token", ["red", "root"])
async def test_an_agent_has_its_teams_variables_and_the_operators_has_all(serve, token):
    async with serve(targets={"own": TELLER}) as api:
        got = await rows(api, token, targets=["own", "shared"])
    assert (told(got["own"]), told(got["shared"])) == ({"RED_KEY"}, set(KEYS))


async def test_a_copy_of_the_operators_target_is_the_teams(serve, tmp_path):
    async with serve() as api:
        assert told((await rows(api, "red", targets=["shared"]))["shared"]) == set(KEYS)
        write_suite(tmp_path / "suite", numbered_cases(1), targets={"shared": TELLER})
        assert told((await rows(api, "red", targets=["shared"]))["shared"]) == {"RED_KEY"}


@pytest.mark.parametrize("given", [{}, {"red": {}}], ids=["no teams", "a suite of no team"])
async def test_without_a_team_nothing_is_withheld(serve, given):
    async with serve(given, targets={"own": TELLER | {"secrets_env": ["BLUE_KEY"]}}) as api:
        assert told((await rows(api, "root"))["own"]) == set(KEYS)


async def test_teams_that_list_one_suite_share_no_token_and_no_process(serve, stub, tmp_path):
    login = ["sh", "-c", "echo token-$RED_KEY-$BLUE_KEY-$SHARED_KEY"]
    given = {
        "red": RED,
        "blue": {"suites": ["example"], "variables": ["BLUE_KEY"]},
        "bare": {"suites": ["example"]},
    }
    targets = {"own": TELLER, "model": stub.target(api_key_command=login)}
    checks = [{"kind": "python", "function": "look.py:look"}]
    stub.script = ["42"]
    async with serve(given, targets=targets, checks=checks) as api:
        notes = write_check(tmp_path / "suite")
        seen = [told((await rows(api, team))["own"]) for team in given]
    assert seen == [{"RED_KEY"}, {"BLUE_KEY"}, set()]
    tokens = [each.headers["authorization"] for each in stub.requests]
    assert tokens == ["Bearer token-r--", "Bearer token--b-", "Bearer token---"]
    assert notes.read_text().splitlines() == ["RED_KEY"] * 2 + ["BLUE_KEY"] * 2 + [""] * 2


async def test_by_its_plain_name_a_suite_of_several_teams_has_what_all_are_granted(serve):
    given = {"red": RED, "blue": RED | {"variables": ["BLUE_KEY", "RED_KEY"]}, "apart": {}}
    async with serve(given, targets={"own": TELLER, "naming": NAMING}) as api:
        got = await rows(api, "root", targets=["own", "shared"])
        status, refusal = await api.submit("root", targets=["naming"])
    assert (told(got["own"]), told(got["shared"])) == ({"RED_KEY"}, set(KEYS))
    assert (status, "`TEAM/example`" in refusal["reason"]) == (403, True)


async def test_a_plain_name_does_not_bring_teams_code_to_the_shared_workers(serve):
    given = dict.fromkeys(("red", "blue"), RED | {"own_workers": ["runner"]})
    async with serve(given, targets={"own": TELLER}) as api:
        status, refusal = await api.submit("root")
        assert (status, "workers of their own" in refusal["reason"]) == (403, True)
        assert (await api.call("POST", "/v1/checks", request(suite="red/example"), "root"))[
            0
        ] == 200


def write_check(folder):
    """Gives the file in which the check notes the keys that it sees."""
    (folder / "look.py").write_text(
        "import os\n"
        "def look(case, answer):\n"
        "    with open('notes', 'a') as notes:\n"
        f"        print(*(name for name in {list(KEYS)} if name in os.environ), file=notes)\n"
        "    return True\n"
    )
    return folder / "notes"


async def test_a_check_that_grades_a_baseline_again_is_limited_too(serve, tmp_path):
    async with serve() as api:
        first = await api.decide("red", answers={"mine": answers(1)})
        notes = write_check(tmp_path / "suite")
        checks = [{"kind": "python", "function": "look.py:look"}]
        write_suite(tmp_path / "suite", numbered_cases(1), checks=checks)
        await api.decide("red", answers={"mine": answers(1)}, baseline=first.run)
    assert notes.read_text().splitlines() == ["RED_KEY"] * 2


async def test_an_mcp_server_has_its_teams_variables(serve, stub):
    where = {"id": "1", "type": "function", "function": {"name": "where", "arguments": "{}"}}
    stub.script = [completion(None, tool_calls=[where]), "42"]
    environment = {"kind": "mcp", "argv": [sys.executable, mcp_shop.__file__]}
    async with serve(shared=stub.target(), environment=environment) as api:
        await api.decide("red", targets=["shared"])
    seen = set(json.loads(stub.requests[-1].body["messages"][-1]["content"])["variables"])
    assert (seen & set(KEYS), "PATH" in seen, "TOKEN_root" in seen) == ({"RED_KEY"}, True, False)


async def test_a_granted_key_is_sent_and_nothing_is_expanded(serve, stub):
    own = stub.target(api_key_env="RED_KEY", headers={"x-note": "${BLUE_KEY}"})
    echo = {"kind": "command", "argv": ["echo", "${BLUE_KEY}"]}
    stub.script = ["42"]
    async with serve(targets={"own": own, "echo": echo}) as api:
        assert (await rows(api, "red"))["echo"]["output"] == "${BLUE_KEY}"
    sent = stub.requests[0].headers
    assert (sent["authorization"], sent["x-note"]) == ("Bearer r", "${BLUE_KEY}")


async def test_the_operators_model_keeps_its_key_in_any_suite(serve, stub):
    stub.script = ["42"]
    upload = {"cases": numbered_cases(1), "checks": [{"kind": "contains"}], "targets": ["shared"]}
    async with serve(shared=stub.target(api_key_env="SHARED_KEY"), variants={"v": {}}) as api:
        await api.call("PUT", "/v1/suites/uploaded", upload, "red-admin")
        for suite in ("example", "uploaded"):
            await api.decide("red", suite=suite, targets=["shared"])
    assert [each.headers["authorization"] for each in stub.requests] == ["Bearer s"] * 2


def own(target):
    return {"targets": {"own": target}}


@pytest.mark.parametrize(
    ("sections", "place"),
    [
        (own(NAMING), "targets.own"),
        (own(NAMING) | {"variants": {"v": {}}}, "targets.own.v"),
        (own(MODEL | {"headers_env": {"x-key": "BLUE_KEY"}}), "targets.own"),
        (own({"kind": "http", "url": NOWHERE, "api_key_env": "BLUE_KEY"}), "targets.own"),
        (own(TELLER | {"secrets_env": ["RED_KEY", "BLUE_KEY"]}), "targets.own"),
        ({"user": {"model": NAMING, "instructions": "Ask."}}, "user.model"),
        ({"embeddings": NAMING}, "embeddings"),
        ({"judge": RUBRIC | {"chain": [MODEL | {"model": "other"}, NAMING]}}, "judge.chain[1]"),
        (
            {"environment": {"kind": "mcp", "url": NOWHERE, "api_key_env": "BLUE_KEY"}},
            "environment",
        ),
        (
            {"environment": {"kind": "mcp", "argv": ["true"], "secrets_env": ["BLUE_KEY"]}},
            "environment",
        ),
    ],
)
async def test_naming_a_variable_does_not_reach_it(serve, sections, place):
    async with serve(**own(TELLER) | sections) as api:
        status, refusal = await api.submit("red")
        event = await api.publish(request(), "red")
    assert status == 403, refusal
    [problem] = event["problems"]
    assert refusal["problems"] == [problem]
    assert (problem["field"], "BLUE_KEY" in problem["message"]) == (place, True)
    assert "teams.red.variables" in problem["remedy"]


async def test_a_providers_usual_variable_needs_a_grant_and_only_if_it_is_used(serve, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    async with serve(targets={"hosted": HOSTED, "own": TELLER}) as api:
        status, refusal = await api.submit("red")
        assert (status, "OPENAI_API_KEY" in refusal["reason"]) == (403, True)
        assert told((await rows(api, "red", targets=["own"]))["own"]) == {"RED_KEY"}


@pytest.mark.parametrize(
    ("name", "reason"),
    [("sk-123456", "whole name"), ("RED_*", "whole name"), ("CALIBRANT_AMQP_URL", "every team")],
)
async def test_a_grant_that_cannot_be_meant_is_refused(serve, name, reason):
    with pytest.raises(BadInput, match=reason) as refusal:
        async with serve({"red": {"variables": [name]}}):
            pass
    assert "123456" not in str(refusal.value)
