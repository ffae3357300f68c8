"""Episodes in the daily loop: stopping, regrading, approving and replaying."""

import signal

from tests.support.cli import read_lines, write_lines
from tests.support.episodes import WORLD, adder, call, calling, counter_suite, events
from tests.support.providers import Reply
from tests.support.servers import until

GATE = {"checks": {"contains": {"min_rate": 1}}}
UNSTARTABLE = {"input": "add 1", "metadata": {"start": "ten"}}
EPISODE = ("status", "messages", "given_messages", "state", "ended_by", "user", "tool_calls")


def kept(rows):
    return [{key: row.get(key) for key in EPISODE} for row in rows]


def test_regrades_and_recordings_keep_episodes_and_start_nothing(cli, stub):
    stub.script = lambda r: "###STOP###" if r.body["model"] == "user" else adder(r)
    user = {"model": stub.target(model="user"), "instructions": "Count."}
    settings = {"cases": ["add 1", "add 1 2 3", UNSTARTABLE], "user": user, "max_steps": 3}
    counter_suite(cli.folder, stub.target(), **settings)
    cli("run", "--out", "out", expect=3)
    first, before = kept(cli.rows()), (len(stub.requests), events(cli.folder))
    assert [row["ended_by"] for row in first] == [None, "max_steps", "environment"]

    cli("regrade", "latest", "--out", "again", expect=3)
    counter_suite(cli.folder, {"kind": "recorded", "path": "out/rows.jsonl"}, **settings)
    cli("run", "--out", "replayed", expect=3)
    assert kept(cli.rows("again")) == kept(cli.rows("replayed")) == first
    assert (len(stub.requests), events(cli.folder)) == before


def test_answers_do_not_carry_over_to_another_world_or_script(cli, stub):
    stub.script = adder
    counter_suite(cli.folder, stub.target(), ["add 1", "add 2"], gate=GATE)
    run = cli("run", "--json", expect=0).json["run"]
    cli("approve", ".", "--by", "a test", expect=0)

    (cli.folder / "world.py").write_bytes(WORLD.replace("\n", "\r\n").encode())
    assert cli("validate", "--json", expect=0).json["approved_by"] == "a test"
    (cli.folder / "world.py").write_text(WORLD.replace("+=", "-="))
    assert cli("validate", "--json", expect=0).json["approved_by"] is None
    assert "stale" in cli("gate", "--run", run, "--json", expect=1).out
    assert "stale" in cli("regrade", run, "--json", expect=1).out

    (cli.folder / "world.py").write_text(WORLD)
    one, two = read_lines(cli.folder / "cases.jsonl")
    changed = [one | {"turns": ["add 3"]}, two | {"metadata": {"start": 5}}]
    write_lines(cli.folder / "cases.jsonl", changed)
    cli("regrade", run, "--out", "out", expect=3)
    assert [row["status"] for row in cli.rows()] == ["error", "error"]


def test_ctrl_c_closes_the_worlds_and_a_resume_starts_fresh_ones(cli, stub):
    stub.script = [Reply(calling(call(n=1)), delay_s=0.05)]
    counter_suite(cli.folder, stub.target(concurrency=2), ["add 1"] * 3, max_steps=5000)
    process = cli.start("run")
    until(lambda: len(set(events(cli.folder, "add"))) == 2)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert process.returncode == 130
    assert sorted(events(cli.folder, "close")) == sorted(events(cli.folder, "make")) == ["c0", "c1"]

    stub.script = adder
    cli("run", "--resume", "latest", "--out", "out", expect=0)
    assert [row["state"] for row in cli.rows()] == [{"total": 1}] * 3
