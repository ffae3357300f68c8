"""`run --dry-run` from the command, from Python and through a server."""

from collections import Counter
from decimal import Decimal

import pytest

import calibrant
from calibrant.client import BadInput, Conflict, RunRequest
from calibrant.services.engine import dry_runs
from calibrant.services.engine.core import Observer
from calibrant.services.engine.remote import Remote, run_on_server
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.settings import Settings
from calibrant.shared.suite.loading import load_suite
from tests.support.api import serving, tokens
from tests.support.cli import numbered_cases, write_lines, write_suite
from tests.support.judging import reply
from tests.support.providers import Reply, completion, embeddings
from tests.support.teams import teams

A_DOLLAR = {"input": 100_000, "output": 0}
"""For each call, as the stub reports ten tokens."""
GATE = {"checks": {"contains": {"min_rate": 0.5, "max_drop": 0.1}}}
DIMENSIONS = {name: {"description": "Is it?"} for name in ("zesty", "pithy")}


def suite_in(folder, stub, cases=4, **sections):
    sections = {"targets": {"model": stub.target(price=A_DOLLAR, retries=0)}} | sections
    return write_suite(folder, numbered_cases(cases), **sections)


def dry(cli, *options):
    return cli("run", "--dry-run", "--json", *options, expect=0).json


def calls(said):
    return {c["role"]: (c["least"], c["most"], c["usd"] and float(c["usd"])) for c in said["calls"]}


def failing(*prompts):
    return lambda request: Reply({}, status=500) if request.prompt in prompts else "42"


def test_it_counts_the_calls_that_the_run_then_makes_and_leaves_nothing(cli, stub):
    def script(request):
        if "input" in request.body:
            return Reply(embeddings(request))
        asked = [name for name in DIMENSIONS if name in str(request.body)]
        return reply(**dict.fromkeys(asked, 5)) if request.body["model"] == "first" else "answer"

    stub.script = script
    chain = [stub.target(model=model, price=A_DOLLAR) for model in ("stub-model", "first", "next")]
    suite_in(
        cli.folder,
        stub,
        judge={"dimensions": DIMENSIONS, "chain": chain, "separate_calls": True},
        checks=[{"kind": "similarity", "metric": "embedding", "min_score": 0.5, "value": "words"}],
        embeddings=stub.target(model="vectors"),
    )
    said = dry(cli, "--repeats", 2, "--sample", 3, "--out", "new/out")
    assert calls(said) == {
        "target": (6, 6, None),
        "embeddings": (6, 6, None),
        "judge": (12, 24, None),
    }
    assert (stub.requests, (cli.folder / "new").exists()) == ([], False)
    cli("report", "latest", expect=2)

    run = cli("run", "--repeats", 2, "--sample", 3, "--json").json["run"]
    asked = Counter(request.body["model"] for request in stub.requests)
    assert asked == {"stub-model": 6, "vectors": 6, "first": 12}
    said = dry(cli)
    assert calls(said) == {"target": (4, 4, 4), "embeddings": (4, 4, None), "judge": (8, 16, 8)}
    assert (said["usd"], {each["like"] for each in said["calls"]}) == (None, {run})
    assert "judge" not in calls(dry(cli, "--no-judge"))


def test_the_cost_is_of_a_run_like_it_whose_cached_and_failed_rows_are_not_free(cli, stub):
    stub.script = failing("q0")
    suite_in(cli.folder, stub)
    cli("run", "--cache", expect=3)
    cached = cli("run", "--cache", "--json", expect=3).json["run"]
    cli("regrade", cached, expect=3)
    cli("run", "--budget-usd", 0, expect=3)
    suite_in(cli.folder, stub, targets={"model": stub.target(temperature=1, retries=0)})
    assert "its cost is unknown" in cli("run", "--dry-run", expect=0).out
    cli("run", expect=3)
    assert calls(dry(cli)) == {"target": (4, 4, None)}

    suite_in(cli.folder, stub)
    said = dry(cli, "--cache", "--repeats", 3)
    assert (calls(said), said["calls"][0]["like"]) == ({"target": (0, 12, 12)}, cached)
    assert calls(dry(cli, "--resume", cached)) == {"target": (0, 1, 1)}


def test_an_early_stop_is_a_range_and_its_resume_is_the_rest(cli, stub):
    suite_in(cli.folder, stub, 100, gate={"checks": {"contains": {"min_rate": 0.5}}})
    assert calls(dry(cli, "--stop-early")) == {"target": (32, 100, None)}
    cli("run", "--stop-early", expect=0)
    assert len(stub.requests) == 32
    assert calls(dry(cli, "--resume", "latest")) == {"target": (68, 68, 68)}
    assert cli("run", "--resume", "latest", "--json").json["revision"] == 2
    assert dry(cli, "--resume", "latest")["rows"] == 0


def test_it_starts_no_agent_and_no_environment(cli, stub):
    (cli.folder / "own.py").write_text("open('ran', 'w')\ndef agent(call): ...\nclass World: ...")
    write_lines(cli.folder / "said.jsonl", [{"case": "c0", "output": "42"}])
    targets = {
        "agent": {"kind": "python", "function": "own:agent"},
        "old": {"kind": "recorded", "path": "said.jsonl"},
    }
    user = {"model": stub.target(), "instructions": "Ask."}
    world = {"kind": "mcp", "argv": ["touch", "ran"]}
    suite_in(cli.folder, stub, targets=targets, user=user, environment=world, max_turns=3)
    assert [(c["target"], c["role"], c["least"], c["most"]) for c in dry(cli)["calls"]] == [
        ("agent", "target", 4, 200),
        ("agent", "user", 4, 12),
        ("old", "target", 0, 0),
    ]
    assert (stub.requests, (cli.folder / "ran").exists()) == ([], False)


