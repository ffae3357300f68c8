"""Whatever fails, a run ends by itself, with each row stored once and little paid twice."""

import random
from collections import Counter

import pytest

from tests.faults import faults
from tests.faults.wire import Wire
from tests.support.cli import Cli, numbered_cases, write_suite
from tests.support.providers import HANG, RESET, Reply, error
from tests.support.servers import until

ROWS = 20_000
soak = pytest.mark.soak
pytestmark = pytest.mark.timeout(900)

POISONED_AGENT = """
import os

def answer(call):
    with open(os.path.join(os.path.dirname(__file__), "calls"), "a") as calls:
        calls.write(call["id"] + "\\n")
    if call["id"] == "c77":
        os.kill(os.getpid(), 9)
    return "42"
"""

DISK_FILLING_AGENT = """
import os, resource

def answer(call):
    with open("calls", "a") as calls:
        calls.write(call["id"] + "\\n")
    if call["id"] == "c77" and not os.path.exists("filled"):
        open("filled", "w").close()
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    return "42"
"""


def test_a_short_run_survives_the_loss_of_a_runner_a_judge_and_each_server(trial):
    trial.prepare(600, judged=True)
    trial.start()
    servers = [faults.kill_broker, faults.crash_database, faults.cut_connections]
    trial.run([faults.kill("runner"), faults.stop("judge"), *servers, faults.send_rubbish])
    trial.check_nothing_was_lost()


def test_a_short_run_survives_lost_and_doubled_messages(trial):
    trial.prepare(1500)
    trial.start("api", "runner", "grader", "aggregator", "gate")
    trial.run([faults.deliver_twice, faults.purge_queues])
    trial.check_nothing_was_lost()


@soak
def test_a_seeded_selection_of_faults_loses_nothing(trial):
    chance = random.Random(1)
    chosen = [faults.kill("runner"), faults.stop("judge"), *chance.sample(faults.KILLS[2:], 1)]
    chosen += [fault for fault in faults.OTHERS if fault is not faults.restart_broker]
    chance.shuffle(chosen)
    trial.prepare(3000, judged=True)
    trial.start()
    trial.run(chosen)
    trial.check_nothing_was_lost()


@soak
@pytest.mark.parametrize(
    ("chosen", "judged"),
    [
        pytest.param(faults.KILLS, True, id="kills"),
        pytest.param(faults.STOPS, True, id="clean stops"),
        pytest.param(faults.OTHERS, True, id="servers and messages"),
        pytest.param([*faults.KILLS, *faults.OTHERS], False, id="all, with no judge"),
        pytest.param([faults.cut_connections] * 10, False, id="cuts"),
    ],
)
def test_faults_in_turn_lose_nothing(trial, chosen, judged):
    trial.prepare(ROWS, judged=judged)
    trial.start()
    trial.run(chosen)
    trial.check_nothing_was_lost()


@pytest.mark.parametrize("rows", [200, pytest.param(ROWS, marks=soak)])
def test_a_death_between_a_write_and_its_message_loses_nothing(trial, rows):
    trial.prepare(rows)
    with Wire(trial.broker.url) as of_aggregator, Wire(trial.broker.url) as of_gate:
        trial.start("api", "runner", "grader")
        with trial.locked("work"):
            trial.submit()
            trial.until_one_waits("work")
            trial.service("api").kill()
        trial.start("api")

        def die_after_writing(name, wire, state):
            with trial.locked("results"):
                [service] = trial.start(name, CALIBRANT_AMQP_URL=wire.url)
                trial.until_one_waits("results")
                wire.hold()
            until(lambda: trial.ask("SELECT state FROM runs") == [(state,)])
            service.kill()

        die_after_writing("aggregator", of_aggregator, "scored")
        trial.start("aggregator")
        die_after_writing("gate", of_gate, "decided")
        trial.check_nothing_was_lost()


@soak
def test_a_row_that_kills_its_runner_becomes_the_only_error(trial):
    folder = trial.prepare(ROWS)
    (folder / "agent.py").write_text(POISONED_AGENT)
    agent = {"kind": "python", "function": "agent.py:answer", "concurrency": 8}
    write_suite(folder, numbered_cases(ROWS), targets={"t": agent})
    trial.start()
    trial.submit()

    def supervise():
        if not trial.deployment.running("runner"):
            trial.deployment.launch("runner")
        return trial.ask("SELECT 1 FROM runs WHERE state = 'decided'")

    until(supervise, 600)
    decided, rows = trial.outcome()
    assert decided["verdict"] == "inconclusive"
    assert [(row["case"], row["status"]) for row in rows if row["status"] != "ok"] == [
        ("c77", "error")
    ]
    assert len((folder / "calls").read_text().split()) <= ROWS + 5 * 8


def test_a_row_that_kills_a_local_run_is_given_up_after_five_deaths(tmp_path):
    (tmp_path / "agent.py").write_text(POISONED_AGENT)
    agent = {"kind": "python", "function": "agent.py:answer"}
    write_suite(tmp_path, numbered_cases(100), targets={"t": agent})
    cli = Cli(tmp_path)
    codes = [cli("run").code] + [cli("run", "--resume", "latest").code for _ in range(4)]
    cli("run", "--resume", "latest", "--out", "out", expect=3)
    assert codes == [-9] * 5
    assert [row["case"] for row in cli.rows() if row["status"] != "ok"] == ["c77"]


def test_a_local_run_whose_disk_fills_says_so_and_can_be_resumed(cli):
    (cli.folder / "agent.py").write_text(DISK_FILLING_AGENT)
    agent = {"kind": "python", "function": "agent.py:answer", "concurrency": 8}
    write_suite(cli.folder, numbered_cases(300), targets={"t": agent})
    assert "The run stopped. Cannot use the database" in cli("run", expect=4).err
    cli("run", "--resume", "latest", "--out", "out", expect=0)
    assert [row["status"] for row in cli.rows()] == ["ok"] * 300
    assert len((cli.folder / "calls").read_text().split()) <= 300 + 8


@pytest.mark.parametrize("rows", [300, pytest.param(ROWS, marks=soak)])
def test_a_provider_that_misbehaves_costs_only_the_rows_it_never_answers(trial, rows):
    misbehaviour = [
        HANG,
        RESET,
        Reply(b"<html>Bad gateway</html>"),
        Reply({"choices": "rubbish"}),
        error(429, headers={"Retry-After": "0.1"}),
        error(503),
    ]
    tries, spacing = Counter(), rows // 30

    def reply(request):
        tries[request.prompt] += 1
        turn, offset = divmod(int(request.prompt[1:]), spacing)
        if offset == 0 and (turn < 6 or tries[request.prompt] == 1):
            return misbehaviour[turn % 6]
        return "42"

    trial.reply = reply
    trial.prepare(rows, timeout_s=3, retries=1)
    trial.start("api", "runner", "grader", "aggregator", "gate")
    trial.submit()
    decided, stored = trial.outcome()
    assert decided["verdict"] == "inconclusive"
    assert Counter(row["status"] for row in stored) == {"ok": rows - 6, "timeout": 1, "error": 5}
    assert sum(row["attempts"] for row in stored) == len(trial.model.requests)