def test_the_flips_are_assumed_until_a_comparison_shows_them(cli, stub):
    suite_in(cli.folder, stub, 20, gate=GATE)
    printed = cli("run", "--dry-run", expect=0).out
    assert "assuming 10% of answers flip" in printed
    assert "it needs 25 cases" in printed
    cli("run")
    stub.script = lambda request: "no" if len(request.prompt) == 2 else "42"
    compared = cli("run", "--baseline", "latest", "--json").json["run"]
    assert f"if 50% of answers flip anyway, as in run {compared}" in cli("run", "--dry-run").out

    stub.script = ["42"]
    for chosen in (("--failed", compared), ("--limit", "3")):
        cli("run", *chosen, "--baseline", compared, expect=3)
    assert [each["measured_in"] for each in dry(cli)["sensitivity"]] == [compared]


def test_it_refuses_what_a_run_would(cli, stub):
    stub.script = failing("q0")
    keyless = {"model": stub.target(retries=0), "keyless": stub.target(api_key_env="NO_SUCH_KEY")}
    suite_in(cli.folder, stub, targets=keyless)
    cli("run", "--target", "model", expect=3)
    for options in (
        "--target keyless",
        "--target model --budget-usd 1",
        "--target model --baseline nope",
        "--target model --out cases.jsonl/out",
        "--stop-early",
        "--lane nope",
        "--resume latest --repeats 2",
    ):
        said = cli("run", *options.split(), expect=2).err
        assert cli("run", "--dry-run", *options.split(), expect=2).err == said


def test_from_python(tmp_path, monkeypatch):
    monkeypatch.setenv("CALIBRANT_DATABASE_URL", f"sqlite:///{tmp_path}/here.db")
    cases = numbered_cases(3, turns=["And?"])
    suite, asked = calibrant.Suite(name="sums", cases=cases, checks=[{"kind": "contains"}]), []
    targets = {"mine": lambda call: asked.append(call) or {"output": "42", "cost_usd": 0.5}}
    [counted] = calibrant.dry_run(suite, targets).calls
    assert (counted.least, counted.most, counted.usd, asked) == (6, 6, None, [])
    result = calibrant.evaluate(suite, targets)
    assert (len(asked), calibrant.dry_run(suite, targets, repeats=2).usd) == (6, 6)
    assert calibrant.dry_run(suite, targets, resume=result).rows == 0
    with pytest.raises(BadInput, match="needs them again"):
        calibrant.dry_run(resume=result)


async def test_a_server_tells_only_of_the_runs_that_the_caller_may_see(tmp_path, stub, monkeypatch):
    stub.script = failing("q0")
    folder, request = (
        suite_in(tmp_path / "suite", stub),
        RunRequest(request_id="1", suite="example"),
    )
    async with serving(tmp_path, folder, tokens=tokens(monkeypatch)) as api:
        run = (await api.decide("ci")).run
        async with api.client("other") as other, api.client("ci") as client:
            assert (await other.dry_run(request)).usd is None
            assert (await client.dry_run(request)).usd == 4
            rest = await client.dry_resume(run)
            assert (rest.rows, rest.usd, (await client.status(run)).revision) == (1, 1, 1)
            with pytest.raises(Conflict):
                await client.dry_resume(
                    run, same_as=RunRequest(request_id="1", suite="support-safety")
                )
    assert len(stub.requests) == 4


async def test_a_team_sees_no_other_teams_history(tmp_path, stub, monkeypatch):
    shared = {"hosted": stub.target(price=A_DOLLAR)}
    each = {"suites": ["support-safety"], "targets": ["hosted"]}
    sections = teams(monkeypatch, one=each, two=each)
    asked = {"suite": "support-safety", "targets": ("hosted",), "limit": 2}
    async with serving(tmp_path, targets=shared, **sections) as api:
        await api.decide("one", **asked)
        for team, usd in (("one", 2), ("two", None)):
            async with api.client(team) as client:
                assert (await client.dry_run(RunRequest(request_id="1", **asked))).usd == usd


async def test_targets_that_answer_here_are_counted_with_the_servers(tmp_path, stub):
    hosted = {"model": stub.target(price=A_DOLLAR, retries=0)}
    mine = hosted | {"mine": stub.target(model="newer", price=A_DOLLAR)}
    suite = load_suite(suite_in(tmp_path / "mine", stub, targets=mine))
    settings = Settings(database_url=f"sqlite:///{tmp_path}/here.db")
    stub.script = lambda request: Reply(completion("42"))
    async with serving(tmp_path, suite_in(tmp_path / "suite", stub)) as api, api.client() as client:
        remote = Remote(client, api.url, settings, Observer())
        card, _ = await run_on_server(remote, suite, Options(limit=1), None, None)
        said = await dry_runs.on_server(remote, lambda: suite, Options(), None, None, named=True)
        rest = await dry_runs.on_server(
            remote, lambda: suite, Options(), None, card.run, named=True
        )
    assert [(each.target, each.most) for each in said.calls] == [("model", 4), ("mine", 4)]
    assert (said.usd, rest.rows, len(stub.requests)) == (Decimal(8), 0, 2)
